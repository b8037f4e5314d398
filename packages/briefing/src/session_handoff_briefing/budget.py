"""A briefing's sections, each of which renders itself in any room, and how a budget is shared among them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .text import clip, printable, size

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

_CUT = " […cut]"
_MIN_PART = 24  # A shorter piece of an item says nothing.
_WORTH_A_PART = 160
# At the start of a line, these would make a heading, or hide the headings that follow.
_STRUCTURE = re.compile(
    r"^((?:[^\S\n]|[\u200b-\u200f\u2060\ufeff>]|[-+*] |\d{1,9}[.)] )*+)"
    r"(?=#+(?:\s|$)|```|~~~|<[A-Za-z/!?]|=+[ \t]*$|-+[ \t]*$)"
)
_OPENING_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})")
_LIKE_OUR_HEADING = re.compile(r"^(\s*#)(?=#\s)")


class Rendered(NamedTuple):
    """A section's text, which is empty if it was left out."""

    text: str
    is_cut: bool


class Section:
    """A heading over one text, or over a list."""

    def __init__(
        self, field: str, title: str, content: str | Iterable[str], *, keep_last: bool = False
    ) -> None:
        self.field = field
        self._heading = f"\n\n## {title}"
        self._is_list = not isinstance(content, str)
        self._keep_last = keep_last
        if isinstance(content, str):
            self._texts = [printable(content).strip() or "(nothing printable)"]
        else:
            self._texts = [text for text in (printable(each).strip() for each in content) if text]
        self._items = list(map(self._item, self._texts))
        self.whole = self._heading + "".join(self._items) if self._items else ""
        self.size = size(self.whole)

    def render(self, limit: int) -> Rendered:
        """As much as fits in `limit` bytes, whole items before a part of one, with each cut marked."""
        if self.size <= limit:
            return Rendered(self.whole, is_cut=False)
        room = limit - size(self._heading) - size(self._more(len(self._items)))
        kept: dict[int, str] = {}
        order = sorted(range(len(self._items)), reverse=self._keep_last)
        for index in order:
            if (needed := size(self._items[index])) <= room:
                kept[index] = self._items[index]
                room -= needed
        if room >= (_WORTH_A_PART if kept else _MIN_PART):
            index = next(index for index in order if index not in kept)
            kept[index] = self._part_of(self._texts[index], room)
        if not kept:
            return Rendered("", is_cut=True)
        body = "".join(kept[index] for index in sorted(kept))
        return Rendered(self._heading + body + self._more(len(self._items) - len(kept)), is_cut=True)

    def _item(self, text: str) -> str:
        return "\n- " + quoted(text).replace("\n", "\n  ") if self._is_list else "\n" + quoted(text)

    def _part_of(self, text: str, room: int) -> str:
        """It is cut before it is quoted, since a cut may leave a code block open."""
        length = room
        while size(item := self._item(clip(text, length, _CUT))) > room:
            length = min(length - 1, length * room // size(item))
        return item

    def _more(self, omitted: int) -> str:
        return f"\n- […{omitted} more cut]" if omitted and self._is_list else ""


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


def quoted(text: str) -> str:
    """Keeps stored text from passing for the briefing's own structure, with a backslash before each piece.

    A closed code block stays runnable.
    """
    done: list[str] = []
    block: list[str] = []
    for line in printable(text).strip().split("\n"):
        if block or _OPENING_FENCE.match(line):
            block.append(line)
            if len(block) > 1 and _ends_block(block[0], line):
                done += map(_in_code if _is_sound(block) else _escaped, block)
                block = []
        else:
            done.append(_escaped(line))
    return "\n".join([*done, *map(_escaped, block)])


def _ends_block(opening: str, line: str) -> bool:
    fence = re.match("`+|~+", opening.lstrip())
    return bool(fence and line.strip().startswith(fence[0]) and not line.strip().strip(fence[0][0]))


def _is_sound(block: list[str]) -> bool:
    """Markdown ends an indented block early at a line that stands further left."""
    indent = block[0][: -len(block[0].lstrip())]
    closes_in_line = block[-1].removeprefix(indent)[0] in "`~"
    return closes_in_line and all(line.startswith(indent) or not line.strip() for line in block)


def _escaped(line: str) -> str:
    return _STRUCTURE.sub(r"\1\\", line)


def _in_code(line: str) -> str:
    """With a backslash between its two marks, the line is no heading, and is still a comment to a shell."""
    return _LIKE_OUR_HEADING.sub(r"\1\\", line)
