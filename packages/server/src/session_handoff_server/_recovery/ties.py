"""When one piece of work carries on from another. Pure functions of plain values.

Every session is briefed, so being briefed proves nothing.
"""

from collections.abc import Sequence

from session_handoff_schema import branch_tag, thread_name

from .._threads.lead import is_same_area
from .facts import CARRIED, Link, Saved, Touch, Visit, WasCommitted, handle_of

_MAX_GAP_SECONDS = 14 * 86400


class Ties:
    """The rules, over one set of sessions and checkpoints."""

    def __init__(self, visits: Sequence[Visit], saves: Sequence[Saved], was_committed: WasCommitted) -> None:
        self.visits = visits
        self.saves = sorted(saves, key=lambda saved: saved.at, reverse=True)
        """Newest first."""
        self._was_committed = was_committed
        by_session = {visit.session_id: visit for visit in visits}
        by_save = {save.checkpoint_id: visit for visit in visits for save in visit.outline.saves}
        self._savers = {
            each.id: by_save.get(each.id) or by_session.get(each.session_id or "") for each in saves
        }

    def saver_of(self, saved: Saved) -> Visit | None:
        """The session that made the save, if its transcript was found."""
        return self._savers[saved.id]

    def touches_of(self, saved: Saved) -> list[Touch]:
        """The edits that a checkpoint accounts for: its session's so far, and the files that it names."""
        saver = self.saver_of(saved)
        edits = [touch for touch in (saver.touches if saver else ()) if touch.at <= saved.at]
        return [*edits, *(Touch(saved.at, name) for name in saved.files_touched)]

    def named_by(self, visit: Visit) -> Saved | None:
        """The checkpoint that the session last saved, or of the thread that it last opened by name."""
        own = [(saved.at, saved) for saved in self.saves if self.saver_of(saved) is visit][:1]
        opened = [
            (opening.at, saved)
            for opening in visit.outline.openings
            for saved in self.saves
            if thread_name(opening.name) in (saved.thread, handle_of(saved.id), saved.id.lower())
        ]
        return max([*own, *opened], key=lambda pair: pair[0], default=(0, None))[1]

    def edited_on_from(self, touches: Sequence[Touch]) -> Saved | None:
        """The newest checkpoint of whose uncommitted files one was then edited."""
        candidates = self.saves if touches else ()
        return next(
            (each for each in candidates if self._takes_up(self.touches_of(each), each.at, touches)), None
        )

    def surely_follows(self, visit: Visit | None, touches: Sequence[Touch], earlier: Visit) -> bool:
        """Whether a session, or a save's edits alone, took up where the earlier session left off."""
        if visit and _is_sequel(visit, earlier):
            return True
        return self._takes_up(earlier.touches, earlier.outline.last_active, touches)

    def may_follow(self, link: Link, earlier: Sequence[Link]) -> Link | Saved | None:
        """The work that the session would take for its own, if it looks like that work's next session."""
        if (link.visit.briefed_on or "").startswith(CARRIED):
            return None  # It was told of another machine's work, not of any that is known here.
        outline = link.visit.outline
        folder = link.visit.folder
        by_people = (each for each in earlier if not each.visit.outline.is_finished_script)
        sessions = [each for each in by_people if _may_share_area(each.visit.folder, folder)]
        saves = [each for each in self.saves if _may_share_area(each.folder, folder)]
        everything: list[Link | Saved] = [*sessions, *saves]
        before = [each for each in everything if 0 <= link.began - _end(each) < _MAX_GAP_SECONDS]
        briefed = [each for each in before if _id(each) == link.visit.briefed_on]
        on_branch = [each for each in before if _may_be_on(each, outline.branch)]
        if outline.opens_briefly:
            # "Continue" can only mean earlier work. "Add VAT" on a branch of its own is a new task.
            near = (briefed or on_branch or before) if outline.opens_with_filler else on_branch
            still_open = [each for each in near if not _is_closed(each, before)]
            return max([each for each in still_open if each in briefed] or still_open, key=_end, default=None)
        latest = max([each for each in briefed if each in on_branch] or on_branch, key=_end, default=None)
        if latest is None or outline.is_finished_script:
            return None
        is_next = not any(each.began > _end(latest) and _may_be_on(each, outline.branch) for each in sessions)
        was_left_open = not latest.is_done if isinstance(latest, Saved) else latest.visit.outline.is_cut_off
        return latest if is_next and was_left_open else None

    def _takes_up(self, left: Sequence[Touch], left_at: float, touches: Sequence[Touch]) -> bool:
        """Whether one of the later edits changed a file that was left uncommitted."""
        last_edits = {touch.name: touch.at for touch in left if touch.name}
        return any(
            touch.at > left_at and not self._was_committed(touch.name, last_edits[touch.name], touch.at)
            for touch in touches
            if touch.name in last_edits
        )


def _is_sequel(visit: Visit, earlier: Visit) -> bool:
    is_fork = visit.outline.started_at == earlier.outline.started_at
    has_its_plan = not set(visit.outline.plans).isdisjoint(earlier.outline.plans)
    opened_it = any(
        thread_name(each.name) == handle_of(earlier.session_id) for each in visit.outline.openings
    )
    return is_fork or has_its_plan or opened_it


def _is_closed(work: Link | Saved, everything: Sequence[Link | Saved]) -> bool:
    closings = (each for each in everything if isinstance(each, Saved) and each.is_done)
    return isinstance(work, Saved) and any(
        each.at >= work.at and each.is_same_task(work) for each in closings
    )


def _id(work: Link | Saved) -> str:
    return work.visit.session_id if isinstance(work, Link) else work.id


def _end(work: Link | Saved) -> float:
    return work.ended if isinstance(work, Link) else work.at


def _may_share_area(one: str | None, other: str | None) -> bool:
    """In a monorepo, `apps/web` and `apps/api` are apart. The root is near to both."""
    return not (one and other) or is_same_area(one, other)


def _may_be_on(work: Link | Saved, branch: str | None) -> bool:
    """An unknown branch may be any."""
    if isinstance(work, Saved):
        return branch is None or branch_tag(branch) in work.id or branch_tag(None) in work.id
    return branch is None or work.visit.outline.branch in (branch, None)
