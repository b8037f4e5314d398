"""One headed part of a briefing, which can render itself in any number of bytes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .text import clip, printable, size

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
