"""Bounded reading, for the clients whose transcripts are JSON lines."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, Protocol

from . import disk
from .recorder import NOT_UNDERSTOOD, Recorder, with_subagents
from .search import Source
from .session import Session

_MAX_BYTES = 1_000_000_000  # This takes ten seconds to read, and a hook times out.
_GLANCE_BYTES = 250_000
_MAX_LINE_BYTES, _PIECE_BYTES = 12_000_000, 64_000
_NOT_IN_ENCODED_DATA = b'"\\, \n'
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


def read(source: Source, new_parser: Callable[[], Parser]) -> Session:
    """The session, with its subagents' edits and commits."""
    session = _read_files([*source.earlier_parts, source.path], new_parser(), _MAX_BYTES)
    affordable, bytes_left = [], _SUBAGENT_BYTES
    for path in source.subagents:
        if bytes_left <= 0:
            session = session._replace(has_gap=True)
            break
        with suppress(OSError):
            bytes_left -= os.path.getsize(path)
        affordable.append(path)
    return with_subagents(session, (_read_files([path], new_parser(), _MAX_BYTES) for path in affordable))


def glance(path: str, new_parser: Callable[[], Parser]) -> Session:
    """The session's two ends."""
    session = _read_files([path], new_parser(), _GLANCE_BYTES)
    if session.has_gap and not session.usage.context_tokens:
        return _read_files([path], new_parser(), _MAX_BYTES)  # The glance fell inside one long record.
    return session


def seconds(timestamp: str) -> float:
    """An ISO timestamp in seconds since 1970. Raises ValueError."""
    at = datetime.fromisoformat(timestamp).timestamp()
    if not 0 < at < _LATEST_TIME:
        raise ValueError(timestamp)
    return at


def _read_files(paths: list[str], parser: Parser, max_bytes: int) -> Session:
    """Of a file that is longer than `max_bytes`, the middle is skipped."""
    recorder, head = parser.recorder, max_bytes // 5
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), disk.open_transcript(path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            if size > max_bytes:
                _take_lines(parser, file, end=head)
                recorder.has_gap, recorder.usage = True, recorder.usage._replace(context_tokens=0)
                file.seek(size - max_bytes + head)
                file.readline(_MAX_LINE_BYTES)  # The rest of a line that began in the part that is skipped.
            _take_lines(parser, file, end=size)
    return recorder.session()


def _take_lines(parser: Parser, file: BinaryIO, *, end: int) -> None:
    for line in _lines(file, end):
        start = line[:_NOISE_WITHIN_BYTES]
        if len(line) > _MAX_LINE_BYTES:
            parser.recorder.has_gap = True
        elif not (start.isspace() or any(map(start.__contains__, parser.noise))):
            try:
                parser.take(json.loads(line.removeprefix(BOM_UTF8).decode(errors="replace")))
            except NOT_UNDERSTOOD:
                parser.recorder.damaged_records += 1


def _lines(file: BinaryIO, end: int) -> Iterator[bytearray]:
    """The lines up to the offset `end`. One that is too long is cut short.

    The middle of an image is left out, so it is never parsed, and the words that came with it are kept.
    """
    line, bytes_left = bytearray(), end - file.tell()
    while bytes_left > 0 and (piece := file.readline(min(bytes_left, _PIECE_BYTES))):
        bytes_left -= len(piece)
        is_image = line and _is_encoded_data(piece) and _is_encoded_data(line[-_PIECE_BYTES:])
        if not is_image and len(line) <= _MAX_LINE_BYTES:
            line += piece
        if piece.endswith(b"\n") or not bytes_left:
            yield line
            line = bytearray()


def _is_encoded_data(piece: bytes | bytearray) -> bool:
    return not any(each in piece for each in _NOT_IN_ENCODED_DATA)
