"""The tasks of all the repository's worktrees. They are listed and opened by name, but only this one's lead.

Every worktree sees the same checkpoints, so what another one adds is its unsaved sessions.
"""

from collections.abc import Iterable

from .task import Task
from .tasks import Tasks, tasks_of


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
    return latest_of_each([*tasks.everything(closed_too=closed_too), *unsaved_elsewhere(tasks)])


def named_anywhere(tasks: Tasks, name: str) -> list[Task]:
    """The task with this thread name or handle, as each worktree sees it. The latest work is first."""
    others = (tasks_of(facts).named(name) for facts in tasks.facts.other_worktrees().values())
    return _latest_first(filter(None, [tasks.named(name), *others]))


def latest_of_each(tasks: Iterable[Task]) -> list[Task]:
    """A thread may have gone on in several worktrees. It is listed once, with its latest work."""
    each_once: dict[str, Task] = {}
    for task in _latest_first(tasks):
        each_once.setdefault(task.id, task)
    return list(each_once.values())


def _latest_first(tasks: Iterable[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: (task.last_active, bool(task.sessions)), reverse=True)
