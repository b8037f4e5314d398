"""The one resolver: which folder, repository and project a call is about."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeGuard

from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.roots import find_root
from session_handoff_schema import Checkpoint, Workspace, checkpoint_id_tags
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.choice import choose
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError, NoProjectError
from session_handoff_store.projects import Place, last_save, project_id_for_key
from session_handoff_store.redaction import redact

from .caller import Caller
from .text import one_line


class Context:
    """One call's surroundings. The store is first read when something asks, so a pull can come before."""

    def __init__(self, config: Config, caller: Caller, key: str | None, path: str | None) -> None:
        self.config = config
        self.caller = caller
        self.key = key
        self.store = Store(config.data_repo_path)
        self.warnings: list[str] = []
        self.checkout: Checkout | None = None
        self.git_problem: str | None = None
        """Why a repository that is there could not be read."""
        self.place = self._locate(_folder(path, caller.folder))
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
        if self.place and not self.key:
            return self.last_save.project_id if self.last_save else self.place.new_project_id()
        return project_id_for_key(self.key or "")

    @cached_property
    def last_save(self) -> Entry | None:
        """This repository's newest checkpoint, in any project."""
        return last_save(self.store, self.place, self._has_commit) if self.place else None

    def latest(self) -> Checkpoint | None:
        """The checkpoint that a resume takes by default."""
        return choose(self.store, self.project_id, self.workspace, self._has_ended)

    def find(self, checkpoint_id: str) -> Checkpoint:
        """A checkpoint by the start or end of its id: the project's own first, then one it may point to."""
        scopes: list[Iterable[Entry]] = []
        if self.key or self.place:
            scopes.append(self.store.entries(self.project_id))
        if not self.key:
            scopes.append(self.store.entries())
        elif self.place:
            scopes.append(self.store.entries(tag=self.tags.repository))
        return self.store.find(checkpoint_id, *scopes)

    def all_warnings(self) -> list[str]:
        """Everything that this call has to report."""
        return presentable(self.warnings + self.store.warnings)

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
            self.warnings.append(f"Went on without the branch and commit of {root}: {self.git_problem}.")
            return Place(root, root)
        return Place(root, self.checkout.main_root, self.checkout.remote)

    def _has_commit(self, commit: str) -> bool:
        try:
            return self.checkout.has_commit(commit) if self.checkout else self.git_problem is not None
        except GitError:
            return True  # When Git cannot say, the same folder is the best evidence there is.

    def _has_ended(self, saved: Workspace) -> bool:
        try:
            return self.checkout is not None and self.checkout.has_ended(saved)
        except GitError:
            return False


def presentable(warnings: list[str]) -> list[str]:
    """Warnings quote Git and file names, so they are cleaned like any other outside text."""
    return [redact(one_line(warning)).text for warning in dict.fromkeys(warnings)]


def is_project_folder(folder: Path | None) -> TypeGuard[Path]:
    """Every folder but the home folder and a file system's root."""
    return folder is not None and folder not in (folder.parent, Path(os.path.realpath(Path.home())))


def worktree_of(folder: Path) -> Path | None:
    """The folder's worktree. A dotfiles repository at home does not count."""
    root = find_root(folder)
    return root if is_project_folder(root) else None


def working_folder() -> Path | None:
    """The working directory, unless it is gone: a worktree can be removed under a running server."""
    try:
        return Path.cwd()
    except OSError:
        return None


def _folder(given: str | None, reported: Path | None) -> Path | None:
    if reported is None or not os.path.isdir(reported):
        reported = working_folder()
    if given is None:
        return Path(os.path.realpath(reported)) if reported else None
    folder = Path(reported or Path.home(), given if "\0" in given else os.path.expanduser(given))
    if not os.path.isdir(folder):
        raise HandoffError(f"`project_path` {given!r} is not a folder. Pass the project's absolute path.")
    return Path(os.path.realpath(folder))
