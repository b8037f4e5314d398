"""One call: the folder, repository and project that it is about, and the warnings that it collects."""

import time
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from session_handoff_gitsync.changes import start_looking
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.roots import created_at
from session_handoff_schema import Checkpoint, Workspace, checkpoint_id_tags
from session_handoff_store.catalogue import SavedTask, saved_tasks_of
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.choice import choose
from session_handoff_store.config import Config
from session_handoff_store.errors import NoProjectError
from session_handoff_store.identity import Clone, Stay, keep_machine_digest, keep_stays, stays_in, was_there
from session_handoff_store.projects import Place, conflicted_copies, last_saves, project_of_key

from ._folders import folder_of_call, is_project_folder, subfolder_of, worktree_of
from ._threads.lead import is_same_area
from ._warnings import presentable
from .caller import Caller
from .text import one_line

_RECENT_SAVES = 100


class Call:
    """The store is first read when something asks for it, so a pull can come before."""

    def __init__(
        self,
        config: Config,
        caller: Caller,
        key: str | None = None,
        path: str | None = None,
        *,
        will_compare: bool = False,
    ) -> None:
        """`will_compare` says that the call will need the uncommitted files, so Git can start on them."""
        self.config = config
        self.caller = caller
        self.key = key
        self.store = Store(config.data_repo_path)
        self._warnings: list[str] = []
        self.checkout: Checkout | None = None
        self.git_problem: str | None = None
        """Why a repository that is there could not be read."""
        folder = folder_of_call(path, caller.folder)
        self.place = self._locate(folder)
        if will_compare and self.checkout:
            start_looking(self.checkout)
        self.subfolder = subfolder_of(folder, self.place.root) if folder and self.place else None
        self._heads: dict[str, list[SavedTask]] = {}
        self.workspace = self.place.workspace() if self.place else Workspace()
        if self.checkout:
            position = {"branch": self.checkout.branch, "commit": self.checkout.commit}
            self.workspace = self.workspace.model_copy(update=position)
        self.tags = checkpoint_id_tags(self.workspace)

    def require_project(self) -> None:
        """Raise NoProjectError when there is neither a key nor a project folder."""
        if not (self.key or self.place):
            raise NoProjectError(
                "The home folder and / are not projects. Pass `project_path` (the project's folder) or "
                "`project_key` (a name for it); on the command line, --project-path or --project-key."
            )

    @cached_property
    def project_id(self) -> str:
        """The key's project, else the one last saved to, else a new one. Raises NoProjectError."""
        self.require_project()
        if self.key or self.place is None:
            return project_of_key(self.store, self.key or "")
        if self.last_save:
            return self.last_save.project_id
        project_id = self.place.new_project_id()
        # Without a remote the id comes from the folder, in which another repository may have stood.
        is_taken = any(self.store.entries(project_id, tag=self.tags.repository))
        return self.place.new_project_id(apart=self.workspace.commit or "new") if is_taken else project_id

    @cached_property
    def last_save(self) -> Entry | None:
        """This repository's newest checkpoint, in any project. In a monorepo, this folder's comes first."""
        heads = self.heads_of_repository if self.subfolder else []
        in_area = [head.entry for head in heads if is_same_area(head.folder, self.subfolder)]
        return max(in_area or self._last_saves, default=None)

    @property
    def projects(self) -> list[str]:
        """Those that this repository has saved to."""
        return [entry.project_id for entry in self._last_saves]

    @cached_property
    def _stays(self) -> list[Stay]:
        """Empty when the folder's repository could not be read."""
        if self.place is None or self.git_problem:
            return []
        return stays_in(self.place.root, self._clone(self.place), self.workspace.commit, time.time())

    def was_here(self, at: float) -> bool:
        return self.place is None or was_there(self._clone(self.place), self._stays, at)

    def keep_identity(self) -> None:
        """Note the machine's digest and the folder's repository, for when either seems to have changed."""
        keep_machine_digest()
        if self.place and self._stays:
            keep_stays(self.place.root, self._stays)

    def heads(self, project_id: str) -> list[SavedTask]:
        """The newest checkpoint of each piece of work in a project."""
        if project_id not in self._heads:
            self._heads[project_id] = saved_tasks_of(self.store, project_id)
        return self._heads[project_id]

    @cached_property
    def heads_of_repository(self) -> list[SavedTask]:
        """Those that were saved from this repository, to any project."""
        tag = self.tags.repository
        return [head for each in self.projects for head in self.heads(each) if tag in head.entry.id]

    def last_save_of_session(self, session_id: str) -> Entry | None:
        """For a client that tells the server its session's id."""
        for entry in islice(self.store.entries(tag=self.tags.repository), _RECENT_SAVES):
            heading = self.store.heading(entry, ("session_id",))
            if heading and heading.session_id == session_id:
                return entry
        return None

    def latest(self) -> Checkpoint | None:
        """The checkpoint that a resume takes by default."""
        return choose(self.store, self.project_id, self.workspace, self._has_ended)

    def find(self, checkpoint_id: str) -> Checkpoint:
        """A checkpoint by the start or end of its id: the project's own first.

        With a key, the search then widens only to this repository's other projects. Without one, to all.
        """
        scopes: list[Iterable[Entry]] = []
        if self.key or self.place:
            scopes.append(self.store.entries(self.project_id))
        if not self.key:
            scopes.append(self.store.entries())
        elif self.place:
            scopes.append(self.store.entries(tag=self.tags.repository))
        return self.store.find(checkpoint_id, *scopes)

    def warn(self, *warnings: str) -> None:
        """Collect warnings for the call's result."""
        self._warnings += warnings

    def warnings(self) -> list[str]:
        """Everything that this call has to report."""
        return presentable(self._warnings + self.store.warnings)

    @cached_property
    def _last_saves(self) -> list[Entry]:
        if self.place is None:
            return []
        saves = last_saves(self.store, self.place, self._clone(self.place))
        for copy, project_id in conflicted_copies(self.store).items():
            if any(entry.project_id == project_id for entry in saves):
                self.warn(
                    f"{self.store.root / 'projects' / copy} is a copy of the project `{project_id}`, as a "
                    "file sync tool leaves one. Move its checkpoints into that project, and delete it."
                )
        return saves

    def _clone(self, place: Place) -> Clone:
        return place.clone(cache(self._has_commit), created_at(place.main_root))

    def _locate(self, folder: Path | None) -> Place | None:
        if not is_project_folder(folder):
            return None
        root = worktree_of(folder)
        if root is None:
            return Place(folder, folder)
        try:
            self.checkout = Checkout(root)
        except (GitError, OSError) as error:
            self.git_problem = one_line(str(error), 200)
            self.warn(f"Went on without the branch and commit of {root}: {self.git_problem}.")
            return Place(root, root)
        return Place(root, self.checkout.main_root, self.checkout.remote)

    def _has_commit(self, commit: str) -> bool:
        # When Git cannot say, the answer is yes: the same folder is the best evidence that there is.
        if self.checkout is None:
            return self.git_problem is not None
        try:
            return commit == self.checkout.commit or self.checkout.has_commit(commit)
        except GitError:
            return True

    def _has_ended(self, saved: Workspace) -> bool:
        try:
            return self.checkout is not None and self.checkout.has_ended(saved)
        except GitError:
            return False
