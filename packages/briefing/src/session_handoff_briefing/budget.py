"""Shares a budget out among sections."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .section import Rendered, Section
from .text import size

BYTES_PER_TOKEN = 4

_ESSENTIAL = ("objective", "next_step", "other_work")
_ESSENTIAL_BYTES = 600
_MOST_USEFUL_FIRST = (
    *_ESSENTIAL,
    "passage",
    "session",
    "other_machine",
    "constraints",
    "changes",
    "unsaved_work",
    "earlier_work",
    "state_summary",
    "pending",
    "dead_ends",
    "notes",
    "decisions",
    "other_threads",
    "validation",
    "completed",
    "files_touched",
)


class Fitted(NamedTuple):
    """The finished text, and the fields of which it lacks something."""

    text: str
    cut_fields: list[str]

    @property
    def tokens(self) -> int:
        return math.ceil(size(self.text) / BYTES_PER_TOKEN)


def fit(intro: str, sections: Sequence[Section], max_tokens: int, the_rest: str) -> Fitted:
    """The intro and the sections within the budget. `the_rest` says how to get what was cut."""
    sections = [section for section in sections if section.size]
    room = max_tokens * BYTES_PER_TOKEN - size(intro)
    if sum(section.size for section in sections) <= room:
        return Fitted(intro + "".join(section.whole for section in sections), [])
    room -= size(_footer([section.field for section in sections], the_rest))
    rendered = _share(sections, room)
    cut = [section.field for section in sections if rendered[section].is_cut]
    body = "".join(rendered[section].text for section in sections)
    return Fitted(intro + body + _footer(cut, the_rest), list(dict.fromkeys(cut)))


def _footer(fields: list[str], the_rest: str) -> str:
    # The essentials always show their own marks, and the smallest budget has no room to name them twice.
    named = ", ".join(dict.fromkeys(field for field in fields if field not in _ESSENTIAL))
    return f"\n\nCut to fit{': ' if named else ''}{named}. {the_rest}"


def _share(sections: Sequence[Section], room: int) -> dict[Section, Rendered]:
    """Each section's text, in `room` bytes together. A pass may add to a share, and never takes from it."""
    ranked = sorted(sections, key=lambda section: _MOST_USEFUL_FIRST.index(section.field))
    shares = _Shares(sections, room)
    _place_essentials(shares, [section for section in ranked if section.field in _ESSENTIAL], room)
    # A little for each, so that no section is missing for want of a few bytes.
    for section in ranked:
        shares.grow(section, room // (2 * len(ranked)))
    # Then the most useful in full, unless one is so huge that it would starve the rest.
    for section in ranked:
        shares.grow(section, _fair_share(section, room))
    # Then whatever is left.
    for section in ranked:
        shares.grow(section, room)
    return shares.rendered


def _fair_share(section: Section, room: int) -> int:
    is_huge = section.size > room // 2
    # Unsaved work is newer than all the rest, and is in no file that the reader could open instead.
    share_if_huge = room // 2 if section.field == "unsaved_work" else room // 4
    return share_if_huge if is_huge else section.size


class _Shares:
    """What each section has been given so far."""

    def __init__(self, sections: Sequence[Section], room: int) -> None:
        self.rendered = dict.fromkeys(sections, Rendered("", is_cut=True))
        self._room = room

    def used_by(self, section: Section) -> int:
        return size(self.rendered[section].text)

    def grow(self, section: Section, cap: int) -> None:
        """Give the section up to `cap` bytes in all, as far as there is room."""
        free = self._room - sum(map(self.used_by, self.rendered))
        limit = min(cap, self.used_by(section) + free)
        if limit > self.used_by(section):
            self.rendered[section] = section.render(limit)


def _place_essentials(shares: _Shares, essentials: Sequence[Section], room: int) -> None:
    """They are whole if they can be. If not, they split half the room, and wait for what the others leave."""
    fit_whole = sum(section.size for section in essentials) <= room
    allowance = room if fit_whole else max(room // 2, min(room, _ESSENTIAL_BYTES))
    # The smallest goes first, so that what it does not need passes to the others.
    waiting = sorted(essentials, key=lambda section: section.size)
    while waiting:
        even_share = allowance // len(waiting)
        section = waiting.pop(0)
        shares.grow(section, even_share)
        allowance -= shares.used_by(section)
