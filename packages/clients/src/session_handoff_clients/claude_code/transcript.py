"""Finds Claude Code's transcripts: `projects/<launch folder>/<session id>.jsonl`."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .. import disk, jsonl
from ..search import Search, Source, source_of
from ..session import Session
from .records import Parser

_HEAD_BYTES = 64_000
_MAX_FILES = 2000
_WHOLE_NAME_LENGTH = 100  # Claude Code shortens the names of long folders.
_NAMED_AFTER_A_PATH = "-|[A-Za-z]--"


def find(search: Search) -> Iterator[Source]:
    files = (file for folder in _launch_folders(search) for file in disk.listing(folder))
    is_inside = functools.cache(search.is_inside)
    for file in disk.newest_first(files, search.since)[:_MAX_FILES]:
        began_in = disk.first_folder(disk.peek(file.path, _HEAD_BYTES))
        if began_in is None or is_inside(began_in) or search.is_mentioned_in(file.path):
            yield source_of(file, Path(file.path).stem, _subagents(file.path))


def locate(transcript: str) -> Source:
    subagents = tuple(each.path for each in _subagents(transcript))
    return Source(transcript, Path(transcript).stem, subagents=subagents)


def read(source: Source) -> Session:
    return jsonl.read(source, Parser)


def glance(transcript: str) -> Session:
    return jsonl.glance(transcript, Parser)


def _launch_folders(search: Search) -> Iterator[os.DirEntry[str]]:
    """The folders of the sessions that were launched in a worktree of the repository, or above this one."""
    inside = tuple(_folder_name(str(root))[:_WHOLE_NAME_LENGTH] for root in (search.root, *search.siblings))
    above = {_folder_name(str(parent)) for parent in search.root.parents}
    for folder in disk.listing(search.home / "projects"):
        name = _folder_name(folder.name)
        # A folder that `CLAUDE_CODE_PROJECT_DIR_NAME` named may hold any project's sessions.
        if name.startswith(inside) or name in above or not re.match(_NAMED_AFTER_A_PATH, folder.name):
            yield folder


def _folder_name(path: str) -> str:
    """A path as Claude Code names its folder, but with runs of dashes made one."""
    return re.sub("[^A-Za-z0-9]+", "-", path).rstrip("-")


def _subagents(path: str) -> list[disk.File]:
    return disk.newest_first(disk.walk(os.path.join(path.removesuffix(".jsonl"), "subagents")), since=0)
