"""Finds Claude Code's transcripts: `projects/<launch folder>/<session id>.jsonl`."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .. import _disk, _jsonl
from .._session import Search, Session, Source
from .folders import home
from .records import Parser

_PEEK_BYTES = 200_000
_WHOLE_NAME_LENGTH = 100  # Claude Code shortens the names of long folders.


def find(search: Search) -> list[Source]:
    files = (file for folder in _launch_folders(search.root) for file in _disk.listing(folder))
    mentions = _mentions_of(search.root)
    sources: list[Source] = []
    for modified, path in _disk.newest_first(files, search.since):
        # The session may have been here and left again, so any recent mention will do.
        tail = _disk.peek(path, -_PEEK_BYTES)
        names_no_folder = b'"cwd"' not in tail
        if names_no_folder or any(mention in tail for mention in mentions):
            sources.append(Source(path, Path(path).stem, modified, _subagents(path, search.since)))
        if len(sources) == search.limit:
            break
    return sources


def locate(transcript: str) -> Source:
    return Source(transcript, Path(transcript).stem, subagents=_subagents(transcript, since=0))


def read(source: Source) -> Session:
    return _jsonl.read(source, Parser)


def glance(transcript: str) -> Session:
    return _jsonl.glance(transcript, Parser)


def _launch_folders(root: Path) -> Iterator[os.DirEntry[str]]:
    """The folders of the sessions that were launched in the worktree, or above it."""
    inside = _folder_name(str(root))[:_WHOLE_NAME_LENGTH]
    above = {_folder_name(str(parent)) for parent in root.parents}
    for folder in _disk.listing(home() / "projects"):
        name = _folder_name(folder.name)
        if name.startswith(inside) or name in above:
            yield folder


def _folder_name(path: str) -> str:
    """A path as Claude Code names its folder, but with runs of dashes made one."""
    return re.sub("[^A-Za-z0-9]+", "-", path).rstrip("-")


def _mentions_of(root: Path) -> list[bytes]:
    """How the worktree, or a path inside it, starts in a JSON string."""
    spellings = {json.dumps(str(root), ensure_ascii=escaped).removesuffix('"') for escaped in (False, True)}
    return [(start + end).encode(errors="replace") for start in spellings for end in ('"', "/", "\\")]


def _subagents(path: str, since: float) -> tuple[str, ...]:
    files = _disk.walk(Path(path.removesuffix(".jsonl"), "subagents"))
    return tuple(file for _, file in _disk.newest_first(files, since))
