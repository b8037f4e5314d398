"""The three tools' results."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from ._fields import Model

GitStatus = Literal[
    "disabled", "committed", "pushed", "skipped", "lock_timeout", "commit_failed", "push_failed"
]
SyncStatus = Literal["not_requested", "pulled", "unavailable", "offline_or_failed"]


class CheckpointResult(Model):
    """The result of `memory_checkpoint`."""

    project_id: str
    checkpoint_id: str
    path: str
    created_at: datetime
    git_status: GitStatus
    warnings: list[str]
    thread: str | None = None
    carried: list[str] = Field(default=[])


class ThreadEntry(Model):
    """One piece of work. `thread` is its name, or for work without one a handle that opens it as well."""

    thread: str
    state: Literal["open", "merged", "deleted", "closed"]
    last_active: datetime
    source_client: str
    branch: str | None
    objective: str
    worktree: str | None = None
    """The path of the worktree that has it, unless that is the caller's."""


class ResumeResult(Model):
    """The result of `memory_resume`."""

    project_id: str
    found: bool
    checkpoint_id: str | None
    created_at: datetime | None
    source_client: str | None
    briefing: str
    truncated: bool
    truncated_fields: list[str]
    estimated_tokens: int
    has_unsaved_work: bool
    sync_status: SyncStatus
    data_may_be_stale: bool
    warnings: list[str]
    thread: str | None = None
    threads: list[ThreadEntry] = Field(default=[])


class HistoryEntry(Model):
    """One checkpoint in a history. Each match reads `field: text`."""

    project_id: str
    checkpoint_id: str
    created_at: datetime
    source_client: str
    branch: str | None
    objective: str
    matches: list[str]
    thread: str | None = None


class SessionEntry(Model):
    """One session in a history. `handle` opens it. A match reads `user #1: text` or `agent #2: text`."""

    handle: str
    title: str
    source_client: str
    last_active: datetime
    matches: list[str]


class HistoryResult(Model):
    """The result of `memory_history`. `project_id` is null when every project was searched."""

    project_id: str | None
    checkpoints: list[HistoryEntry]
    more: bool
    warnings: list[str]
    partial: bool = False
    sessions: list[SessionEntry] = Field(default=[])
