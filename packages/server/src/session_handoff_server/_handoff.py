"""Gathers everything that a briefing can tell."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from session_handoff_schema import Checkpoint, SyncStatus
from session_handoff_store.choice import other_threads

from ._call import Call
from ._drift import Drift, check
from ._recovery.extract import Extract
from ._recovery.recovery import Recovery
from .sync import data_folder

_MAX_LISTED = 5


@dataclass
class Handoff:
    """The facts behind one briefing."""

    project_id: str
    now: datetime
    checkpoint: Checkpoint | None = None
    current_branch: str | None = None
    drift: Drift = field(default_factory=Drift)
    threads: list[Checkpoint] = field(default_factory=list)
    unsaved: list[Extract] = field(default_factory=list)
    """The sessions of the latest unsaved work, oldest first."""
    is_unsaved_separate: bool = False
    """Those sessions do not carry on from the checkpoint."""
    other_unsaved: list[list[Extract]] = field(default_factory=list)
    question: Extract | None = None
    """The very latest session, if it was only a passing question."""
    has_unread_sessions: bool = False
    sync_status: SyncStatus = "not_requested"

    @property
    def has_unsaved_work(self) -> bool:
        return bool(self.unsaved or self.other_unsaved or self.question)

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
        _add_unsaved(handoff, Recovery(call, call.place.root))
    return handoff


def _add_unsaved(handoff: Handoff, recovery: Recovery) -> None:
    checkpoint = handoff.checkpoint
    # A finished script never displaces a person's work.
    chains = sorted(recovery.chains, key=lambda chain: chain.is_finished_script)
    saved_at = recovery.time_of(checkpoint) if checkpoint else 0
    if chains and chains[0].ended > saved_at:
        latest = chains.pop(0)
        handoff.unsaved = recovery.extracts(latest.links)
        handoff.is_unsaved_separate = checkpoint is not None and latest.checkpoint_id != checkpoint.id
    others = [chain for chain in chains if not recovery.is_committed(chain)]
    others.sort(key=lambda chain: not chain.is_left_half_done)
    handoff.other_unsaved = [recovery.extracts(chain.links) for chain in others[:_MAX_LISTED]]
    handoff.question = recovery.extracts([recovery.question])[0] if recovery.question else None
    handoff.has_unread_sessions = not recovery.is_complete
