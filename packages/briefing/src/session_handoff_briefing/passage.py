"""A part of a briefing that is made of ranked lines, and can be told at any length."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from .section import Rendered, Section, quoted, size
from .text import clip_middle


class Rank(IntEnum):
    """What is given up first comes last."""

    ESSENTIAL = 0
    HIGH = 1
    MIDDLE = 2
    LOW = 3
    SPARE = 4
    """Told only when all above has room to be long."""
    FILLER = 5
    """Told only when all else is whole."""


class Line(NamedTuple):
    """One line. Among lines of one rank, the lowest `order` is kept longest."""

    text: str
    rank: Rank
    short: int = 200
    """Its length in bytes in an ordinary briefing. All lines grow and shrink in proportion to this."""
    order: float = 0
    prefix: str = "- "
    counts: bool = True
    """Whether it is counted when it is left out."""
    shorten: Callable[[str, int], str] = clip_middle


class Group(NamedTuple):
    """Lines under a label, which shows when any of them does."""

    label: str
    lines: Sequence[Line]
    noun: str = ""
    """What to call the lines when counting those left out. Without it they are not counted."""
    already_left_out: int = 0


class Part(NamedTuple):
    """Groups under a heading, which shows when any of them does."""

    title: str
    groups: Sequence[Group]


class _Detail(NamedTuple):
    """How much is told: this many of the ranked lines, each up to `scale` times its short length."""

    lines: int
    scale: float


_SQUEEZING = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
_TIGHT = 0.5
_GROWING = (0.6, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.75, 2, 2.3, 2.6, 3)
_STRETCHING = (3.5, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 50, 100, 1000)
_MIN_BYTES = 24


class Passage(Section):
    """A section that shortens its lines evenly before it drops the ones that matter."""

    def __init__(self, field: str, parts: Sequence[Part]) -> None:
        self.field = field
        self._parts = parts
        lines = [line for part in parts for group in part.groups for line in group.lines]
        self._ranked = sorted(lines, key=lambda line: (line.rank, line.order))
        self._details = self._least_to_most()
        self.whole = self._text(self._details[-1])
        self.size = size(self.whole)

    def render(self, limit: int) -> Rendered:
        """As much as fits in `limit` bytes."""
        if self.size <= limit:
            return Rendered(self.whole, is_cut=False)
        # The first detail is no text at all, so something always fits.
        fitting = bisect_right(self._details, limit, lo=1, key=lambda detail: size(self._text(detail)))
        return Rendered(self._text(self._details[fitting - 1]), is_cut=True)

    def _least_to_most(self) -> list[_Detail]:
        """Every way to tell the passage, for `render` to search. It adds lines and lengthens them by turns.

        The essential lines come first, then those down to LOW, then the spare ones, and then the fillers.
        """
        essential, wanted, spare, every = (
            sum(line.rank <= rank for line in self._ranked)
            for rank in (Rank.ESSENTIAL, Rank.LOW, Rank.SPARE, Rank.FILLER)
        )
        return [
            *(_Detail(count, _SQUEEZING[0]) for count in range(essential)),
            *(_Detail(essential, scale) for scale in _SQUEEZING),
            *(_Detail(count, _TIGHT) for count in range(essential, wanted + 1)),
            *(_Detail(wanted, scale) for scale in _GROWING),
            *(_Detail(count, _GROWING[-1]) for count in range(wanted, spare + 1)),
            *(_Detail(spare, scale) for scale in _STRETCHING),
            *(_Detail(count, _STRETCHING[-1]) for count in range(spare, every + 1)),
        ]

    def _text(self, detail: _Detail) -> str:
        kept = {id(line) for line in self._ranked[: detail.lines]}
        text = ""
        for part in self._parts:
            body = "".join(_group_text(group, kept, detail.scale) for group in part.groups)
            text += f"\n\n## {part.title}{body}" if body else ""
        return text


def _group_text(group: Group, kept: set[int], scale: float) -> str:
    shown = [line for line in group.lines if id(line) in kept]
    if not shown:
        return ""
    rows = [group.label] if group.label else []
    for line in shown:
        text = line.shorten(line.text, max(int(line.short * scale), _MIN_BYTES))
        # After a label, no text can start a heading.
        rows.append(line.prefix + (text if line.prefix.endswith(": ") else quoted(text)))
    left_out = group.already_left_out + sum(line.counts and id(line) not in kept for line in group.lines)
    if left_out and group.noun:
        rows.append(f"- […{left_out} more {group.noun} cut]")
    return "".join(f"\n{row}" for row in rows)
