"""Leaves out what the saves cover, and joins the other sessions to tasks.

The rules are generous in what they show together, and strict in what they hide.
Every session is briefed, so being briefed proves nothing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from session_handoff_clients.session import Edit
from session_handoff_schema import branch_tag, thread_name

from .activity import ELSEWHERE, Activity, Saved, WasCommitted, handle_of, is_same_area

# With this many requests, or this many messages and commands, a session is work even without an edit.
_DISCUSSION_REQUESTS = 3
_INVESTIGATION_STEPS = 8
_MAX_GAP_SECONDS = 14 * 86400

Joined = tuple[Saved | None, list[Activity]]
"""A checkpoint, and the sessions that carry on from it, oldest first."""


class Ties:
    """When one piece of work carries on from another, among one set of sessions and checkpoints."""

    def __init__(
        self, activities: Sequence[Activity], saves: Sequence[Saved], was_committed: WasCommitted
    ) -> None:
        self.activities = activities
        self.saves = sorted(saves, key=lambda saved: saved.at, reverse=True)
        """Newest first."""
        self._was_committed = was_committed
        by_session = {each.session_id: each for each in activities}
        by_save = {save.checkpoint_id: each for each in activities for save in each.saves}
        self._savers = {
            each.id: by_save.get(each.id) or by_session.get(each.session_id or "") for each in saves
        }

    def saver_of(self, saved: Saved) -> Activity | None:
        """The session that made the save, if its transcript was found."""
        return self._savers[saved.id]

    def edits_of(self, saved: Saved) -> list[Edit]:
        """The edits that a checkpoint accounts for: its session's so far, and the files that it names."""
        saver = self.saver_of(saved)
        edits = [edit for edit in (saver.edits if saver else ()) if edit.at <= saved.at]
        return [*edits, *(Edit(saved.at, name, cwd="") for name in saved.files_touched)]

    def named_by(self, activity: Activity) -> Saved | None:
        """The checkpoint that the session last saved, or of the thread that it last opened by name."""
        own = [(saved.at, saved) for saved in self.saves if activity.is_same_as(self.saver_of(saved))][:1]
        opened = [
            (opening.at, saved)
            for opening in activity.openings
            for saved in self.saves
            if thread_name(opening.name) in (saved.thread, handle_of(saved.id), saved.id.lower())
        ]
        return max([*own, *opened], key=lambda pair: pair[0], default=(0, None))[1]

    def edited_on_from(self, edits: Sequence[Edit]) -> Saved | None:
        """The newest checkpoint of whose uncommitted files one was then edited."""
        candidates = self.saves if edits else ()
        return next(
            (each for each in candidates if self._takes_up(self.edits_of(each), each.at, edits)), None
        )

    def surely_follows(self, activity: Activity | None, edits: Sequence[Edit], earlier: Activity) -> bool:
        """Whether a session, or a save's edits alone, took up where the earlier session left off."""
        if activity and _is_sequel(activity, earlier):
            return True
        return self._takes_up(earlier.edits, earlier.last_active, edits)

    def may_follow(self, activity: Activity, earlier: Sequence[Activity]) -> Activity | Saved | None:
        """A guess at the session or checkpoint that this session carries on from, or None for a new task.

        It serves when there is no sure sign, and goes by time, branch, folder and the first request.
        """
        if (activity.briefed_on or "").startswith(ELSEWHERE):
            return None  # It was told of another machine's work, not of any that is known here.
        by_people = (each for each in earlier if not each.is_finished_script)
        sessions = [each for each in by_people if _may_share_area(each.folder, activity.folder)]
        saves = [each for each in self.saves if _may_share_area(each.folder, activity.folder)]
        in_area: list[Activity | Saved] = [*sessions, *saves]
        before = [each for each in in_area if 0 <= activity.began - _end(each) < _MAX_GAP_SECONDS]
        if activity.opens_briefly:
            return _meant_by_brief_request(activity, before)
        return _left_open_just_before(activity, before, sessions)

    def _takes_up(self, left: Sequence[Edit], left_at: float, edits: Sequence[Edit]) -> bool:
        """Whether one of the later edits changed a file that was left uncommitted."""
        last_edits = {edit.path: edit.at for edit in left if edit.path}
        return any(
            edit.at > left_at and not self._was_committed(edit.path, last_edits[edit.path], edit.at)
            for edit in edits
            if edit.path in last_edits
        )


class _Saving(NamedTuple):
    """A save, whether it is known from its checkpoint or from a transcript, with the edits behind it."""

    at: float
    saver: Activity | None
    edits: list[Edit]
    thread: str | None = None


def unsaved_parts(ties: Ties) -> list[Activity]:
    """The sessions that did something which no save covers, oldest first."""
    covered = _covered_until(ties)
    parts = (each._replace(since=covered[each.session_id]) for each in ties.activities)
    return sorted(filter(_has_news, parts), key=lambda each: each.began)


def join(unsaved: list[Activity], ties: Ties) -> list[Joined]:
    """Each session joins the task that it surely or maybe carries on from, or begins its own."""
    task_of: dict[str, Joined] = {}
    earlier: list[Activity] = []
    for activity in filter(is_work, unsaved):
        sure = _sure_predecessor(ties, activity, earlier)
        before = sure or ties.may_follow(activity, earlier)
        if isinstance(before, Activity):
            task = task_of[before.session_id]
        elif before:
            task = task_of.setdefault(before.id, (before, []))
        else:
            task = (None, [])
        is_guess = bool(before) and not sure
        is_weak = is_guess and isinstance(before, Saved) and not activity.opens_briefly
        task[1].append(activity._replace(is_guess=is_guess, is_weak_guess=is_weak))
        task_of[activity.session_id] = task
        earlier.append(activity)
    return list({id(task): task for task in task_of.values()}.values())


def passing_question(unsaved: list[Activity], ties: Ties) -> Activity | None:
    """The very latest session, if it was only a passing question."""
    latest = max(unsaved, key=lambda each: each.last_active, default=None)
    if latest is None or is_work(latest) or any(saved.at > latest.last_active for saved in ties.saves):
        return None
    return latest


def is_work(activity: Activity) -> bool:
    """Anything more than a passing question."""
    since = activity.since
    requests = sum(at > since for at in activity.request_times)
    steps = sum(at > since for at in activity.step_times)
    is_substantial = requests >= _DISCUSSION_REQUESTS or steps >= _INVESTIGATION_STEPS
    may_be_unfinished = activity.is_cut_off or activity.ending == "unknown"
    return bool(activity.unsaved_edits) or activity.planned_at > since or is_substantial or may_be_unfinished


def _has_news(activity: Activity) -> bool:
    """After a save, a message alone is just "Saved."."""
    since = activity.since
    was_asked = any(at > since for at in activity.request_times)
    was_busy = activity.is_cut_off and any(at > since for at in activity.step_times)
    return was_asked or was_busy or bool(activity.unsaved_edits) or activity.planned_at > since


def _sure_predecessor(ties: Ties, activity: Activity, earlier: list[Activity]) -> Activity | Saved | None:
    edits = activity.unsaved_edits
    followed = (each for each in reversed(earlier) if ties.surely_follows(activity, edits, each))
    return ties.named_by(activity) or next(followed, None) or ties.edited_on_from(edits)


def _covered_until(ties: Ties) -> dict[str, float]:
    """For each session's id, the time up to which its work counts as saved. Zero if none of it does.

    A save covers its own session, and those from which that one surely carried on. If B goes on with A's
    uncommitted files, and C goes on with B's and saves, then all three are covered.
    """
    # A typed save is for the whole worktree. One that closes a task speaks only of that task.
    typed = [each.at for each in ties.saves if each.is_typed and each.is_from_here and not each.is_done]
    covered = {each.session_id: max([each.dismissed_at, *typed]) for each in ties.activities}
    for saving in sorted(_savings(ties), key=lambda saving: saving.at, reverse=True):
        if saving.saver:
            covered[saving.saver.session_id] = max(covered[saving.saver.session_id], saving.at)
        _cover_predecessors(ties, saving, covered)
    return covered


def _cover_predecessors(ties: Ties, saving: _Saving, covered: dict[str, float]) -> None:
    """Walks back from a save. Each session that it covers is then treated as if it had made the save."""
    waiting = [saving]
    while waiting:
        successor = waiting.pop()
        for activity in ties.activities:
            has_unsaved_part = covered[activity.session_id] < activity.last_active
            ended_before_save = activity.last_active <= saving.at
            if has_unsaved_part and ended_before_save and _carries_on_from(ties, successor, activity):
                covered[activity.session_id] = saving.at
                waiting.append(_Saving(saving.at, activity, list(activity.edits)))


def _carries_on_from(ties: Ties, saving: _Saving, earlier: Activity) -> bool:
    if ties.surely_follows(saving.saver, saving.edits, earlier):
        return True
    # Two windows may be on one thread at once. Only a session that began later was told of the other.
    began_later = saving.saver is None or saving.saver.started_at >= earlier.last_active
    if not (saving.thread and began_later):
        return False
    its_checkpoint = ties.named_by(earlier) or ties.edited_on_from(earlier.edits)
    return its_checkpoint is not None and its_checkpoint.thread == saving.thread


def _savings(ties: Ties) -> Iterator[_Saving]:
    for saved in ties.saves:
        yield _Saving(saved.at, ties.saver_of(saved), ties.edits_of(saved), saved.thread)
    # The transcript knows of a save even when its checkpoint is gone, or went to another project.
    for activity in ties.activities:
        for save in activity.saves[-1:]:
            yield _Saving(save.at, activity, [edit for edit in activity.edits if edit.at <= save.at])


def _meant_by_brief_request(activity: Activity, before: list[Activity | Saved]) -> Activity | Saved | None:
    """A word or two cannot state a task, so they are taken to mean open work that came before."""
    on_branch = [each for each in before if _may_be_on(each, activity.branch)]
    # "Continue" can only mean earlier work. "Add VAT" on a branch of its own is a new task.
    if activity.opens_with_filler:
        candidates = _briefed_on(activity, before) or on_branch or before
    else:
        candidates = on_branch
    return _briefed_or_latest(activity, [each for each in candidates if not _is_closed(each, before)])


def _left_open_just_before(
    activity: Activity, before: list[Activity | Saved], sessions: list[Activity]
) -> Activity | Saved | None:
    """A full request may be a new task. It follows only unfinished work that nobody took up in between."""
    branch = activity.branch
    last = _briefed_or_latest(activity, [each for each in before if _may_be_on(each, branch)])
    if last is None or activity.is_finished_script:
        return None
    is_next = not any(each.began > _end(last) and _may_be_on(each, branch) for each in sessions)
    was_left_open = not last.is_done if isinstance(last, Saved) else last.is_cut_off
    return last if is_next and was_left_open else None


def _briefed_or_latest(activity: Activity, works: list[Activity | Saved]) -> Activity | Saved | None:
    return max(_briefed_on(activity, works) or works, key=_end, default=None)


def _briefed_on(activity: Activity, works: list[Activity | Saved]) -> list[Activity | Saved]:
    return [each for each in works if _id(each) == activity.briefed_on]


def _is_sequel(activity: Activity, earlier: Activity) -> bool:
    is_fork = activity.started_at == earlier.started_at
    has_its_plan = not set(activity.plans).isdisjoint(earlier.plans)
    opened_it = any(thread_name(each.name) == handle_of(earlier.session_id) for each in activity.openings)
    return is_fork or has_its_plan or opened_it


def _is_closed(work: Activity | Saved, everything: Sequence[Activity | Saved]) -> bool:
    closings = (each for each in everything if isinstance(each, Saved) and each.is_done)
    return isinstance(work, Saved) and any(
        each.at >= work.at and each.is_same_task(work) for each in closings
    )


def _id(work: Activity | Saved) -> str:
    return work.session_id if isinstance(work, Activity) else work.id


def _end(work: Activity | Saved) -> float:
    return work.last_active if isinstance(work, Activity) else work.at


def _may_share_area(one: str | None, other: str | None) -> bool:
    """In a monorepo, `apps/web` and `apps/api` are apart. The root is near to both."""
    return not (one and other) or is_same_area(one, other)


def _may_be_on(work: Activity | Saved, branch: str | None) -> bool:
    """An unknown branch may be any."""
    if isinstance(work, Saved):
        return branch is None or branch_tag(branch) in work.id or branch_tag(None) in work.id
    return branch is None or work.branch in (branch, None)
