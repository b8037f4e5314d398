"""Shares a budget out among sections."""

from typing import NamedTuple

from .section import Rendered, Section, size

BYTES_PER_TOKEN = 4

_ESSENTIAL = ("objective", "next_step")
_ESSENTIAL_BYTES = 600
_MOST_USEFUL_FIRST = (
    *_ESSENTIAL,
    "constraints",
    "changes",
    "unsaved_work",
    "state_summary",
    "pending",
    "dead_ends",
    "decisions",
    "other_threads",
    "validation",
    "completed",
    "files_touched",
)


class Briefing(NamedTuple):
    """The finished text, and the fields of which it lacks something."""

    text: str
    cut_fields: list[str]

    @property
    def tokens(self) -> int:
        return -(-size(self.text) // BYTES_PER_TOKEN)


def fit(opening: str, sections: list[Section], max_tokens: int, the_rest: str) -> Briefing:
    """The opening and the sections within the budget. `the_rest` says how to get what was cut."""
    sections = [section for section in sections if section.size]
    room = max_tokens * BYTES_PER_TOKEN - size(opening)
    if sum(section.size for section in sections) <= room:
        return Briefing(opening + "".join(section.whole for section in sections), [])
    room -= size(_footer([section.field for section in sections], the_rest))
    rendered = _share(sections, room)
    cut = [section.field for section in sections if rendered[section].is_cut]
    body = "".join(rendered[section].text for section in sections)
    return Briefing(opening + body + _footer(cut, the_rest), list(dict.fromkeys(cut)))


def _footer(fields: list[str], the_rest: str) -> str:
    # The essentials always show their own marks, and the smallest budget has no room to name them twice.
    named = ", ".join(dict.fromkeys(field for field in fields if field not in _ESSENTIAL))
    return f"\n\nCut to fit{': ' if named else ''}{named}. {the_rest}"


def _share(sections: list[Section], room: int) -> dict[Section, Rendered]:
    ranked = sorted(sections, key=lambda section: _MOST_USEFUL_FIRST.index(section.field))
    rendered = dict.fromkeys(sections, Rendered("", is_cut=True))

    def grow(section: Section, cap: int) -> None:
        used = size(rendered[section].text)
        free = room - sum(size(each.text) for each in rendered.values())
        if (limit := min(cap, used + free)) > used:
            rendered[section] = section.render(limit)

    essentials = sorted((s for s in ranked if s.field in _ESSENTIAL), key=lambda section: section.size)
    # Whole if they can be. If one is huge, it waits for what the others leave.
    fit_whole = sum(section.size for section in essentials) <= room
    allowance = room if fit_whole else max(room // 2, min(room, _ESSENTIAL_BYTES))
    for number, section in enumerate(essentials):
        grow(section, allowance // (len(essentials) - number))
        allowance -= size(rendered[section].text)
    # A little for each.
    for section in ranked:
        grow(section, room // (2 * len(ranked)))
    # Then the most useful in full, unless one is so huge that it would starve the rest.
    for section in ranked:
        grow(section, section.size if section.size <= room // 2 else room // 4)
    # Then whatever is left.
    for section in ranked:
        grow(section, room)
    return rendered
