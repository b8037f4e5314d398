"""Bounded reading, for the clients whose transcripts are JSON lines."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple, Protocol

from .recorder import NOT_UNDERSTOOD, Recorder, with_subagents
from .search import Source
from .session import Session

_MAX_LINE_BYTES = 12_000_000
_SUBAGENT_BYTES = 32_000_000
_NOISE_WITHIN_BYTES = 400
_LATEST_TIME = 2**35


class Parser(Protocol):
    """Knows what one client's records mean. Each session gets a new one."""

    recorder: Recorder
    noise: tuple[bytes, ...]
    """A line with one of these near its start is not worth parsing."""

    def take(self, record: dict[str, Any]) -> None:
        """Note what a record says. It may raise on a shape that it does not expect."""


class _Bounds(NamedTuple):
    """A file up to `whole` bytes is read whole. Of a longer one, only the two ends are."""

    whole: int
    head: int
    tail: int


_FULL = _Bounds(whole=32_000_000, head=2_000_000, tail=4_000_000)
_GLANCE = _Bounds(whole=250_000, head=50_000, tail=200_000)


def read(source: Source, new_parser: Callable[[], Parser]) -> Session:
    """The session, with its subagents' edits and commits."""
    session = _read_files([*source.earlier_parts, source.path], new_parser(), _FULL)
    affordable, bytes_left = [], _SUBAGENT_BYTES
    for path in source.subagents:
        if bytes_left <= 0:
            session = session._replace(has_gap=True)
            break
        with suppress(OSError):
            bytes_left -= os.path.getsize(path)
        affordable.append(path)
    return with_subagents(session, (_read_files([path], new_parser(), _FULL) for path in affordable))


def glance(path: str, new_parser: Callable[[], Parser]) -> Session:
    """The session's two ends."""
    session = _read_files([path], new_parser(), _GLANCE)
    if session.has_gap and not session.usage.context_tokens:
        return _read_files([path], new_parser(), _FULL)  # The glance fell inside one long record.
    return session


def seconds(timestamp: str) -> float:
    """An ISO timestamp in seconds since 1970. Raises ValueError."""
    at = datetime.fromisoformat(timestamp).timestamp()
    if not 0 < at < _LATEST_TIME:
        raise ValueError(timestamp)
    return at


def _read_files(paths: list[str], parser: Parser, bounds: _Bounds) -> Session:
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), open(path, "rb", buffering=256_000) as file:
            size = os.fstat(file.fileno()).st_size
            if size <= bounds.whole:
                _take_lines(parser, file, end=size)
            else:
                _take_ends(parser, file, size, bounds)
    return parser.recorder.session()


def _take_ends(parser: Parser, file: BinaryIO, size: int, bounds: _Bounds) -> None:
    _take_lines(parser, file, end=bounds.head)
    parser.recorder.skip_ahead()
    parser.recorder.usage = parser.recorder.usage._replace(context_tokens=0)
    file.seek(size - bounds.tail)
    file.readline(bounds.tail)  # The rest of a line that began in the part that is skipped.
    _take_lines(parser, file, end=size)


def _take_lines(parser: Parser, file: BinaryIO, *, end: int) -> None:
    for line in _lines(file, end):
        start = line[:_NOISE_WITHIN_BYTES]
        if len(line) == _MAX_LINE_BYTES:
            parser.recorder.has_gap = True
        elif not (start.isspace() or any(map(start.__contains__, parser.noise))):
            try:
                parser.take(json.loads(line.removeprefix(BOM_UTF8).decode(errors="replace")))
            except NOT_UNDERSTOOD:
                parser.recorder.damaged_records += 1


def _lines(file: BinaryIO, end: int) -> Iterator[bytes]:
    """The lines up to the offset `end`. One that is too long comes in pieces."""
    bytes_left = end - file.tell()
    while bytes_left > 0 and (line := file.readline(min(bytes_left, _MAX_LINE_BYTES))):
        bytes_left -= len(line)
        yield line
