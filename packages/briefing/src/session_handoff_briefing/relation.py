"""Which task each session belongs to, which task that comes after, and how much of the session is saved.

It goes through what is on record, in order of time, and guesses nothing. A session belongs to a task if:

1. it saved to the task, or opened it by name;
2. it is a fork of one of the task's sessions, or carries out its plan;
3. the task led its briefing, and the user said only a filler before the work began; or
4. it edits a file that the task had left uncommitted.

Any other session is a task of its own, which comes after the task that led its briefing.
From that follows what happened on a session's task while the session was idle.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import accumulate

from session_handoff_clients.session import Edit, Opening, Save
from session_handoff_schema import branch_tag, thread_name

from .activity import Activity, Saved, WasCommitted, handle_of, is_same_area

_MAX_GAP_SECONDS = 14 * 86400


def relate(
    activities: Sequence[Activity], saves: Sequence[Saved], was_committed: WasCommitted
) -> list[Activity]:
    """The sessions, oldest first, with `task`, `after` and `since` filled in."""
    record = _Record(activities, saves, was_committed)
    for _, step in sorted(record.steps(), key=lambda timed: timed[0]):
        step()
    return record.result()


def saved_meanwhile(me: Activity, saves: Sequence[Saved], new_ids: Container[str]) -> Saved | None:
    """The newest checkpoint of the session's task that is new to it, whenever that was saved."""
    task = next((each.task for each in saves if each.id == me.task), None)
    new = (each for each in saves if each.task == task and each.id in new_ids and not me.made(each))
    return max(new, key=lambda each: each.id, default=None)  # Ids are in order even if a clock is wrong.


def done_meanwhile(me: Activity, sessions: Sequence[Activity], since: float) -> list[Activity]:
    """The unsaved work on its task since then. One that was cut off also hears of the task that came next."""
    others = (each for each in sessions if each.session_id != me.session_id)
    wanted = (each for each in others if each.task == me.task or (me.is_cut_off and each.after == me.task))
    parts = (each._replace(since=max(each.since, since)) for each in wanted)
    return [each for each in parts if each.is_work and not each.is_idle]


class _Record:
    """The tasks as they stand at one moment. An unsaved task goes by the id of the session that began it."""

    def __init__(
        self, activities: Sequence[Activity], saves: Sequence[Saved], was_committed: WasCommitted
    ) -> None:
        in_order = sorted(activities, key=lambda each: (each.started_at, each.last_active))
        self._sessions = {each.session_id: each for each in in_order}
        self._saves = {each.id: each for each in sorted(saves, key=lambda each: each.id)}
        self._was_committed = was_committed
        self._task_of = {each: each for each in self._sessions} | {each.id: each.task for each in saves}
        """By the id of a session or a checkpoint."""
        self._members = defaultdict(set, {each: {each} for each in self._sessions})
        """The ids of each task's sessions."""
        self._newest = {each.task: each for each in self._saves.values()}
        """The newest checkpoint of each task that has one."""
        self._after: dict[str, str] = {}
        self._closed: set[str] = set()
        self._settled: set[str] = set()
        """The sessions for which a rule has already spoken."""
        self._covered_until = {each.session_id: each.dismissed_at for each in in_order}
        self._seen_until: dict[str, float] = {}
        """During a save: how much of each session it says that it knew."""
        self._edits: defaultdict[str, dict[str, float]] = defaultdict(dict)
        """For each file, when each session or checkpoint last had it edited."""

        # A busy worktree has hundreds of sessions, so no rule may go through them all for each one.
        in_order = list(self._sessions.values())
        self._place = {each.session_id: number for number, each in enumerate(in_order)}
        self._first_to_start_at = {each.started_at: each for each in reversed(in_order)}
        self._first_with_plan = {plan: each for each in reversed(in_order) for plan in each.plans}
        self._savers: defaultdict[str, list[Activity]] = defaultdict(list)
        for session in in_order:
            for save in session.saves:
                self._savers[save.checkpoint_id].append(session)
        self._saves_by_time = sorted(self._saves.values(), key=lambda each: each.at)
        self._workers = [each for each in in_order if each.is_work and not each.is_scripted]
        self._all_ended_by = list(accumulate((each.last_active for each in self._workers), max))

    def steps(self) -> Iterator[tuple[float, Callable[[], None]]]:
        """Everything that happened, with its time."""
        for session in self._sessions.values():
            yield self._start_of(session), partial(self._start, session)
            for edit in session.edits:
                yield edit.at, partial(self._edit, session, edit)
            for opening in session.openings:
                yield opening.at, partial(self._open, session, opening.name)
            for save in session.saves:
                # The transcript knows of a save even when its checkpoint is gone, or went to another project.
                if save.checkpoint_id not in self._saves:
                    yield save.at, partial(self._cover_task_of, [session], save.at)
        for saved in self._saves.values():
            yield saved.at, partial(self._save, saved)

    def result(self) -> list[Activity]:
        return [
            session._replace(
                task=self._id_of(self._task_of[session_id]),
                after=self._id_of(self._after.get(self._task_of[session_id], "")),
                since=self._covered_until[session_id],
            )
            for session_id, session in self._sessions.items()
        ]

    def _start(self, session: Activity) -> None:
        """Rules 2 and 3."""
        origin = self._origin_of(session)
        if origin is not session and (task := self._open_task_of(origin.session_id)):
            self._join(session, task)
            return
        lead = self._latest_before(session) if session.briefed_on is None else session.briefed_on
        if (task := self._open_task_of(lead)) is None:
            return
        if session.opens_with_filler:
            self._join(session, task)
        elif task != session.session_id:
            self._after[session.session_id] = task

    def _edit(self, session: Activity, edit: Edit) -> None:
        """Rule 4."""
        if session.session_id not in self._settled:
            # Rule 1 would take the session out of a saved task again, so Git need not be asked about those.
            namings: list[Save | Opening] = [*session.saves, *session.openings]
            will_name_its_task = any(each.at > edit.at for each in namings)
            for left_by in self._who_edited(edit.path):
                task = self._task_of[left_by]
                is_moot = will_name_its_task and task in self._newest
                if is_moot or task == self._task_of[session.session_id] or self._is_at_work(task, edit.at):
                    continue
                if not self._is_left(edit, left_by):
                    break  # That commit took the earlier edits too.
                if self._open_task_of(left_by):
                    self._join(session, self._task_of[left_by])
                    break
        if edit.path:
            self._edits[edit.path][session.session_id] = edit.at

    def _open(self, session: Activity, name: str) -> None:
        """Rule 1, for a task that is opened by its name or handle."""
        wanted = thread_name(name)
        ids = [each.id for each in self._saves.values() if wanted in (each.thread, each.id.lower())]
        ids += [each for each in self._task_of if handle_of(each) == wanted]
        if task := next(filter(None, map(self._open_task_of, ids)), None):
            self._move(session.session_id, task)
            self._settled.add(session.session_id)

    def _save(self, saved: Saved) -> None:
        """Rule 1, for a save. It gives its name to the unsaved tasks that it accounts for."""
        savers = [*self._savers[saved.id], *filter(None, [self._sessions.get(saved.session_id or "")])]
        self._seen_until = saved.covered_until()
        covered = [*(each.session_id for each in savers), *self._seen_until, *self._left_files_of(saved)]
        for session_id in filter(self._sessions.__contains__, covered):
            if self._task_of[session_id] not in self._newest:
                self._merge(self._task_of[session_id], into=saved.task)
            self._cover(session_id, saved.at)
        for saver in savers:
            self._move(saver.session_id, saved.task)
            self._settled.add(saver.session_id)
        # What a session on another machine had heard is on record only in its checkpoint's `covers`.
        if here := [each for each in savers if not each.is_elsewhere]:
            self._cover_task_of(here, saved.at)
        else:
            self._cover_without_saver(saved)
        self._seen_until = {}
        for name in saved.files_touched:
            self._edits[name][saved.id] = saved.at
        (self._closed.add if saved.is_done else self._closed.discard)(saved.task)

    def _cover_task_of(self, savers: list[Activity], at: float) -> None:
        """A save covers its own session, and those of its task that did nothing since it last heard."""
        for saver in savers:
            moments = (saver.started_at, saver.told_at, *(each.at for each in saver.openings))
            heard_at = max((each for each in moments if each <= at), default=0)
            self._cover(saver.session_id, at)
            for each in self._sessions_of(self._task_of[saver.session_id]):
                if each.last_seen(by=at) <= heard_at:
                    self._cover(each.session_id, at)

    def _cover_without_saver(self, saved: Saved) -> None:
        # A typed save is for the whole worktree. One that closes a task speaks only of that task.
        is_for_everything = saved.is_typed and saved.is_from_here and not saved.is_done
        for each in self._sessions.values():
            is_of_task = self._task_of[each.session_id] == saved.task and each.last_active <= saved.at
            # Another machine knows of this one's sessions only if its checkpoint says so.
            was_known = saved.is_from_here or each.is_elsewhere
            if is_for_everything or (is_of_task and was_known and self._start_of(each) < saved.at):
                self._cover(each.session_id, saved.at)

    def _cover(self, session_id: str, until: float) -> None:
        until = min(until, self._seen_until.get(session_id, until))
        self._covered_until[session_id] = max(self._covered_until[session_id], until)

    def _join(self, session: Activity, task: str) -> None:
        """Sessions that have joined this one come along."""
        own = self._task_of[session.session_id]
        if own not in self._newest:
            self._merge(own, into=task)
        self._settled.add(session.session_id)

    def _move(self, session_id: str, task: str) -> None:
        self._members[self._task_of[session_id]].remove(session_id)
        self._members[task].add(session_id)
        self._task_of[session_id] = task

    def _merge(self, task: str, *, into: str) -> None:
        for session_id in list(self._members[task]):
            self._move(session_id, into)
        after = {key: into if each == task else each for key, each in self._after.items() if key != task}
        self._after = {key: each for key, each in after.items() if key != each}

    def _open_task_of(self, identifier: str) -> str | None:
        """None if it is unknown or closed. What a session does after its task's end is a task of its own."""
        task = self._task_of.get(identifier)
        if task not in self._closed:
            return task
        session = self._sessions.get(identifier)
        if session and session._replace(since=self._covered_until[identifier]).is_work:
            self._move(identifier, identifier)
            return identifier
        return None

    def _id_of(self, task: str) -> str:
        return self._newest[task].id if task in self._newest else task

    def _start_of(self, session: Activity) -> float:
        """It began after the checkpoint that it was briefed on, whatever another machine's clock said."""
        briefed_on = self._saves.get(session.briefed_on or "")
        return max(session.started_at, briefed_on.at if briefed_on else 0)

    def _origin_of(self, session: Activity) -> Activity:
        """The first session that has one of its plans, or that it is a fork of. That may be itself."""
        origins = [session, *(self._first_with_plan[plan] for plan in session.plans)]
        # A fork begins with its parent's first event. Another machine's session has no beginning on record.
        origins += [] if session.is_elsewhere else [self._first_to_start_at[session.started_at]]
        return min(origins, key=self._place_of)

    def _place_of(self, session: Activity) -> int:
        return self._place[session.session_id]

    def _sessions_of(self, task: str) -> list[Activity]:
        return [self._sessions[each] for each in self._members[task]]

    def _is_at_work(self, task: str, at: float) -> bool:
        return any(each.is_in_mid_turn(at) for each in self._sessions_of(task))

    def _who_edited(self, name: str) -> list[str]:
        """The sessions and checkpoints that have had the file edited so far, the latest first."""
        edits = self._edits.get(name, {})
        return sorted(edits, key=edits.__getitem__, reverse=True)

    def _is_left(self, edit: Edit, left_by: str) -> bool:
        """Whether the file was still uncommitted when it was edited again."""
        return not self._was_committed(edit.path, self._edits[edit.path][left_by], edit.at)

    def _left_files_of(self, saved: Saved) -> Iterator[str]:
        """The sessions that had ended, and left uncommitted a file that the checkpoint names."""
        for name in saved.files_touched:
            for each in filter(None, map(self._sessions.get, self._who_edited(name))):
                if self._is_of_another_thread(each, saved):
                    continue  # Two threads often share a file, and each must keep its own unsaved work.
                has_unsaved_part = self._covered_until[each.session_id] < each.last_active <= saved.at
                if has_unsaved_part and self._is_left(Edit(saved.at, name, ""), each.session_id):
                    yield each.session_id

    def _is_of_another_thread(self, session: Activity, saved: Saved) -> bool:
        task = self._task_of[session.session_id]
        has_name = task in self._newest and self._newest[task].thread
        return bool(has_name and saved.thread) and task != saved.task and task not in self._closed

    def _latest_before(self, session: Activity) -> str:
        """With no briefing on record, the latest session or checkpoint on the branch stands in."""
        began, branch = session.started_at, session.branch
        tags = (branch_tag(branch), branch_tag(None)) if branch else ("",)

        def is_near(at: float, folder: str | None) -> bool:
            return 0 <= began - at < _MAX_GAP_SECONDS and _may_share_area(folder, session.folder)

        earlier = self._saves_by_time[: bisect_right(self._saves_by_time, began, key=lambda each: each.at)]
        on_branch = (each for each in reversed(earlier) if any(map(each.id.count, tags)))
        latest = next(((each.at, each.id) for each in on_branch if is_near(each.at, each.folder)), (0, ""))
        for number in reversed(
            range(bisect_left(self._workers, self._place_of(session), key=self._place_of))
        ):
            if self._all_ended_by[number] < latest[0]:
                break
            each = self._workers[number]
            if (not branch or each.branch in (branch, None)) and is_near(
                each.last_seen(by=began), each.folder
            ):
                latest = max(latest, (each.last_seen(by=began), each.session_id))
        return latest[1]


def _may_share_area(one: str | None, other: str | None) -> bool:
    """In a monorepo, `apps/web` and `apps/api` are apart. The root is near to both."""
    return not (one and other) or is_same_area(one, other)
