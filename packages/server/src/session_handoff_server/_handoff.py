"""Gathers everything that a briefing can tell."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from session_handoff_schema import Checkpoint, SyncStatus
from session_handoff_store.choice import other_threads

from ._context import Context
from ._drift import Drift, check
from ._recovery import recover
from ._unsaved import Unsaved
from .sync import data_folder


@dataclass
class Handoff:
    """The facts behind one briefing."""

    project_id: str
    now: datetime
    checkpoint: Checkpoint | None = None
    current_branch: str | None = None
    drift: Drift = field(default_factory=Drift)
    threads: list[Checkpoint] = field(default_factory=list)
    unsaved: list[Unsaved] = field(default_factory=list)
    sync_status: SyncStatus = "not_requested"

    @property
    def may_be_stale(self) -> bool:
        return self.sync_status == "offline_or_failed"


def gather(context: Context, *, sync: str | None = None, checkpoint_id: str | None = None) -> Handoff:
    """Pull if asked, then read the store, the repository and the transcripts."""
    config = context.config
    if checkpoint_id is None:
        context.require_project()  # Before any wait for the network.
    sync_status: SyncStatus = "not_requested"
    if (sync or config.sync_mode) != "none":
        folder = data_folder(config)
        sync_status = folder.pull()
        context.warnings += folder.warnings
    checkpoint = context.find(checkpoint_id) if checkpoint_id else context.latest()
    handoff = Handoff(
        project_id=checkpoint.project_id if checkpoint else context.project_id,
        now=datetime.now(UTC),
        checkpoint=checkpoint,
        current_branch=context.workspace.branch,
        sync_status=sync_status,
    )
    if checkpoint:
        handoff.drift = check(context, checkpoint)
    # Someone who opens an older checkpoint is reading history: today's work did not follow from it.
    if checkpoint_id and not (context.place and checkpoint == context.latest()):
        return handoff
    if checkpoint:
        handoff.threads = other_threads(context.store, checkpoint, context.workspace, handoff.now)
    if config.recover_unsaved and context.place:
        saved = next(context.store.checkpoints(tag=context.tags.worktree), None)
        handoff.unsaved = recover(context.place.root, saved.created_at if saved else None, context.caller)
    return handoff
