"""Checkpoint ids and thread names. An id carries enough that a folder listing can stand in for an index."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._checkpoint import Workspace

ID_PATTERN = r"[0-9]{8}T[0-9]{9}Z-r[0-9a-f]{8}-w[0-9a-f]{6}-b[0-9a-f]{6}-[0-9a-f]{6}"

_ID = re.compile(ID_PATTERN)


class Tags(NamedTuple):
    """The parts of an id that say where it was saved. Test for one with `tag in checkpoint_id`."""

    repository: str
    worktree: str
    branch: str


def is_checkpoint_id(text: str) -> bool:
    """Whether the text follows the id grammar."""
    return _ID.fullmatch(text) is not None


def checkpoint_id_tags(workspace: "Workspace") -> Tags:
    """The tags that every id saved from this workspace holds."""
    return _tags(workspace.repository, workspace.worktree, workspace.branch)


def branch_tag(branch: str | None) -> str:
    """The tag that every id saved on this branch holds."""
    return _tag("b", branch and hashlib.sha256(branch.encode(errors="replace")).hexdigest(), width=6)


def worktree_tag(digest: str | None) -> str:
    """The tag that every id saved in this worktree holds."""
    return _tag("w", digest, width=6)


def thread_name(text: str) -> str:
    """The one spelling of a name: `CSV export`, `csv_export` and `csv-export` are all the last."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    printable = "".join(letter if letter.isprintable() else " " for letter in folded)
    return re.sub(r"[\s_`-]+", "-", printable).strip("-")


def new_checkpoint_id(
    created_at: datetime, *, workspace: "Workspace | None" = None, after: Iterable[str] = ()
) -> str:
    """A fresh id that sorts after every id in `after`, even when the clock is behind them."""
    moment = created_at.astimezone(UTC)
    if earliest := _moment_after(after):
        moment = max(moment, earliest)
    tags = "".join(checkpoint_id_tags(workspace) if workspace else _tags())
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


def _tags(repository: str | None = None, worktree: str | None = None, branch: str | None = None) -> Tags:
    return Tags(_tag("r", repository, width=8), worktree_tag(worktree), branch_tag(branch))
