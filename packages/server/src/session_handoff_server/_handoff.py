"""Gathers everything that a briefing can tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from session_handoff_briefing.activity import is_same_area
from session_handoff_briefing.text import names, one_line
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import Checkpoint, SyncStatus, Workspace
from session_handoff_schema.parcel import Excerpt, Manifest
from session_handoff_store.choice import choose
from session_handoff_store.errors import HandoffError

from ._drift import Drift, check
from ._nearby import pointer_to_nearby_project
from ._threads.board import Board
from ._threads.lead import Scene
from ._threads.listing import Listed, listed, most_worth_listing
from ._threads.standing import Standing
from ._threads.work import Work
from .carry.fetch import pull
from .context import Context
from .gather.parcels import offered, waiting_among

_ENDED = {
    "merged": "Its branch `{}` has since been merged, so its next step may be done.",
    "deleted": "Its branch `{}` has since been merged or deleted, so its next step may be done.",
}


@dataclass
class Handoff:
    """The facts behind one briefing."""

    project_id: str
    now: datetime
    checkpoint: Checkpoint | None = None
    current_branch: str | None = None
    drift: Drift = field(default_factory=Drift)
    others: list[Listed] = field(default_factory=list)
    unlisted: int = 0
    """How much open work there is besides the lead and the others."""
    lead: Work | None = None
    unsaved: list[Excerpt] = field(default_factory=list)
    """The lead's unsaved sessions, oldest first."""
    is_unsaved_separate: bool = False
    """Those sessions do not carry on from the checkpoint, which is other work."""
    question: Excerpt | None = None
    """The very latest session, if it was only a passing question."""
    has_unread_sessions: bool = False
    nearby: str | None = None
    """For a folder without checkpoints, a sentence on a project that it may belong to."""
    sync_status: SyncStatus = "not_requested"
    offers: list[tuple[Manifest, bool]] = field(default_factory=list)
    """The code that other machines sent, and that is not here yet."""

    @property
    def has_unsaved_work(self) -> bool:
        return bool(self.unsaved or self.question) or any(each.has_unsaved for each in self.others)

    @property
    def may_be_stale(self) -> bool:
        return self.sync_status == "offline_or_failed"


class Gatherer:
    """Pulls if asked, then reads the store, the repository and the transcripts."""

    def __init__(self, context: Context, sync: str | None = None) -> None:
        self._context = context
        self._sync_status = pull(context, sync)
        self.standing = Standing(context)

    @cached_property
    def board(self) -> Board:
        return Board(self._context)

    def for_start(self, *, after_clear: bool, window: list[str] | None) -> Handoff:
        """For the hook, which leads with nothing rather than with the wrong task.

        `window` holds the earlier sessions of the window, and is None when the client hides it.
        """
        recovery = self.board.recovery
        if after_clear and window is None:
            window = recovery.only_window() if recovery else []
        own = self.board.work_of_window(window) if after_clear and window else None
        scene = Scene(self._context.subfolder, may_be_either_window=after_clear and window is None)
        return self._handoff(self.standing.lead(self.board.recent(), scene, own))

    def for_resume(self) -> Handoff:
        """For a resume that was asked for, which gives a checkpoint whenever the project has one."""
        works = self.board.recent()
        lead = self.leading()
        saved = self._saved_work(lead, works)
        if saved is None:
            return self._handoff(lead or next(iter(works), None))
        is_separate = lead is not None and lead.checkpoint is None and not lead.is_finished_script
        return self._handoff(lead, other=saved) if is_separate else self._handoff(saved)

    def for_name(self, name: str) -> Handoff:
        """Raises HandoffError when no work has that name."""
        return self._handoff(self.named(name))

    def for_checkpoint(self, checkpoint_id: str) -> Handoff:
        """Someone who opens an older checkpoint is reading history: today's work did not follow from it."""
        context = self._context
        checkpoint = context.find(checkpoint_id)
        if context.place and checkpoint.project_id == context.project().id:
            is_newest = any(
                head.entry.id == checkpoint.id for head in context.saved_tasks(context.project().id)
            )
            if is_newest:
                return self._handoff(self.board.work_of(checkpoint))
        handoff = self._empty(checkpoint.project_id)
        self._add_checkpoint(handoff, Work(checkpoint, checkpoint.created_at.timestamp()))
        return handoff

    def leading(self) -> Work | None:
        """The work that a new session here would be briefed on."""
        return self.standing.lead(self.board.recent(), Scene(self._context.subfolder))

    def named(self, name: str) -> Work:
        """The work with this thread name or handle. Raises HandoffError."""
        if work := self.board.named(name):
            return work
        still_open = names([f"`{work.name}`" for work in self.board.everything()])
        advice = f"Open now: {still_open}." if still_open else "No work is open."
        raise HandoffError(f"No thread is named `{one_line(name, 80)}`. {advice}")

    def _saved_work(self, lead: Work | None, recent: Sequence[Work]) -> Work | None:
        """The work whose checkpoint a resume gives: the lead, the latest checkpoint's, or any that is open.

        `latest` is the store's choice, by branch, worktree and time. If its work is closed and no other
        saved work is open, it is still given.
        """
        latest = choose(
            self._context.store, self._context.project().id, self._context.workspace, self._has_ended
        )
        if lead and lead.checkpoint and self._outranks_latest(lead, latest):
            return lead
        if latest is None:
            return None
        of_latest = self.board.work_of(latest)
        # That checkpoint's thread may since have been closed, or have gone on on another branch.
        if not of_latest.is_closed and of_latest.branch == latest.workspace.branch:
            return of_latest
        still_open = (lead, *recent, *self.board.everything())
        saved = (each for each in still_open if each and each.checkpoint)
        return next((each for each in saved if each.is_of(self._context.project().id)), of_latest)

    def _has_ended(self, saved: Workspace) -> bool:
        try:
            return self._context.checkout is not None and self._context.checkout.has_ended(saved)
        except GitError:
            return False

    def _outranks_latest(self, lead: Work, latest: Checkpoint | None) -> bool:
        """Whether there are sessions, folders or threads to go by. The store's choice sees none of them."""
        has_unsaved_sessions = bool(lead.session_ids)
        is_from_this_folder = is_same_area(lead.folder, self._context.subfolder)
        uses_threads = bool(latest and latest.thread)
        return has_unsaved_sessions or is_from_this_folder or uses_threads

    def _handoff(self, lead: Work | None, other: Work | None = None) -> Handoff:
        """`other` is a checkpoint to give after a lead that has none."""
        board, handoff = self.board, self._empty(self._context.project().id)
        handoff.lead, handoff.is_unsaved_separate = lead, other is not None
        self._add_checkpoint(handoff, other or lead)
        rest = [rest for work in board.recent() if (rest := _apart_from(work, lead, other))]
        handoff.others = [listed(work, board, self.standing) for work in most_worth_listing(rest)]
        told = sum(work is not None and not work.is_closed for work in (lead, other))
        handoff.unlisted = max(board.count_open() - told - len(handoff.others), 0)
        if not self._context.saved_tasks(self._context.project().id):
            handoff.nearby = pointer_to_nearby_project(self._context)
        waiting = waiting_among(self._context, board.parcels)
        handoff.offers = offered(self._context, board.parcels, waiting, handoff.now.timestamp())
        handoff.unsaved = board.excerpts(lead) if lead else []
        if recovery := board.recovery:
            handoff.question = (
                next(iter(recovery.excerpts([recovery.question])), None) if recovery.question else None
            )
            handoff.has_unread_sessions = not recovery.is_complete
        return handoff

    def _empty(self, project_id: str) -> Handoff:
        branch = self._context.workspace.branch
        return Handoff(project_id, datetime.now(UTC), current_branch=branch, sync_status=self._sync_status)

    def _add_checkpoint(self, handoff: Handoff, work: Work | None) -> None:
        if work is None or work.checkpoint is None:
            return
        handoff.checkpoint, handoff.project_id = work.checkpoint, work.checkpoint.project_id
        # After a squash the saved commits are in no branch, and to say that they are lacking would mislead.
        if ended := _ENDED.get(self.standing.fate(work)):
            handoff.drift = Drift((ended.format(one_line(work.branch or "", 60)),))
        else:
            handoff.drift = check(self._context, work.checkpoint)


def _apart_from(work: Work, lead: Work | None, other: Work | None) -> Work | None:
    """What is left of the work once the lead and the other checkpoint are told."""
    told = [each.checkpoint.id for each in (lead, other) if each and each.checkpoint]
    told_sessions = lead.session_ids if lead else []
    rest = work._replace(
        links=tuple(link for link in work.links if link.session_id not in told_sessions),
        carried=tuple(each for each in work.carried if each.session_id not in told_sessions),
    )
    if work.checkpoint and work.checkpoint.id not in told:
        return rest
    return rest.without_checkpoint() if rest.session_ids else None
