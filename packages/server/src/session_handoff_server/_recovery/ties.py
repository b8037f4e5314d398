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
        """A guess at the session or checkpoint that this session carries on from, or None for a new task.

        It serves when there is no sure sign, and goes by time, branch, folder and the first request.
        """
        visit = link.visit
        if (visit.briefed_on or "").startswith(CARRIED):
            return None  # It was told of another machine's work, not of any that is known here.
        by_people = (each for each in earlier if not each.visit.outline.is_finished_script)
        sessions = [each for each in by_people if _may_share_area(each.visit.folder, visit.folder)]
        saves = [each for each in self.saves if _may_share_area(each.folder, visit.folder)]
        in_area: list[Link | Saved] = [*sessions, *saves]
        before = [each for each in in_area if 0 <= link.began - _end(each) < _MAX_GAP_SECONDS]
        if visit.outline.opens_briefly:
            return _meant_by_brief_request(visit, before)
        return _left_open_just_before(visit, before, sessions)

    def _takes_up(self, left: Sequence[Touch], left_at: float, touches: Sequence[Touch]) -> bool:
        """Whether one of the later edits changed a file that was left uncommitted."""
        last_edits = {touch.name: touch.at for touch in left if touch.name}
        return any(
            touch.at > left_at and not self._was_committed(touch.name, last_edits[touch.name], touch.at)
            for touch in touches
            if touch.name in last_edits
        )


def _meant_by_brief_request(visit: Visit, before: list[Link | Saved]) -> Link | Saved | None:
    """A word or two cannot state a task, so they are taken to mean open work that came before."""
    on_branch = [each for each in before if _may_be_on(each, visit.outline.branch)]
    # "Continue" can only mean earlier work. "Add VAT" on a branch of its own is a new task.
    if visit.outline.opens_with_filler:
        candidates = _briefed_on(visit, before) or on_branch or before
    else:
        candidates = on_branch
    return _briefed_or_latest(visit, [each for each in candidates if not _is_closed(each, before)])


def _left_open_just_before(
    visit: Visit, before: list[Link | Saved], sessions: list[Link]
) -> Link | Saved | None:
    """A full request may be a new task. It follows only unfinished work that nobody took up in between."""
    branch = visit.outline.branch
    last = _briefed_or_latest(visit, [each for each in before if _may_be_on(each, branch)])
    if last is None or visit.outline.is_finished_script:
        return None
    is_next = not any(each.began > _end(last) and _may_be_on(each, branch) for each in sessions)
    was_left_open = not last.is_done if isinstance(last, Saved) else last.visit.outline.is_cut_off
    return last if is_next and was_left_open else None


def _briefed_or_latest(visit: Visit, works: list[Link | Saved]) -> Link | Saved | None:
    return max(_briefed_on(visit, works) or works, key=_end, default=None)


def _briefed_on(visit: Visit, works: list[Link | Saved]) -> list[Link | Saved]:
    return [each for each in works if _id(each) == visit.briefed_on]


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
