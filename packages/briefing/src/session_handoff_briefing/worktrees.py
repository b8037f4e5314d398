"""The tasks of all the repository's worktrees. They are listed and opened by name, but only this one's lead.

Every worktree sees the same checkpoints, so what another one adds is its unsaved sessions.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from .task import Task
from .tasks import Tasks, tasks_of
from .text import names

T = TypeVar("T")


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
    return f"Open now: {listed}." if listed else "No work is open."


def _recency(task: Task) -> tuple[float, bool]:
    return task.last_active, bool(task.sessions)
