"""Bounded reading, for the clients whose transcripts are JSON lines."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple, Protocol

from ._recorder import Recorder
from ._session import Session, Source

_MAX_SUBAGENTS = 20
_LINES_PER_MARK = 100
_LATEST_TIME = 2**35
# A record of any shape may turn up, and one that is not understood costs only itself.
_NOT_UNDERSTOOD = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Parser(Protocol):
    """Knows what one client's records mean. Each file gets a new one."""

    recorder: Recorder
    noise: tuple[bytes, ...]
    """Starts of lines that are not worth parsing."""
    marks: tuple[bytes, ...]
    """What the lines of requests, edits and saves hold. In a long file's middle, only those are parsed."""

    def take(self, record: dict[str, Any]) -> None:
        """Note what a record says. It may raise on a shape that it does not expect."""


class _Bounds(NamedTuple):
    """How many bytes are read at a file's start, skimmed before its end, and read at its end."""

    head: int
    skim: int
    tail: int


_FULL = _Bounds(head=400_000, skim=16_000_000, tail=2_000_000)
_GLANCE = _Bounds(head=50_000, skim=0, tail=200_000)


def read(source: Source, new_parser: Callable[[], Parser]) -> Session:
    """The session, with its subagents' edits."""
    main = _read_file(source.path, new_parser(), _FULL)
    subagents = [_read_file(path, new_parser(), _FULL) for path in source.subagents[:_MAX_SUBAGENTS]]
    return main._replace(
        delegated_edits=tuple(event for each in subagents for event in each.events if event.kind == "edit"),
        call_ids=main.call_ids.union(*(each.call_ids for each in subagents)),
        bytes_parsed=sum(each.bytes_parsed for each in (main, *subagents)),
    )


def glance(path: str, new_parser: Callable[[], Parser]) -> Session:
    """The session's two ends."""
    session = _read_file(path, new_parser(), _GLANCE)
    saw_the_last_turn = any(event.kind in ("answer", "command") for event in session.events)
    if session.has_gap and not saw_the_last_turn:
        return _read_file(path, new_parser(), _FULL)  # The glance fell inside one long record.
    return session


def seconds(timestamp: str) -> float:
    """An ISO timestamp in seconds since 1970. Raises ValueError."""
    return datetime.fromisoformat(timestamp).timestamp()


def _read_file(path: str, parser: Parser, bounds: _Bounds) -> Session:
    parsed, has_gap = 0, False
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= bounds.head + bounds.tail:
                parsed = _take_lines(parser, file.read(size).split(b"\n"))
            else:
                parsed, has_gap = _take_ends(parser, file, size, bounds)
    return parser.recorder.session()._replace(bytes_parsed=parsed, has_gap=has_gap)


def _take_ends(parser: Parser, file: BinaryIO, size: int, bounds: _Bounds) -> tuple[int, bool]:
    """Read a long file. Returns the bytes parsed, and whether a part was not even skimmed."""
    recorder = parser.recorder
    head = file.read(bounds.head).rpartition(b"\n")[0]
    parsed = _take_lines(parser, head.split(b"\n"))
    start = max(size - bounds.tail - bounds.skim, len(head))
    has_gap = start > len(head)
    # Later ones may go unread, so the head's events must not pass for the last of their kind.
    if has_gap:
        requests = [event for event in recorder.events if event.kind == "request"]
        recorder.events = [first._replace(kind="first_request") for first in requests[:1]]
    recorder.events = [event for event in recorder.events if event.kind not in ("command", "answer", "plan")]
    file.seek(start)
    block = file.read(size - start)
    tail_start = block.find(b"\n", len(block) - bounds.tail) + 1 or len(block)
    parsed += _take_lines(parser, _marked_lines(block, tail_start, parser.marks))
    recorder.running.clear()
    parsed += _take_lines(parser, block[tail_start:].split(b"\n"))
    return parsed, has_gap


def _take_lines(parser: Parser, lines: list[bytes]) -> int:
    for line in lines:
        if line.startswith(parser.noise):
            continue
        try:
            record = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
            at = seconds(record["timestamp"])
            if 0 < at < _LATEST_TIME:
                parser.recorder.now = at
                parser.take(record)
        except _NOT_UNDERSTOOD:
            continue
    return sum(map(len, lines))


def _marked_lines(block: bytes, end: int, marks: Iterable[bytes]) -> list[bytes]:
    """The last lines before `end` that hold each mark, in the file's order."""
    lines = {}
    for mark in marks:
        line_start = end
        for _ in range(_LINES_PER_MARK):
            if (found := block.rfind(mark, 0, line_start)) < 0:
                break
            line_start = block.rfind(b"\n", 0, found) + 1
            lines[line_start] = block[line_start : block.find(b"\n", found)]
    return [lines[start] for start in sorted(lines)]
