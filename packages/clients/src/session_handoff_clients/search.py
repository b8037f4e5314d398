"""What a reader is asked to find, and what it finds."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import disk

_MENTION_BYTES = 500_000
_PIECE_BYTES, _LONGEST_LINE_BYTES = 250_000, 12_000_000


class Search(NamedTuple):
    """The sessions that may have worked in one worktree."""

    home: Path
    """The client's folder to look in."""
    root: Path
    """The worktree."""
    siblings: tuple[Path, ...] = ()
    """The repository's other worktrees."""
    since: float = 0
    with_siblings: bool = False
    """The sessions of the other worktrees are wanted too."""

    def is_inside(self, folder: str) -> bool:
        """Whether the folder lies in a worktree whose sessions are wanted."""
        wanted = (self.root, *self.siblings) if self.with_siblings else (self.root,)
        return any(map(_real(folder).is_relative_to, wanted))

    def is_nearby(self, folder: str) -> bool:
        """Whether a session that began there may have reached in: from above, or from another worktree."""
        real = _real(folder)
        return self.root.is_relative_to(real) or any(real.is_relative_to(each) for each in self.siblings)

    def may_hold(self, folder: str, transcript: str) -> bool:
        """Whether a session that began in the folder may have worked in the worktree."""
        return self.is_inside(folder) or (self.is_nearby(folder) and self.is_mentioned_in(transcript))

    def is_mentioned_in(self, transcript: str) -> bool:
        """Whether the end of a JSON file names the worktree, or a path inside it."""
        tail = disk.peek(transcript, -_MENTION_BYTES)
        spellings = {json.dumps(str(self.root), ensure_ascii=escaped)[1:-1] for escaped in (False, True)}
        return any(spelling.encode(errors="replace") in tail for spelling in spellings)


class Source(NamedTuple):
    """A session that was found, and is not yet read."""

    path: str
    session_id: str
    modified: float = 0
    size: int = 0
    """About how many bytes a reading costs."""
    subagents: tuple[str, ...] = ()
    earlier_parts: tuple[str, ...] = ()
    """Files to read before `path`, for a client that goes on in a new one."""
    shown_as: str = ""
    """How an agent can read more of it, if `path` is no file to send an agent to."""


def source_of(file: disk.File, session_id: str, subagents: list[disk.File]) -> Source:
    """A transcript with its subagents' files, which count towards its time and its size."""
    return Source(
        file.path,
        session_id,
        modified=max(each.modified for each in (file, *subagents)),
        size=sum(each.size for each in (file, *subagents)),
        subagents=tuple(each.path for each in subagents),
    )


def json_in_files(source: Source) -> Iterator[bytes]:
    """A session's transcript, unparsed, a few whole lines at a time."""
    for path in filter(os.path.isfile, (*source.earlier_parts, source.path)):
        with suppress(OSError), disk.open_transcript(path) as file:
            while piece := file.read(_PIECE_BYTES):
                yield piece + file.readline(_LONGEST_LINE_BYTES)


def _real(folder: str) -> Path:
    return disk.real_path(folder) if os.path.isabs(folder) else Path("unknown")
