"""What a worktree remembers of its applies. Each kind is kept by the worktree's path."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from session_handoff_gitsync.cargo import NOTHING_RECEIVED, Received
from session_handoff_gitsync.incoming_files import After, Before, Changes
from session_handoff_schema.parcel import Additions, Applied, SentTask
from session_handoff_store.state import State

from .parcel_file import with_steps


class LastApplied(BaseModel, defer_build=True):
    """What a worktree took from a parcel. It outlasts the parcel, since an applied one is removed."""

    applied: Applied
    tasks: tuple[SentTask, ...]


class Journal(NamedTuple):
    """The last apply: what a second run needs to finish it, and an undo to take it back."""

    step: str
    """One of applying, applied, undoing and undone."""
    name: str
    commit: str
    """The parcel's name and version."""
    backup: str
    """The folder with copies of the parcel and of the files that it replaced."""
    changes: Changes
    before: Before
    after: After | None
    applied_before: dict[str, LastApplied]
    received_before: Received

    @property
    def parcel_file(self) -> Path:
        return Path(self.backup, "parcel.zip")


LAST_APPLIED = State("receipts", dict[str, LastApplied], "record")
"""By branch, with "" for a detached HEAD. The latest is last."""
APPLIED_STEPS = State("applied-steps", Additions, "record")
"""The steps of those sessions, by `steps_key`."""
RECEIVED = State("received", Received, "record")
JOURNAL = State("apply-journal", Journal, "record")


def received(root: Path) -> Received:
    return RECEIVED.read(str(root)) or NOTHING_RECEIVED


def steps_key(last: LastApplied) -> str:
    """It names each session's version, since release 0.2 may apply a later parcel and leave the old steps."""
    return " ".join(f"{each.session_id}@{each.ended}" for task in last.tasks for each in task.sessions)


def tasks_in(last: LastApplied) -> list[SentTask]:
    """With their steps."""
    stored = APPLIED_STEPS.read(steps_key(last)) or Additions()
    return [with_steps(task, stored.steps) for task in last.tasks]
