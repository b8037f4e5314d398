"""A parcel's name on the remote. It tells whose parcel it is without a download, and reveals no path."""

from pathlib import Path
from typing import NamedTuple

from session_handoff_store.identity import digest, worktree_digest

from ..context import Context

_DIGITS = 12


class Name(NamedTuple):
    """Five digests."""

    repository: str
    project: str
    machine: str
    worktree: str
    branch: str

    def __str__(self) -> str:
        return "-".join(self)


def name_of(context: Context) -> Name:
    """The name of the parcel that the call's worktree sends from its current branch."""
    here = context.workspace
    digests = (
        here.repository,
        digest(context.project().id),
        here.machine,
        here.worktree,
        branch_digest(here.branch),
    )
    return Name(*((each or "")[:_DIGITS] for each in digests))


def branch_digest(branch: str | None) -> str:
    """A branch as a name holds it."""
    return digest(branch or "")[:_DIGITS]


def worktree_in_name(root: Path) -> str:
    """A worktree of this machine as a name holds it."""
    return worktree_digest(root)[:_DIGITS]


def parse_name(text: str) -> Name | None:
    """None for a name that this release did not make."""
    parts = text.split("-")
    return Name(*parts) if len(parts) == len(Name._fields) else None
