"""Finds Codex's rollouts: `sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator

from .. import _disk, _jsonl
from .._session import Search, Session, Source
from .folders import home
from .records import Parser

_HEAD_BYTES = 2048
_MAX_PEEKS = 20_000
_ID_LENGTH = 36
# A rollout's first record is too long to parse thousands of times, so these pick fields from its start.
_ANCESTOR = re.compile(rb'"(?:session_id|parent_thread_id)": ?"([^"]+)"')
_SUBAGENT = re.compile(rb'"source": ?\{ ?"(subagent|internal)"')
_CWD = re.compile(rb'"cwd": ?("[^"\\]*(?:\\.[^"\\]*)*")')


def wrote(path: str) -> bool:
    """Whether the file is a rollout."""
    return b'"session_meta"' in _disk.peek(path, 200)


def find(search: Search) -> list[Source]:
    threads: list[Source] = []
    subagents: defaultdict[str | None, list[str]] = defaultdict(list)
    for modified, path, head in _rollouts(search.since):
        cwd = _CWD.search(head)
        if cwd and not search.has_folder(_unquoted(cwd[1])):
            continue
        if _SUBAGENT.search(head):
            subagents[_started_by(path, head)].append(path)
        else:
            threads.append(Source(path, _thread_id(path), modified))
    return [each._replace(subagents=tuple(subagents[each.session_id])) for each in threads[: search.limit]]


def locate(transcript: str) -> Source:
    thread = _thread_id(transcript)
    subagents = (
        path
        for _, path, head in _rollouts(since=_start_of(transcript))
        if _SUBAGENT.search(head) and _started_by(path, head) == thread
    )
    return Source(transcript, thread, subagents=tuple(subagents))


def read(source: Source) -> Session:
    return _jsonl.read(source, Parser)


def glance(transcript: str) -> Session:
    return _jsonl.glance(transcript, Parser)


def _rollouts(since: float) -> Iterator[tuple[float, str, bytes]]:
    """The time, path and first bytes of each: no name tells which project a rollout is about."""
    files = _disk.newest_first(_disk.walk(home() / "sessions"), since)
    for modified, path in files[:_MAX_PEEKS]:
        yield modified, path, _disk.peek(path, _HEAD_BYTES)


def _start_of(path: str) -> float:
    stamp = re.search(rb'"timestamp": ?"([^"]+)"', _disk.peek(path, _HEAD_BYTES))
    try:
        return _jsonl.seconds(stamp[1].decode()) if stamp else 0
    except ValueError:
        return 0


def _started_by(path: str, head: bytes) -> str | None:
    """The user's own thread that a subagent works for, however deeply it is nested."""
    ancestors = (found.decode(errors="replace") for found in _ANCESTOR.findall(head))
    return next((each for each in ancestors if each != _thread_id(path)), None)


def _thread_id(path: str) -> str:
    return path.removesuffix(".jsonl")[-_ID_LENGTH:]


@functools.lru_cache(maxsize=1000)
def _unquoted(string: bytes) -> str:
    try:
        return str(json.loads(string))
    except ValueError:
        return ""
