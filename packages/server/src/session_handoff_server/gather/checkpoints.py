"""The checkpoints that a call can see, loaded as the rules ask for them. If there are none, where to look."""

from itertools import islice

from session_handoff_briefing.activity import handle_of, is_same_area, plain_objective
from session_handoff_briefing.text import one_line
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import Checkpoint, branch_tag, checkpoint_id_tags, thread_name, worktree_tag
from session_handoff_store.checkpoints import Entry
from session_handoff_store.identity import worktree_digest
from session_handoff_store.threads import SavedTask, key_of, newest_state

from ..context import Context
from ..folders import is_project_folder
from .saves import believable_time

_NEWEST_TASKS = 12
_RECENT_SAVES = 100
_PROJECTS_TRIED = 30


class StoredCheckpoints:
    """The briefing's `Checkpoints`, which says what each method gives."""

    def __init__(self, context: Context, tasks: list[SavedTask], now: float) -> None:
        self._context, self._store, self._now = context, context.store, now
        self._tasks = tasks
        self._by_key = _by_key(tasks)
        self._newest_by_entry: dict[Entry, Checkpoint | None] = {}

    def recent(self) -> list[Checkpoint]:
        still_open, tag = self._open(), branch_tag(self._context.workspace.branch)
        on_branch = [task for task in still_open if tag in task.tips[0]]
        in_area = [task for task in on_branch if is_same_area(task.folder, self._context.subfolder)]
        return self._newest_of_each([*still_open[:_NEWEST_TASKS], *on_branch[:1], *in_area[:1]])

    def every_task(self, *, closed_too: bool) -> list[Checkpoint]:
        return self._newest_of_each(self._tasks if closed_too else self._open())

    def count_open(self) -> int:
        return len(self._open())

    def named(self, name: str) -> Checkpoint | None:
        wanted = thread_name(name)
        fitting = [task for task in self._tasks if wanted in _names_of(task)]
        fitting.sort(key=lambda task: task.project_id != self._context.project().id)
        return self._newest(fitting[0]) if fitting else None

    def newest_of(self, checkpoint: Checkpoint) -> Checkpoint:
        """Without a name, a newer checkpoint is of the same task only if its objective is the same."""
        key = key_of(checkpoint.id, checkpoint.thread, checkpoint.folder)
        project = self._context.project()
        is_ours = checkpoint.project_id in (project.id, *project.saved_to)
        tasks = self._by_key if is_ours else _by_key(self._context.saved_tasks(checkpoint.project_id))
        task = tasks.get((checkpoint.project_id, key))
        newest = self._newest(task) if task else None
        if newest is None:
            return checkpoint
        has_same_objective = plain_objective(newest.objective) == plain_objective(checkpoint.objective)
        return newest if checkpoint.thread or has_same_objective else checkpoint

    def last_saved_at(self) -> float:
        newest = self._newest(self._tasks[0]) if self._tasks else None
        return self.time_of(newest) if newest else 0

    def last_saved_by(self, session_id: str) -> Checkpoint | None:
        entry = last_save_of_session(self._context, session_id)
        return self._store.load(entry) if entry else None

    def load(self, checkpoint_id: str, project_id: str | None = None) -> Checkpoint | None:
        entry = Entry(checkpoint_id, project_id) if project_id else self._store.entry(checkpoint_id)
        return self._store.load(entry) if entry else None

    def time_of(self, checkpoint: Checkpoint) -> float:
        entry = Entry(checkpoint.id, checkpoint.project_id)
        return believable_time(self._store, entry, checkpoint.created_at.timestamp(), self._now)

    def _open(self) -> list[SavedTask]:
        return [task for task in self._tasks if not task.is_done]

    def _newest_of_each(self, tasks: list[SavedTask]) -> list[Checkpoint]:
        return list(filter(None, map(self._newest, tasks)))

    def _newest(self, task: SavedTask) -> Checkpoint | None:
        if task.entry not in self._newest_by_entry:
            self._newest_by_entry[task.entry] = newest_state(self._store, task)
        return self._newest_by_entry[task.entry]


def read_checkpoints(context: Context, now: float) -> StoredCheckpoints:
    """Raises NoProjectError."""
    project = context.project()
    # A repository may have saved to other projects too, and those tasks stay in sight.
    others = context.saved_tasks_of_repository(each for each in project.saved_to if each != project.id)
    tasks = sorted([*context.saved_tasks(project.id), *others], key=lambda task: task.tips[0], reverse=True)
    return StoredCheckpoints(context, tasks, now)


def last_save_of_session(context: Context, session_id: str) -> Entry | None:
    """For a client that tells the server its session's id."""
    entries = context.store.entries(tag=checkpoint_id_tags(context.workspace).repository)
    for entry in islice(entries, _RECENT_SAVES):
        heading = context.store.heading(entry, ("session_id",))
        if heading and heading.session_id == session_id:
            return entry
    return None


def _by_key(tasks: list[SavedTask]) -> dict[tuple[str, object], SavedTask]:
    return {(each.project_id, key_of(each.tips[0], each.thread, each.folder)): each for each in tasks}


def _names_of(task: SavedTask) -> tuple[str | None, ...]:
    return task.thread, handle_of(task.entry.id), task.entry.id.lower()


def pointer_to_nearby_project(context: Context) -> str | None:
    """For a folder that has no checkpoint: a project that it may belong to.

    It only points. Two projects that began from one template share commits, and are still two.
    """
    if context.key or context.place is None or context.saved_tasks(context.project().id):
        return None
    if project_id := _project_of_enclosing_folder(context):
        name = one_line(project_id, 64)
        return f"The enclosing folder has the project `{name}`. To open that, pass it as `project_key`."
    if project_id := _project_with_our_history(context):
        return (
            f"The project `{one_line(project_id, 64)}` was saved on a commit that this repository holds. "
            "If it is this one under another name, pass it as `project_key`; one such save ties the two."
        )
    return None


def _project_of_enclosing_folder(context: Context) -> str | None:
    """As for a subfolder outside Git, or a submodule."""
    for folder in filter(is_project_folder, context.place.root.parents if context.place else ()):
        if entry := next(context.store.entries(tag=worktree_tag(worktree_digest(folder))), None):
            return entry.project_id
    return None


def _project_with_our_history(context: Context) -> str | None:
    """As after a rename of the folder, or with another name for the remote's host."""
    if context.checkout is None or context.checkout.commit is None:
        return None
    newest = filter(None, (next(context.store.entries(each), None) for each in context.store.project_ids()))
    saves = filter(None, map(context.store.load, sorted(newest, reverse=True)[:_PROJECTS_TRIED]))
    projects = {
        each.workspace.commit: each.project_id for each in reversed(list(saves)) if each.workspace.commit
    }
    if not projects:
        return None
    try:
        held = context.checkout.git(
            "rev-list", "--no-walk", "--ignore-missing", *projects, "--"
        ).stdout.split()
    except GitError:
        return None
    return projects.get(held[0]) if held else None
