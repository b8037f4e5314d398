"""Checkpoint ids. They carry enough that a folder listing can stand in for an index."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ._checkpoint import ID_PATTERN, Workspace

_ID = re.compile(ID_PATTERN)


class Tags(NamedTuple):
    """The parts of an id that say where it was saved. Test for one with `tag in checkpoint_id`."""

    repository: str
    worktree: str
    branch: str


def is_checkpoint_id(text: str) -> bool:
    """Whether the text follows the id grammar."""
    return _ID.fullmatch(text) is not None


def checkpoint_id_tags(workspace: Workspace) -> Tags:
    """The tags that every id saved from this workspace holds."""
    branch = hashlib.sha256(workspace.branch.encode()).hexdigest() if workspace.branch else ""
    return Tags(
        repository=_tag("r", workspace.repository, width=8),
        worktree=_tag("w", workspace.worktree, width=6),
        branch=_tag("b", branch, width=6),
    )


def new_checkpoint_id(
    created_at: datetime, *, workspace: Workspace | None = None, after: Iterable[str] = ()
) -> str:
    """A fresh id that sorts after every id in `after`, even when the clock is behind them."""
    moment = created_at.astimezone(UTC)
    if earliest := _moment_after(after):
        moment = max(moment, earliest)
    tags = "".join(checkpoint_id_tags(workspace or Workspace()))
    return f"{moment:%Y%m%dT%H%M%S}{moment.microsecond // 1000:03}Z{tags}-{os.urandom(3).hex()}"


def _tag(letter: str, digest: str | None, *, width: int) -> str:
    """The letter and the start of the digest. Zeros stand for a digest that is unknown."""
    digits = (digest or "")[:width].ljust(width, "0")
    return f"-{letter}{digits}"


def _moment_after(ids: Iterable[str]) -> datetime | None:
    """One millisecond after the newest of the ids, passing over any with an impossible date."""
    for checkpoint_id in sorted(ids, reverse=True):
        day, time, milliseconds = checkpoint_id[:8], checkpoint_id[9:15], checkpoint_id[15:18]
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(f"{day}T{time}.{milliseconds}Z") + timedelta(milliseconds=1)
    return None
