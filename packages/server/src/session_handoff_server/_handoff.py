"""Gathers everything that a briefing can tell."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from session_handoff_schema import Checkpoint, SyncStatus
from session_handoff_store.choice import other_threads

from ._call import Call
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


def gather(call: Call, *, sync: str | None = None, checkpoint_id: str | None = None) -> Handoff:
    """Pull if asked, then read the store, the repository and the transcripts."""
    config = call.config
    if checkpoint_id is None:
        call.require_project()  # Before any wait for the network.
    sync_status: SyncStatus = "not_requested"
    if (sync or config.sync_mode) != "none":
        folder = data_folder(config)
        sync_status = folder.pull()
        call.warn(*folder.warnings)
    checkpoint = call.find(checkpoint_id) if checkpoint_id else call.latest()
    handoff = Handoff(
        project_id=checkpoint.project_id if checkpoint else call.project_id,
        now=datetime.now(UTC),
        checkpoint=checkpoint,
        current_branch=call.workspace.branch,
        sync_status=sync_status,
    )
    if checkpoint:
        handoff.drift = check(call, checkpoint)
    # Someone who opens an older checkpoint is reading history: today's work did not follow from it.
    if checkpoint_id and not (call.place and checkpoint == call.latest()):
        return handoff
    if checkpoint:
        handoff.threads = other_threads(call.store, checkpoint, call.workspace, handoff.now)
    if config.recover_unsaved and call.place:
        saved = next(call.store.checkpoints(tag=call.tags.worktree), None)
        handoff.unsaved = recover(call.place.root, saved.created_at if saved else None, call.caller)
    return handoff
