"""Finds Codex's rollouts: `sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`.

When the user takes turns back, the thread goes on in a new file, with `_<another id>` after its name.
A fork's file repeats nothing either, so its parent's files are read before it.
"""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .. import disk, jsonl
from ..search import Search, Source, source_of
from ..session import Session
from . import home
from .records import Parser

_HEAD_BYTES = 2048
_MAX_PEEKS = 20_000
_FIRST_RECORD_BYTES = 256_000
_ID_LENGTH = 36
# A rollout's first record is too long to parse thousands of times, so these pick fields from its start.
_ANCESTOR = rb'"(?:session_id|parent_thread_id)": ?"([^"]+)"'
_FORKED_FROM = rb'"forked_from_id": ?"([^"]+)"'
_SUBAGENT = rb'"source": ?\{ ?"(subagent|internal)"'


def find(search: Search) -> Iterator[Source]:
    entries = _entries(search.home)
    is_inside, is_nearby = functools.cache(search.is_inside), functools.cache(search.is_nearby)
    threads: dict[str, tuple[disk.File, bool]] = {}
    subagents: defaultdict[str | None, list[disk.File]] = defaultdict(list)
    for file, head in _with_heads(entries, search.since):
        folder = disk.first_folder(head)
        began_inside = folder is None or is_inside(folder)
        if not (began_inside or is_nearby(folder)):
            continue
        if re.search(_SUBAGENT, head):
            subagents[_started_by(file.path, head)].append(file)
        else:
            threads.setdefault(_thread_id(file.path), (file, began_inside))
    for thread, (file, began_inside) in threads.items():
        if began_inside or search.is_mentioned_in(file.path):
            yield _source(file, subagents[thread], entries)


def locate(transcript: str) -> Source:
    entries = _entries(home())
    subagents = [
        file
        for file, head in _with_heads(entries, since=_start_of(transcript))
        if re.search(_SUBAGENT, head) and _started_by(file.path, head) == _thread_id(transcript)
    ]
    return _source(disk.File(0, transcript, 0), subagents, entries)


def read(source: Source) -> Session:
    return jsonl.read(source, Parser)


def glance(transcript: str) -> Session:
    return jsonl.glance(transcript, Parser)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    return [*disk.walk(folder / "sessions"), *disk.walk(folder / "archived_sessions")]


def _with_heads(entries: list[os.DirEntry[str]], since: float) -> Iterator[tuple[disk.File, bytes]]:
    """Each recent file with its first bytes: no name tells which project a rollout is about."""
    for file in disk.newest_first(entries, since)[:_MAX_PEEKS]:
        yield file, disk.peek(file.path, _HEAD_BYTES)


def _source(file: disk.File, subagents: list[disk.File], entries: list[os.DirEntry[str]]) -> Source:
    thread = _thread_id(file.path)
    has_parts = any("_" in entry.name and thread in entry.name for entry in entries)
    parts = (has_parts and _files_of(thread, entries)) or [file.path]
    *earlier, last = *_inherited(parts[0], entries), *parts
    return source_of(file, thread, subagents)._replace(path=last, earlier_parts=tuple(earlier))


def _files_of(thread: str, entries: list[os.DirEntry[str]]) -> list[str]:
    """Oldest first. While Codex compresses a file there are two of it, and the plain one counts."""
    found = [entry for entry in entries if thread in entry.name and _thread_id(entry.name) == thread]
    by_name: dict[str, str] = {}
    for entry in sorted(found, key=lambda entry: entry.name):
        by_name.setdefault(entry.name.removesuffix(disk.COMPRESSED), entry.path)
    return list(by_name.values())


def _inherited(path: str, entries: list[os.DirEntry[str]]) -> list[str]:
    """The files of a fork's ancestors, oldest first."""
    inherited: list[str] = []
    while parent := _parent_of(path):
        # Turns that the parent took back after the fork are still the fork's.
        forked_at = _start_of(path)
        files = [each for each in _files_of(parent, entries) if _start_of(each) <= forked_at]
        if not files or files[0] in inherited:
            break
        inherited, path = [*files, *inherited], files[0]
    return inherited


def _parent_of(path: str) -> str | None:
    """The thread that this one was forked from. An older fork copied its parent, and so needs none."""
    parent = re.search(_FORKED_FROM, disk.peek(path, _HEAD_BYTES))
    if parent is None:
        return None
    first_record = disk.peek(path, _FIRST_RECORD_BYTES).partition(b"\n")[0]
    return parent[1].decode(errors="replace") if re.search(rb'"history_base": ?\{', first_record) else None


def _start_of(path: str) -> float:
    stamp = re.search(rb'"timestamp": ?"([^"]+)"', disk.peek(path, _HEAD_BYTES))
    try:
        return jsonl.seconds(stamp[1].decode()) if stamp else 0
    except ValueError:
        return 0


def _started_by(path: str, head: bytes) -> str | None:
    """The user's own thread that a subagent works for, however deeply it is nested."""
    ancestors = (found.decode(errors="replace") for found in re.findall(_ANCESTOR, head))
    return next((each for each in ancestors if each != _thread_id(path)), None)


def _thread_id(path: str) -> str:
    name = os.path.basename(path).removesuffix(disk.COMPRESSED).removesuffix(".jsonl")
    return name.partition("_")[0][-_ID_LENGTH:]
