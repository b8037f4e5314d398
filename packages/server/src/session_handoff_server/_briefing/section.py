"""One headed part of a briefing, which can render itself in any number of bytes."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from session_handoff_briefing.text import clip, printable

from .quoting import quoted

_CUT = " […cut]"
_MIN_PART = 24  # A shorter piece of an item says nothing.
_WORTH_A_PART = 160


def size(text: str) -> int:
    return len(text.encode())


class Rendered(NamedTuple):
    """A section's text, which is empty if it was left out."""

    text: str
    is_cut: bool


class Told(Protocol):
    """Anything that takes a share of the budget."""

    field: str
    whole: str
    size: int

    def render(self, limit: int) -> Rendered: ...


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
