"""Finds Gemini CLI's transcripts: `tmp/<launch folder's name>/chats/session-<time>-<id>.jsonl`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .. import disk, jsonl
from ..search import Search, Source, source_of
from ..session import Session
from .records import Parser

_HEAD_BYTES = 4096


def find(search: Search) -> Iterator[Source]:
    files: list[os.DirEntry[str]] = []
    for project in disk.listing(search.home / "tmp"):
        folder = _launch_folder(project.path)
        if search.is_inside(folder) or search.is_nearby(folder):
            files += disk.listing(Path(project.path, "chats"))
    for file in disk.newest_first(files, search.since):
        if search.may_hold(_folder_of(file.path), file.path):
            yield _source(file)


def locate(transcript: str) -> Source:
    return _source(disk.File(0, transcript, 0))


def read(source: Source) -> Session:
    folder = _folder_of(source.path)
    return jsonl.read(source, lambda: Parser(folder))


def glance(transcript: str) -> Session:
    return jsonl.glance(transcript, lambda: Parser(_folder_of(transcript)))


def _source(file: disk.File) -> Source:
    # The file's name has only the start of the id. The subagents' folder has all of it.
    found = re.search(rb'"sessionId": ?"([\w-]+)"', disk.peek(file.path, _HEAD_BYTES))
    session_id = found[1].decode() if found else Path(file.path).stem
    subagents = disk.newest_first(disk.listing(Path(file.path).parent / session_id), since=0)
    return source_of(file, session_id, subagents)


def _folder_of(transcript: str) -> str:
    return _launch_folder(str(Path(transcript).parent.parent))


def _launch_folder(project: str) -> str:
    return os.fsdecode(disk.peek(os.path.join(project, ".project_root"), _HEAD_BYTES)).strip()
