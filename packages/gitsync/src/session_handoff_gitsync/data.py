"""Commits and syncs the data folder. A Git problem is a status and a warning, never an exception."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from session_handoff_schema import GitStatus, SyncStatus

from ._data_advice import about_hand_changes, about_lock_file, explain
from ._data_remote import NoRemote, Remote
from ._data_repository import Busy, LockTimeout, Repository, locked, pack_if_due
from ._runner import GitError, GitMissing, stale_lock_files
from .roots import find_root
from .shelf import Shelf, ShelfError

__all__ = ["DataFolder", "Health"]

_FAILURES = (GitError, LockTimeout, OSError)


@dataclass
class Health:
    """What an inspection found."""

    remote: str | None = None
    uncommitted: int = 0
    unpushed: int = 0
    problem: str | None = None
    """What stopped the inspection, with its fix."""
    unpulled: bool = False
    """Whether the remote is at a commit never seen here. If so, `unpushed` is as of the last contact."""
    faults: list[str] = field(default_factory=list)
    """What only the user can mend, each with its fix."""


@dataclass(kw_only=True)
class DataFolder:
    """Git for one call on the data folder. Warnings collect in `warnings`."""

    folder: Path
    enabled: bool
    allow_parent: bool
    timeout: float
    """One deadline for the lock wait and the network steps together."""
    is_valid: Callable[[Path], bool]
    """Whether an uncommitted file is a whole checkpoint."""
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._real = Path(os.path.realpath(self.folder))
        self.root = find_root(self._real)
        """The repository that holds the folder, whether or not we may use it."""
        self._opened: Repository | None = None

    @property
    def commits(self) -> bool:
        """Whether saves are to be committed."""
        if not self.enabled or self.root is None:
            return False
        is_own_repository = self.root == self._real
        return is_own_repository or self.allow_parent

    @property
    def why_no_sync(self) -> str | None:
        """Why there is nothing to pull from or push to, whatever Git may say."""
        if not self.enabled:
            return "`git_enabled` is false. Set it to true to sync."
        if self.root is None:
            return f"{self.folder} is not a Git repository. To sync, run `session-handoff connect URL`."
        if self.root != self._real:
            return (
                f"{self.folder} only lies inside the repository {self.root}, which is never pulled or pushed."
            )
        return None

    def save(self, file: Path, *, push: bool) -> GitStatus:
        """Commit a checkpoint that is already on disk, then push if asked."""
        if push and self.why_no_sync:
            self.warnings.append(f"Saved, but not pushed: {self.why_no_sync}")
        if not self.commits:
            return "disabled"
        try:
            repository = self._commit(first=self._real / file.relative_to(self.folder))
        except _FAILURES as error:
            self.warnings.append(f"Saved, but not committed: {self._explain(error)}")
            return self._not_committed(error)
        return self._push(repository) if push and not self.why_no_sync else "committed"

    def commit_deletion(self, file: Path, *, push: bool) -> GitStatus:
        """Commit that a checkpoint's file is gone, then push if asked."""
        if not self.commits:
            return "disabled"
        try:
            repository = self._commit(deleted=self._real / file.relative_to(self.folder))
        except _FAILURES as error:
            fix = f"Then commit the deletion in {self.root}, and run `session-handoff sync`."
            self.warnings.append(f"Deleted, but not committed: {self._explain(error)} {fix}")
            return self._not_committed(error)
        return self._push(repository) if push and not self.why_no_sync else "committed"

    def pull(self) -> SyncStatus:
        """Bring in the other machines' checkpoints."""
        sync_status, _ = self._exchange(push=False)
        return sync_status

    def sync(self) -> tuple[SyncStatus, GitStatus]:
        """Commit, pull and push. The status is `skipped` if a change by hand stays uncommitted."""
        start = len(self.warnings)
        sync_status, git_status = self._exchange(push=True)
        if git_status in ("committed", "pushed") and (warnings := self._hand_change_warnings()):
            self.warnings[start:start] = warnings  # They explain the status, so they come first.
            return sync_status, "skipped"
        return sync_status, git_status

    def parcels(self) -> Shelf:
        """The parcels on the remote, with a deadline of their own. Raises ShelfError."""
        if self.why_no_sync:
            raise ShelfError(self.why_no_sync)
        try:
            repository = self._open()
        except _FAILURES as error:
            raise ShelfError(self._explain(error)) from error
        return Shelf(self._real, timeout=self.timeout, _opened=repository)

    def inspect(self, *, network: bool) -> Health:
        """Look at a repository that we commit to, changing nothing."""
        health = Health()
        try:
            repository = self._open()
            health.faults += map(about_lock_file, stale_lock_files(repository.git_dir, repository.common_dir))
            repository.branch()
            health.faults += _hand_changes(repository)
            health.uncommitted = sum(self.is_valid(repository.root / p) for p in repository.uncommitted())
            if health.uncommitted:  # If the disk cannot lock, a sync would not commit them either.
                with suppress(LockTimeout), locked(repository.with_deadline_in(0)):
                    pass
            if not self.why_no_sync:
                _inspect_remote(repository, health, network=network)
        except NoRemote:
            pass
        except _FAILURES as error:
            health.problem = self._explain(error)
        return health

    def _hand_change_warnings(self) -> list[str]:
        try:
            return _hand_changes(self._open())
        except _FAILURES as error:
            return [f"Could not look for changes made by hand: {self._explain(error)}"]

    def _exchange(self, *, push: bool) -> tuple[SyncStatus, GitStatus]:
        if self.why_no_sync:
            self.warnings.append(f"Nothing was pulled: {self.why_no_sync}")
            # A sync still commits what it can, though there is nowhere to push it.
            if not (push and self.commits):
                return "unavailable", "disabled"
        try:
            repository = self._commit()
        except _FAILURES as error:
            return self._not_pulled(error), self._not_committed(error)
        if self.why_no_sync:
            return "unavailable", "committed"
        try:
            remote = Remote(repository, self.warnings)
            remote.pull()
        except _FAILURES as error:
            return self._not_pulled(error), "skipped" if isinstance(error, Busy) else "committed"
        return "pulled", self._push(repository, remote) if push else "committed"

    def _commit(self, *, first: Path | None = None, deleted: Path | None = None) -> Repository:
        """Commit every new checkpoint, and the deletion if one is given."""
        repository = self._open()
        with locked(repository):
            repository.branch()  # This raises Busy when a commit would not be safe.
            repository.commit_new(self.is_valid, first=first)
            if deleted:
                repository.commit_deletion(deleted)
        if self.root == self._real:  # A parent repository is its owner's to pack.
            pack_if_due(repository.common_dir)
        return repository

    def _push(self, repository: Repository, remote: Remote | None = None) -> GitStatus:
        """A remote that was just pulled from is passed on, since it has found the branch to push to."""
        try:
            remote = remote or Remote(repository, self.warnings)
            remote.push()
        except _FAILURES as error:
            self.warnings.append(f"Committed here, but not pushed: {self._explain(error)}")
            return "committed" if isinstance(error, NoRemote) else "push_failed"
        return "pushed"

    def _not_committed(self, error: Exception) -> GitStatus:
        if self._opened is None:
            return "disabled"
        if isinstance(error, LockTimeout):
            return "lock_timeout"
        return "skipped" if isinstance(error, Busy) else "commit_failed"

    def _not_pulled(self, error: Exception) -> SyncStatus:
        cause = self._explain(error)
        if isinstance(error, GitMissing | NoRemote):
            self.warnings.append(f"Nothing was pulled: {cause}")
            return "unavailable"
        self.warnings.append(f"Could not pull, so the local copy may be stale: {cause}")
        return "offline_or_failed"

    def _open(self) -> Repository:
        """The repository with a fresh deadline. Only the first call runs Git."""
        if self._opened is None:
            self._opened = Repository(self.root or self._real, self._real, timeout=self.timeout)
            return self._opened
        return self._opened.with_deadline_in(self.timeout)

    def _explain(self, error: Exception) -> str:
        return explain(error, self.root or self.folder)


def _hand_changes(repository: Repository) -> list[str]:
    # We never commit these: a slip of the hand would then reach every machine.
    files = repository.changed_by_hand()
    return [about_hand_changes(files, repository.root, repository.projects)] if files else []


def _inspect_remote(repository: Repository, health: Health, *, network: bool) -> None:
    remote = Remote(repository, warnings=[])
    health.remote = remote.name
    health.unpushed = repository.commits_since(remote.last_seen())
    if network:
        tip = remote.probe()
        health.unpulled = tip is not None and not repository.resolve(f"{tip}^{{commit}}")
        health.unpushed = repository.commits_since(remote.last_seen() if health.unpulled else tip)
