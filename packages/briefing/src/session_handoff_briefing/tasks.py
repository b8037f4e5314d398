"""What the tasks are: each thread's newest checkpoint, with the sessions that nobody saved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from session_handoff_schema import Checkpoint, thread_name
from session_handoff_schema.parcel import Excerpt, SentTask

from .activity import ELSEWHERE, Activity, Saved, handle_of
from .facts import REACH_SECONDS, Facts
from .joining import Ties, join, passing_question, unsaved_parts
from .task import Task


class Tasks(NamedTuple):
    """A project may have hundreds of threads, so those without sessions are loaded only when needed."""

    facts: Facts
    ties: Ties
    with_sessions: list[Task]
    """Each task that has unsaved sessions, on any machine, whether or not it is over."""
    question: Activity | None
    """The very latest session, if it was only a passing question."""

    def recent(self) -> list[Task]:
        """The open tasks that may lead or be listed, the latest first."""
        tasks = self._open_with(self.facts.checkpoints.recent())
        last_activity = max([self.facts.checkpoints.last_saved_at(), *(task.last_active for task in tasks)])
        return [task for task in tasks if task.last_active >= last_activity - REACH_SECONDS]

    def everything(self, *, closed_too: bool = False) -> list[Task]:
        """All open tasks however old, the latest first."""
        return self._open_with(self.facts.checkpoints.every_task(closed_too=closed_too))

    def count_open(self) -> int:
        """How many tasks `everything` holds."""
        never_saved = sum(task.checkpoint is None for task in self._open_with_sessions())
        return self.facts.checkpoints.count_open() + never_saved

    def named(self, name: str) -> Task | None:
        """The task with this thread name or handle."""
        if checkpoint := self.facts.checkpoints.named(name):
            return self.of_checkpoint(checkpoint)
        for task in self.with_sessions:
            if thread_name(name) in (task.name, *map(handle_of, task.session_ids)):
                return task
        return None

    def of_checkpoint(self, checkpoint: Checkpoint) -> Task:
        """The newest state of the checkpoint's task, with the sessions that carry on from that."""
        newest = self.facts.checkpoints.newest_of(checkpoint)
        with_sessions = (each for each in self.with_sessions if each.checkpoint == newest)
        return next(with_sessions, None) or Task(newest, self.facts.checkpoints.time_of(newest))

    def of_session(self, session_id: str) -> Task | None:
        """The task that the unsaved part of a session on this machine belongs to."""
        for task in self.with_sessions:
            if any(each.session_id == session_id for each in task.here):
                return task
        return None

    def of_window(self, sessions: Sequence[str]) -> Task | None:
        """What the latest of a window's sessions that did any work was working on."""
        in_window = (each for each in self.facts.activities if each.session_id in sessions)
        named = {each.session_id: saved for each in in_window if (saved := self.ties.named_by(each))}
        saved_there = {saved.id for saved in named.values()}
        for session_id in sessions:
            if task := self.of_session(session_id):
                is_its_own = bool(task.checkpoint and task.checkpoint.id in saved_there)
                return task.as_seen_from(sessions, saved_there=is_its_own)
            checkpoint = _load(named.get(session_id), self.facts)
            if checkpoint := checkpoint or self.facts.checkpoints.last_saved_by(session_id):
                return self.of_checkpoint(checkpoint).as_seen_from(sessions, saved_there=True)
        return None

    def excerpts(self, task: Task) -> list[Excerpt]:
        """The words of the task's unsaved sessions on any machine, oldest first."""
        here = self.facts.excerpts(task.here)
        elsewhere = [each.model_copy(update={"transcript": ""}) for each in task.elsewhere]
        if not self.facts.quotes_output:
            elsewhere = [each.without_output() for each in elsewhere]
        return sorted([*here, *elsewhere], key=lambda each: each.last_active) if elsewhere else here

    def _open_with(self, checkpoints: list[Checkpoint]) -> list[Task]:
        every = (*map(self.of_checkpoint, checkpoints), *self._open_with_sessions())
        each_once = {(task.name, task.last_id): task for task in every}
        return sorted(each_once.values(), key=lambda task: task.last_active, reverse=True)

    def _open_with_sessions(self) -> list[Task]:
        """A task that has no checkpoint cannot be marked as done.

        It counts as over once later work exists and it has left nothing to come back to.
        """
        by_people = (task.last_active for task in self.with_sessions if not task.is_finished_script)
        latest = max([self.facts.checkpoints.last_saved_at(), *by_people])
        return [
            task
            for task in self.with_sessions
            if task.checkpoint or task.last_active >= latest or _has_loose_ends(task, self.facts)
        ]


def tasks_of(facts: Facts) -> Tasks:
    """Join this machine's sessions to each other and to checkpoints, and then add what parcels brought."""
    ties = Ties(facts.activities, facts.saves, facts.was_committed)
    unsaved = unsaved_parts(ties)
    by_id: dict[str, Task] = {}
    for task in (_task_of(saved, sessions, facts) for saved, sessions in join(unsaved, ties)):
        key = task.checkpoint.id if task.checkpoint else task.last_id
        here = (*by_id[key].here, *task.here) if key in by_id else task.here
        by_id[key] = task._replace(here=tuple(sorted(here, key=lambda each: each.began)))
    tasks = list(by_id.values())
    for sent, awaits_code in facts.sent_tasks:
        tasks = _with_sent(tasks, sent, facts, awaits_code=awaits_code)
    return Tasks(facts, ties, tasks, passing_question(unsaved, ties))


def _task_of(saved: Saved | None, sessions: list[Activity], facts: Facts) -> Task:
    checkpoint = _load(saved, facts)
    newest = facts.checkpoints.newest_of(checkpoint) if checkpoint else None
    saved_at = facts.checkpoints.time_of(newest) if newest else 0
    task = Task(newest, saved_at, tuple(sessions))
    # Sessions that are older than the task's newest save, or follow its end, are not its next step.
    if newest is None or newest.done or saved_at > max(each.last_active for each in sessions):
        return task.without_checkpoint()
    return task


def _load(saved: Saved | None, facts: Facts) -> Checkpoint | None:
    return facts.checkpoints.load(saved.id, saved.project_id) if saved else None


def _has_loose_ends(task: Task, facts: Facts) -> bool:
    if task.was_last_elsewhere:
        return True  # Its own machine stops sending it when it is over.
    if all(each.is_idle for each in task.here) and not task.elsewhere:
        return False  # "Continue" against a limit holds nothing to come back to.
    last_edits = {edit.path: edit.at for each in task.here for edit in each.unsaved_edits if edit.path}
    left = [name for name, at in last_edits.items() if not facts.was_committed(name, at, math.inf)]
    # What is left may be an ignored file, or one that was changed back.
    return len(left) == len(last_edits) or any(map(facts.is_uncommitted, left))


def _with_sent(tasks: list[Task], sent: SentTask, facts: Facts, *, awaits_code: bool) -> list[Task]:
    """A parcel's task becomes one with the same task here, or else stands alone unless it is settled."""
    theirs = _task_of_sent(sent, facts)
    if theirs is None:
        return tasks
    same = [task for task in tasks if _is_same_task(task, theirs, sent)]
    newest = facts.checkpoints.newest_on(theirs.branch)
    is_overtaken = (
        newest is not None
        and newest != theirs.checkpoint
        and facts.checkpoints.time_of(newest) > theirs.elsewhere[-1].ended
    )
    if not same and is_overtaken and not awaits_code:
        return tasks
    return [*(task for task in tasks if task not in same), _joined([*same, theirs])]


def _task_of_sent(sent: SentTask, facts: Facts) -> Task | None:
    """None if it is closed, or none of its sessions is still worth telling."""
    # A parcel may bring this machine's own sessions back. Their transcripts already tell of them.
    elsewhere = tuple(
        each
        for each in sent.sessions
        if each.machine != facts.workspace.machine
        and each.ended > max(facts.dismissed_at(each.session_id), facts.now - REACH_SECONDS)
    )
    sent_with = facts.checkpoints.load(sent.checkpoint_id) if sent.checkpoint_id else None
    newest = facts.checkpoints.newest_of(sent_with) if sent_with else None
    task = Task(newest, facts.checkpoints.time_of(newest) if newest else 0, elsewhere=elsewhere)
    if not elsewhere or task.is_closed:
        return None
    # The sender found the sessions unsaved as of `sent_with`, so only another checkpoint can cover them.
    was_saved_since = newest != sent_with and task.saved_at > elsewhere[-1].ended
    return None if was_saved_since else task


def _is_same_task(task: Task, theirs: Task, sent: SentTask) -> bool:
    if task.checkpoint:
        return task.checkpoint == theirs.checkpoint
    if any(each.session_id in task.session_ids for each in sent.sessions):
        return True
    return any(_takes_up(activity, excerpt) for activity in task.here for excerpt in theirs.elsewhere)


def _takes_up(activity: Activity, excerpt: Excerpt) -> bool:
    """Whether a session here said "continue" to it, opened it by name, or went on editing its files."""
    continued = activity.briefed_on == ELSEWHERE + excerpt.session_id and activity.opens_briefly
    opened = any(thread_name(each.name) == handle_of(excerpt.session_id) for each in activity.openings)
    was_told = (activity.briefed_on or "").startswith(ELSEWHERE) or activity.began > excerpt.ended
    edited_on = was_told and any(edit.path in excerpt.files for edit in activity.unsaved_edits)
    return continued or opened or edited_on


def _joined(tasks: Sequence[Task]) -> Task:
    """Of two versions of one session, the later holds."""
    versions = sorted((each for task in tasks for each in task.elsewhere), key=lambda each: each.ended)
    elsewhere = sorted({each.session_id: each for each in versions}.values(), key=lambda each: each.ended)
    here = sorted((each for task in tasks for each in task.here), key=lambda each: each.began)
    base = next((task for task in tasks if task.checkpoint), tasks[0])
    return base._replace(here=tuple(here), elsewhere=tuple(elsewhere))
