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
        f"-r{workspace.repository or '':0<8.8}", f"-w{workspace.worktree or '':0<6.6}", f"-b{branch:0<6.6}"
    )


def new_checkpoint_id(
    created_at: datetime, *, workspace: Workspace | None = None, after: Iterable[str] = ()
) -> str:
    """A fresh id that sorts after every id in `after`, even when the clock is behind them."""
    moment = created_at.astimezone(UTC)
    for earlier in sorted(after, reverse=True):
        with suppress(ValueError, OverflowError):  # An impossible date has no successor.
            day, time, milliseconds = earlier[:8], earlier[9:15], earlier[15:18]
            taken = datetime.fromisoformat(f"{day}T{time}.{milliseconds}Z")
            moment = max(moment, taken + timedelta(milliseconds=1))
            break
    tags = "".join(checkpoint_id_tags(workspace or Workspace()))
    return f"{moment:%Y%m%dT%H%M%S}{moment.microsecond // 1000:03}Z{tags}-{os.urandom(3).hex()}"
