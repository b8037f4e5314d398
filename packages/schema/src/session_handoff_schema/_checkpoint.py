"""What a checkpoint holds."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, field_validator

from ._fields import Model, Text, TextList
from ._ids import ID_PATTERN, thread_name

FORMAT = 1

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class Snapshot(Model):
    """The state of the work, as the agent tells it."""

    objective: Text = Field(description="The user's goal, and what counts as done.")
    state_summary: Text = Field(description="Where the work stands: what works, what is half done.")
    next_step: Text = Field(description="The one concrete action to take first.")
    constraints: TextList = Field(default=[], description="What the user ruled in or out.")
    pending: TextList = Field(default=[], description="Work still to do, most urgent first.")
    dead_ends: TextList = Field(default=[], description="What was tried, and why it failed.")
    decisions: TextList = Field(default=[], description="Choices made, each with its reason.")
    validation: TextList = Field(default=[], description="Only checks really run: command and result.")
    completed: TextList = Field(default=[], description="Work finished.")
    files_touched: TextList = Field(default=[], description="Paths, relative to the project.")
    notes: TextList = Field(default=[], description="How to build, run and test; where things are; gotchas.")


class Workspace(Model):
    """Where a checkpoint was saved, as the server saw it."""

    branch: str | None = None
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")] | None = None
    repository: Digest | None = None
    worktree: Digest | None = None
    machine: Digest | None = None
    uncommitted: dict[str, str] | None = Field(
        default=None, description="A fingerprint for each uncommitted path. Absent when not checked."
    )
    uncommitted_omitted: int = Field(
        default=0, ge=0, description="How many more uncommitted paths there were."
    )
    untracked_omitted: int = Field(
        default=0,
        ge=0,
        description="How many of those were untracked, if tracked paths were listed first. "
        "Without it, all of them sort after the listed ones.",
    )


class Checkpoint(Snapshot):
    """One stored checkpoint. Unknown keys are ignored, so that older releases read newer files."""

    format: Literal[1] = 1
    id: str = Field(pattern=f"^{ID_PATTERN}$")
    project_id: Text
    project_key: Text | None = None
    created_at: AwareDatetime
    source_client: Text
    session_id: Text | None = None
    workspace: Workspace = Field(default_factory=Workspace)
    thread: Text | None = Field(default=None, description="The name of the task.")
    retired: TextList = Field(default=[], description="The thread's rules that this save took away, in full.")
    done: bool = Field(default=False, description="The task is finished.")
    parents: TextList = Field(default=[], description="The thread's newest checkpoints when this was saved.")
    covers: TextList = Field(default=[], description="The ids of the sessions whose work it accounts for.")
    folder: Text | None = Field(
        default=None, description="The subfolder of the worktree that it was saved from."
    )

    @field_validator("thread")
    @classmethod
    def _one_spelling(cls, value: str | None) -> str | None:
        return thread_name(value or "") or None

    @field_validator("created_at")
    @classmethod
    def _in_utc(cls, value: datetime) -> datetime:
        try:
            return value.astimezone(UTC)
        except OverflowError:
            raise ValueError("is out of range") from None
