"""What the tasks are: each thread's newest checkpoint, with the unsaved sessions that belong to it.

Every worktree sees the same checkpoints, so what another one adds is its unsaved sessions. Its tasks are
listed and opened by name, but only this one's lead.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from session_handoff_schema import Checkpoint, thread_name

from .activity import Activity, handle_of
from .facts import REACH_SECONDS, Facts, Fate
from .relation import relate
from .task import Task
from .text import names

T = TypeVar("T")


@dataclass(frozen=True)
class Tasks:
    """A project may have hundreds of threads, so those without sessions are loaded only when needed."""

    facts: Facts
    sessions: list[Activity]
    """Every session, saved or not, with the task that it belongs to."""
    with_sessions: list[Task]
    """Each task that has unsaved sessions, whether or not it is over."""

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
        never_saved = sum(task.checkpoint is None for task in self.open_with_sessions)
        return self.facts.checkpoints.count_open() + never_saved

    def named(self, name: str) -> Task | None:
        """The task with this thread name or handle."""
        if checkpoint := self.facts.checkpoints.named(name):
            return self.of_checkpoint(checkpoint)
        for task in self.with_sessions:
            if thread_name(name) in (task.name, *(handle_of(each.session_id) for each in task.sessions)):
                return task
        return None

    def of_checkpoint(self, checkpoint: Checkpoint) -> Task:
        """The newest state of the checkpoint's task, with its unsaved sessions."""
        newest = self.facts.checkpoints.newest_of(checkpoint)
        with_sessions = (each for each in self.with_sessions if each.id == newest.id)
        return next(with_sessions, None) or Task(newest, self.facts.checkpoints.time_of(newest))

    def of_session(self, session_id: str) -> Task | None:
        """The task that the session belongs to, even if that is closed."""
        for task in self.with_sessions:
            if any(each.session_id == session_id for each in task.sessions):
                return task
        session = next((each for each in self.sessions if each.session_id == session_id), None)
        if saved := self._with_id(session.task) if session else None:
            return saved
        # Without transcripts, only a checkpoint can name its session.
        checkpoint = self.facts.checkpoints.last_saved_by(session_id)
        return self.of_checkpoint(checkpoint) if checkpoint else None

    def before(self, task: Task) -> Iterator[Task]:
        """The task that this one comes after, the one that that comes after, and so on. None is closed."""
        seen = {task.id}
        while task.checkpoint is None and (earlier := self._with_id(task.sessions[0].after)):
            if earlier.id in seen or earlier.is_closed:
                return
            seen.add(earlier.id)
            yield (task := earlier)

    def question(self) -> Activity | None:
        """The very latest session, if it was only a passing question."""
        asked = (each for each in self.sessions if each.was_asked or each.is_work)
        latest = max(asked, key=lambda each: each.last_active, default=None)
        if latest is None or latest.is_work or latest.worded_at <= latest.since:
            return None
        return None if any(saved.at > latest.last_active for saved in self.facts.saves) else latest

    def _with_id(self, identifier: str) -> Task | None:
        """From an activity's `task` or `after`."""
        if checkpoint := _checkpoint(identifier, self.facts):
            return self.of_checkpoint(checkpoint)
        return self._by_id.get(identifier)

    @cached_property
    def _by_id(self) -> dict[str, Task]:
        return {each.sessions[0].task: each for each in self.with_sessions}

    def _open_with(self, checkpoints: list[Checkpoint]) -> list[Task]:
        every = (*map(self.of_checkpoint, checkpoints), *self.open_with_sessions)
        each_once = {task.id: task for task in every}
        return sorted(each_once.values(), key=lambda task: task.last_active, reverse=True)

    @cached_property
    def open_with_sessions(self) -> list[Task]:
        """A task that has no checkpoint cannot be marked as done.

        It counts as over once later work exists and it has left nothing to come back to.
        """
        by_people = (task.last_active for task in self.with_sessions if not task.yields_to_people)
        latest = max([self.facts.checkpoints.last_saved_at(), *by_people])
        return [
            task
            for task in self.with_sessions
            if task.checkpoint or task.last_active >= latest or not is_committed(task, self.facts)
        ]


def tasks_of(facts: Facts) -> Tasks:
    """Relate the sessions to each other and to the checkpoints."""
    sessions = relate(facts.activities, facts.saves, facts.was_committed)
    by_task: dict[str, list[Activity]] = {}
    for session in sorted(sessions, key=lambda each: each.began):
        if session.is_work:
            by_task.setdefault(session.task, []).append(session)
    tasks = [_task_of(unsaved, facts) for unsaved in by_task.values()]
    # "Continue" against a limit, with nothing to continue, is no task.
    real = [task for task in tasks if task.checkpoint or not all(each.is_idle for each in task.sessions)]
    return Tasks(facts, sessions, real)


def unsaved_elsewhere(tasks: Tasks) -> list[Task]:
    """The open tasks that have unsaved sessions in another worktree."""
    # A session may have worked in several worktrees, and is told once.
    seen, found = {each.session_id for each in tasks.sessions}, []
    for facts in tasks.facts.other_worktrees().values():
        for task in tasks_of(facts).open_with_sessions:
            if unseen := {each.session_id for each in task.sessions} - seen:
                found.append(task)
                seen |= unseen
    return found


def of_all_worktrees(tasks: Tasks, *, closed_too: bool = False) -> list[Task]:
    """All open tasks, the latest first."""
    return latest_of_each(
        [*tasks.everything(closed_too=closed_too), *unsaved_elsewhere(tasks)], task_of=lambda task: task
    )


def named_anywhere(tasks: Tasks, name: str) -> list[Task]:
    """The task with this thread name or handle, as each worktree sees it. The latest work is first."""
    others = (tasks_of(facts).named(name) for facts in tasks.facts.other_worktrees().values())
    return sorted(filter(None, [tasks.named(name), *others]), key=_recency, reverse=True)


def latest_of_each(found: Iterable[T], *, task_of: Callable[[T], Task]) -> list[T]:
    """A thread may have gone on in several worktrees. It is listed once, with its latest work."""
    each_once: dict[str, T] = {}
    for each in sorted(found, key=lambda each: _recency(task_of(each)), reverse=True):
        each_once.setdefault(task_of(each).id, each)
    return list(each_once.values())


def open_now(tasks: Iterable[Task]) -> str:
    """For an error on a name."""
    listed = names([f"`{task.name}`" for task in tasks])
    return f"Open now: {listed}." if listed else "No work is open here."


def state_of(task: Task, facts: Facts) -> Fate:
    """What became of the task's branch. A draft that is still uncommitted here keeps the task open."""
    fate = facts.repository.fate(task)
    return "open" if fate == "open" or has_uncommitted_files(task, facts) else fate


def has_uncommitted_files(task: Task, facts: Facts) -> bool:
    """Whether a file that the task edited has been uncommitted in this worktree ever since."""
    return any(map(facts.of_worktree(task.worktree).is_uncommitted, _never_committed(task, facts)))


def is_committed(task: Task, facts: Facts) -> bool:
    """Whether the task edited files, and those have all been committed since."""
    if any(each.awaits_code for each in task.sessions):
        return False
    # A file that was never committed may be an ignored one, or one that was changed back.
    has_commits = len(_never_committed(task, facts)) < len(task.last_edits())
    return has_commits and not has_uncommitted_files(task, facts)


def _never_committed(task: Task, facts: Facts) -> list[str]:
    was_committed = facts.of_worktree(task.worktree).was_committed
    return [name for name, at in task.last_edits().items() if not was_committed(name, at, math.inf)]


def _task_of(unsaved: Sequence[Activity], facts: Facts) -> Task:
    checkpoint = _checkpoint(unsaved[0].task, facts)
    newest = facts.checkpoints.newest_of(checkpoint) if checkpoint else None
    if newest is None or newest.done:
        return Task(None, 0, tuple(unsaved))
    return Task(newest, facts.checkpoints.time_of(newest), tuple(unsaved))


def _checkpoint(identifier: str, facts: Facts) -> Checkpoint | None:
    saved = next((each for each in facts.saves if each.id == identifier), None)
    return facts.checkpoints.load(saved.id, saved.project_id) if saved else None


def _recency(task: Task) -> tuple[float, bool]:
    return task.last_active, bool(task.sessions)
