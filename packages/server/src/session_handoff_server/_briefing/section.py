"""One headed part of a briefing, which can render itself in any number of bytes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..text import clip, printable

# At the start of a line, these would make a heading, or hide the headings that follow.
_STRUCTURE = re.compile(
    r"^((?:[^\S\n]|[\u200b-\u200f\u2060\ufeff>]|[-+*] |\d{1,9}[.)] )*+)"
    r"(?=#+(?:\s|$)|```|~~~|<[A-Za-z/!?]|=+[ \t]*$|-+[ \t]*$)",
    re.MULTILINE,
)
_CUT = " […cut]"
_MIN_PART = 24  # A shorter piece of an item says nothing.
_WORTH_A_PART = 160


def size(text: str) -> int:
    return len(text.encode())


def quoted(text: str) -> str:
    """Stored text that cannot pass for the briefing's own structure."""
    return _STRUCTURE.sub(r"\1\\", printable(text).strip())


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
            self._items = ["\n" + (quoted(content) or "(nothing printable)")]
        else:
            self._items = ["\n- " + text.replace("\n", "\n  ") for text in map(quoted, content) if text]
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
            kept[index] = clip(self._items[index], room, _CUT)
        if not kept:
            return Rendered("", is_cut=True)
        body = "".join(kept[index] for index in sorted(kept))
        return Rendered(self._heading + body + self._more(len(self._items) - len(kept)), is_cut=True)

    def _more(self, omitted: int) -> str:
        return f"\n- […{omitted} more cut]" if omitted and self._is_list else ""
