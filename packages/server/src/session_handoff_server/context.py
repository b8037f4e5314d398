"""The context of one call: who calls, from where, and in which project. It also collects the warnings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from session_handoff_briefing.activity import is_same_area
from session_handoff_briefing.text import one_line
from session_handoff_gitsync.changes import start_looking
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.roots import created_at
from session_handoff_schema import Checkpoint, SyncStatus, Workspace, checkpoint_id_tags
from session_handoff_store.checkpoints import Entry, Store, is_valid_file
from session_handoff_store.config import Config
from session_handoff_store.errors import NoProjectError
from session_handoff_store.identity import Clone, keep_machine_digest, keep_stays, stays_in, was_there
from session_handoff_store.projects import Place, conflicted_copies, last_saves, project_of_key
from session_handoff_store.redaction import redact
from session_handoff_store.state import WORKTREES, UsedWorktree
from session_handoff_store.threads import SavedTask, saved_tasks_of

from .caller import Caller
from .folders import folder_of_call, is_ignored, is_project_folder, subfolder_of, worktree_of

if TYPE_CHECKING:
    from session_handoff_gitsync.data import DataFolder


class Project(NamedTuple):
    """The project that a call means."""

    id: str
    last_save: Entry | None
    """This repository's newest checkpoint, in any project. In a monorepo, this folder's comes first."""
    saved_to: list[str]
    """The ids of all the projects that this repository has saved to."""


@dataclass
class Context:
    """Made by `open_context`. What it reads from the store is remembered until `reread_store`."""

    config: Config
    caller: Caller
    store: Store
    key: str | None = None
    place: Place | None = None
    """None in the home folder and at the root, which are no projects."""
    checkout: Checkout | None = None
    git_problem: str | None = None
    """Why a repository that is there could not be read."""
    subfolder: str | None = None
    workspace: Workspace = field(default_factory=Workspace)
    sync_status: SyncStatus = "not_requested"
    """How the call's pull went."""
    _warnings: list[str] = field(default_factory=list)
    _project: Project | None = None
    _saved_tasks: dict[str, list[SavedTask]] = field(default_factory=dict)
    _data_folder: "DataFolder | None" = None

    @property
    def is_ignored(self) -> bool:
        """Whether the call's folder lies under one of `ignore_folders`."""
        if self.place is None:
            return False
        return is_ignored(self.place.root / (self.subfolder or ""), self.config.ignore_folders)

    def require_project(self) -> None:
        """Raise NoProjectError when there is neither a key nor a project folder."""
        if not (self.key or self.place):
            raise NoProjectError(
                "The home folder and / are not projects. Pass `project_path` (the project's folder) or "
                "`project_key` (a name for it); on the command line, --project-path or --project-key."
            )

    def project(self) -> Project:
        """The key's project, else the one last saved to, else a new one. Raises NoProjectError."""
        self.require_project()
        self._project = self._project or _find_project(self)
        return self._project

    def is_project_of_folder(self) -> bool:
        """Not if the key names a project that this folder has never saved to, nor would by itself."""
        if not (self.key and self.place):
            return True
        return self.project().id in (self.place.new_project_id(), *self.project().saved_to)

    def switch_project(self, project_id: str) -> None:
        self._project = self.project()._replace(id=project_id)

    def saved_tasks(self, project_id: str) -> list[SavedTask]:
        """The project's tasks that have a checkpoint, the newest first."""
        if project_id not in self._saved_tasks:
            self._saved_tasks[project_id] = saved_tasks_of(self.store, project_id)
        return self._saved_tasks[project_id]

    def saved_tasks_of_repository(self, project_ids: Iterable[str]) -> list[SavedTask]:
        """Those in any of the projects that were saved from this repository."""
        tag = checkpoint_id_tags(self.workspace).repository
        return [task for each in project_ids for task in self.saved_tasks(each) if tag in task.entry.id]

    def find(self, checkpoint_id: str) -> Checkpoint:
        """A checkpoint by the start or end of its id: the project's own first.

        With a key, the search then widens only to this repository's other projects. Without one, to all.
        """
        scopes: list[Iterable[Entry]] = []
        if self.key or self.place:
            scopes.append(self.store.entries(self.project().id))
        if not self.key:
            scopes.append(self.store.entries())
        elif self.place:
            scopes.append(self.store.entries(tag=checkpoint_id_tags(self.workspace).repository))
        return self.store.find(checkpoint_id, *scopes)

    def reread_store(self) -> None:
        """Read the store afresh from here on, as after a pull."""
        self.warn(*self.store.warnings)
        self.store, self._project, self._saved_tasks = Store(self.store.root), None, {}

    def data_folder(self) -> "DataFolder":
        """Git for the data folder. There is one for the whole call, so its repository is opened once."""
        if self._data_folder is None:
            self._data_folder = data_folder(self.config)
            self._data_folder.warnings = self._warnings
        return self._data_folder

    def for_worktree(self, checkout: Checkout) -> "Context":
        """A fresh context for the whole of this worktree, with a checkout that was read again.

        Its warnings are its own, and are not reported.
        """
        position = {"branch": checkout.branch, "commit": checkout.commit}
        return replace(
            self,
            store=Store(self.store.root),
            checkout=checkout,
            subfolder=None,
            workspace=self.workspace.model_copy(update=position),
            _warnings=[],
            _project=None,
            _saved_tasks={},
        )

    def clone(self) -> Clone | None:
        """What tells this repository from another that once stood in its folder. None if that is unknown."""
        return _clone(self, self.place) if self.place and not self.git_problem else None

    def was_in(self, root: Path, now: float) -> Callable[[float], bool]:
        """A test of whether this repository, and no other, stood in the folder at a given time."""
        if (clone := self.clone()) is None:
            return lambda at: True
        return partial(was_there, clone, stays_in(root, clone, self.workspace.commit, now))

    def keep_identity(self, now: float) -> None:
        """Note the machine's digest and the folder's repository, for when either seems to have changed.

        The worktree and its main one are noted too, so that they can be found from another folder.
        """
        keep_machine_digest()
        for root in (
            {self.place.root, worktree_of(self.place.main_root) or self.place.root} if self.place else ()
        ):
            WORKTREES.write(str(root), UsedWorktree(now, str(root), self.workspace.repository))
        if self.place and (clone := self.clone()):
            keep_stays(self.place.root, stays_in(self.place.root, clone, self.workspace.commit, now))

    def warn(self, *warnings: str) -> None:
        """Collect warnings for the call's result."""
        self._warnings += warnings

    def warnings(self) -> list[str]:
        """Everything that this call has to report."""
        return presentable(self._warnings + self.store.warnings)


def open_context(
    config: Config,
    caller: Caller,
    key: str | None = None,
    path: str | None = None,
    *,
    will_compare: bool = False,
    git_seconds: float | None = None,
) -> Context:
    """Find the folder and open its repository. It reads no checkpoint, and uses no network.

    `will_compare` says that the call will need the uncommitted files, so Git can start on them.
    `git_seconds` gives Git more time, for a call that nobody waits for.

    Raises:
        HandoffError: `path` is not a folder.
    """
    context = Context(config, caller, Store(config.data_repo_path), key)
    folder = folder_of_call(path, caller.folder)
    if not is_project_folder(folder):
        return context
    root = worktree_of(folder)
    checkout = context.checkout = _open_checkout(context, root, git_seconds) if root else None
    if checkout and will_compare:
        start_looking(checkout)
    root = root or folder
    place = Place(root, checkout.main_root, checkout.remote) if checkout else Place(root, root)
    position = {"branch": checkout.branch, "commit": checkout.commit} if checkout else {}
    context.place, context.subfolder = place, subfolder_of(folder, root)
    context.workspace = place.workspace().model_copy(update=position)
    return context


def open_project(config: Config, caller: Caller, key: str | None, path: str | None) -> Context:
    """As `open_context`, but another project is seen from outside, apart from this folder's tasks."""
    context = open_context(config, caller, key, path)
    if context.is_project_of_folder():
        return context
    is_first_key = not (context.project().saved_to or context.saved_tasks(context.project().id))
    return context if is_first_key else open_context(config, caller, key, str(Path.home()))


def data_folder(config: Config) -> "DataFolder":
    """Git for the data folder, as the configuration sets it. A handle for one call."""
    from session_handoff_gitsync.data import DataFolder  # Without sync, a start need not load it.

    return DataFolder(
        folder=config.data_repo_path,
        enabled=config.git_enabled,
        allow_parent=config.allow_parent_repo,
        timeout=config.git_timeout_seconds,
        is_valid=is_valid_file,
    )


def presentable(warnings: Iterable[str]) -> list[str]:
    """Each warning once. They quote Git and file names, so they are cleaned like any other outside text."""
    return [redact(one_line(warning)).text for warning in dict.fromkeys(warnings)]


def _open_checkout(context: Context, root: Path, seconds: float | None) -> Checkout | None:
    try:
        return Checkout(root, seconds=seconds)
    except (GitError, OSError) as error:
        context.git_problem = one_line(str(error), 200)
        context.warn(f"Went on without the branch and commit of {root}: {context.git_problem}.")
        return None


def _find_project(context: Context) -> Project:
    store, place = context.store, context.place
    saves = last_saves(store, place, _clone(context, place)) if place else []
    saved_to = [entry.project_id for entry in saves]
    _warn_of_copies(context, saved_to)
    tasks = context.saved_tasks_of_repository(saved_to) if context.subfolder else []
    in_area = [task.entry for task in tasks if is_same_area(task.folder, context.subfolder)]
    last_save = max(in_area or saves, default=None)
    if context.key or place is None:
        project_id = project_of_key(store, context.key or "")
    else:
        project_id = last_save.project_id if last_save else _new_project_id(context, place)
    return Project(project_id, last_save, saved_to)


def _new_project_id(context: Context, place: Place) -> str:
    """Without a remote the id comes from the folder, in which another repository may have stood."""
    project_id, here = place.new_project_id(), context.workspace
    is_taken = any(context.store.entries(project_id, tag=checkpoint_id_tags(here).repository))
    return place.new_project_id(apart=here.commit or "new") if is_taken else project_id


def _warn_of_copies(context: Context, project_ids: list[str]) -> None:
    for copy, project_id in conflicted_copies(context.store).items() if project_ids else ():
        if project_id in project_ids:
            context.warn(
                f"{context.store.root / 'projects' / copy} is a copy of the project `{project_id}`, as a "
                "file sync tool leaves one. Move its checkpoints into that project, and delete it."
            )


def _clone(context: Context, place: Place) -> Clone:
    def has_commit(commit: str) -> bool:
        # When Git cannot say, the answer is yes: the same folder is the best evidence that there is.
        if context.checkout is None:
            return context.git_problem is not None
        try:
            return commit == context.checkout.commit or context.checkout.has_commit(commit)
        except GitError:
            return True

    return place.clone(cache(has_commit), created_at(place.main_root))
