"""Commits and syncs the data folder. A Git problem is a status and a warning, never an exception."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from session_handoff_schema import GitStatus, SyncStatus

from ._data_advice import about_hand_changes, about_lock_file, explain
from ._data_remote import NoRemote, Remote
from ._data_repository import Busy, LockTimeout, Repository, locked, pack_if_due
from ._runner import GitError, GitMissing, stale_lock_files
from .roots import find_root
from .shelf import Shelf, ShelfError

__all__ = ["DataFolder", "Health"]

_FAILURES = (GitError, LockTimeout, OSError)


class _Outcome(NamedTuple):
    """How far a step got, and what the user should hear about it."""

    git_status: GitStatus
    warnings: tuple[str, ...] = ()
    sync_status: SyncStatus = "not_requested"

    def preceded_by(self, *warnings: str) -> "_Outcome":
        return self._replace(warnings=(*warnings, *self.warnings))


class _NotCommitted(Exception):
    """A call stopped before its checkpoints were committed."""

    def __init__(self, status: GitStatus, cause: Exception) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause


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
        outcome = self._save(file, push=push and not self.why_no_sync)
        if push and self.why_no_sync:
            outcome = outcome.preceded_by(f"Saved, but not pushed: {self.why_no_sync}")
        self.warnings += outcome.warnings
        return outcome.git_status

    def commit_deletion(self, file: Path, *, push: bool) -> GitStatus:
        """Commit that a checkpoint's file is gone, then push if asked."""
        outcome = self._commit_deletion(file, push=push and not self.why_no_sync)
        self.warnings += outcome.warnings
        return outcome.git_status

    def pull(self) -> SyncStatus:
        """Bring in the other machines' checkpoints."""
        outcome = self._exchange(push=False)
        self.warnings += outcome.warnings
        return outcome.sync_status

    def sync(self) -> tuple[SyncStatus, GitStatus]:
        """Commit, pull and push. The status is `skipped` if a change by hand stays uncommitted."""
        outcome = self._exchange(push=True)
        if outcome.git_status in ("committed", "pushed"):
            outcome = self._minding_hand_changes(outcome)
        self.warnings += outcome.warnings
        return outcome.sync_status, outcome.git_status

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
            if not self.why_no_sync:
                _inspect_remote(repository, health, network=network)
        except NoRemote:
            pass
        except _FAILURES as error:
            health.problem = self._explain(error)
        return health

    def _minding_hand_changes(self, outcome: _Outcome) -> _Outcome:
        try:
            warnings = _hand_changes(self._open())
        except _FAILURES as error:
            warnings = [f"Could not look for changes made by hand: {self._explain(error)}"]
        return outcome._replace(git_status="skipped").preceded_by(*warnings) if warnings else outcome

    def _save(self, file: Path, *, push: bool) -> _Outcome:
        if not self.commits:
            return _Outcome("disabled")
        try:
            repository = self._commit(first=self._real / file.relative_to(self.folder))
        except _NotCommitted as stop:
            return _Outcome(stop.status, (f"Saved, but not committed: {self._explain(stop.cause)}",))
        return self._push_without_pull(repository) if push else _Outcome("committed")

    def _commit_deletion(self, file: Path, *, push: bool) -> _Outcome:
        if not self.commits:
            return _Outcome("disabled")
        try:
            repository = self._commit(deleted=self._real / file.relative_to(self.folder))
        except _NotCommitted as stop:
            fix = f"Then commit the deletion in {self.root}, and run `session-handoff sync`."
            return _Outcome(stop.status, (f"Deleted, but not committed: {self._explain(stop.cause)} {fix}",))
        return self._push_without_pull(repository) if push else _Outcome("committed")

    def _exchange(self, *, push: bool) -> _Outcome:
        if self.why_no_sync:
            # A sync still commits what it can, though there is nowhere to push it.
            outcome = (
                self._commit_only() if push and self.commits else _Outcome("disabled", (), "unavailable")
            )
            return outcome.preceded_by(f"Nothing was pulled: {self.why_no_sync}")
        try:
            repository = self._commit()
        except _NotCommitted as stop:
            return self._not_pulled(stop.status, stop.cause)
        return self._pull(repository, then_push=push)

    def _commit_only(self) -> _Outcome:
        try:
            self._commit()
        except _NotCommitted as stop:
            return self._not_pulled(stop.status, stop.cause)
        return _Outcome("committed", sync_status="unavailable")

    def _commit(self, *, first: Path | None = None, deleted: Path | None = None) -> Repository:
        """Commit every new checkpoint, and the deletion if one is given. Raises _NotCommitted."""
        try:
            repository = self._open()
        except _FAILURES as error:
            raise _NotCommitted("disabled", error) from error
        try:
            with locked(repository):
                repository.branch()  # This raises Busy when a commit would not be safe.
                repository.commit_new(self.is_valid, first=first)
                if deleted:
                    repository.commit_deletion(deleted)
        except LockTimeout as error:
            raise _NotCommitted("lock_timeout", error) from error
        except Busy as error:
            raise _NotCommitted("skipped", error) from error
        except _FAILURES as error:
            raise _NotCommitted("commit_failed", error) from error
        if self.root == self._real:  # A parent repository is its owner's to pack.
            pack_if_due(repository.common_dir)
        return repository

    def _pull(self, repository: Repository, *, then_push: bool) -> _Outcome:
        remote = None
        try:
            remote = Remote(repository)
            remote.pull()
        except _FAILURES as error:
            outcome = self._not_pulled("skipped" if isinstance(error, Busy) else "committed", error)
            return outcome.preceded_by(*remote.warnings) if remote else outcome
        if not then_push:
            return _Outcome("committed", tuple(remote.warnings), "pulled")
        return self._push(remote)._replace(sync_status="pulled")

    def _push_without_pull(self, repository: Repository) -> _Outcome:
        try:
            remote = Remote(repository)
        except _FAILURES as error:
            return self._not_pushed(error)
        return self._push(remote)

    def _push(self, remote: Remote) -> _Outcome:
        try:
            remote.push()
        except _FAILURES as error:
            return self._not_pushed(error).preceded_by(*remote.warnings)
        return _Outcome("pushed", tuple(remote.warnings))

    def _not_pulled(self, git_status: GitStatus, error: Exception) -> _Outcome:
        cause = self._explain(error)
        if isinstance(error, GitMissing | NoRemote):
            return _Outcome(git_status, (f"Nothing was pulled: {cause}",), "unavailable")
        warning = f"Could not pull, so the local copy may be stale: {cause}"
        return _Outcome(git_status, (warning,), "offline_or_failed")

    def _not_pushed(self, error: Exception) -> _Outcome:
        status: GitStatus = "committed" if isinstance(error, NoRemote) else "push_failed"
        return _Outcome(status, (f"Committed here, but not pushed: {self._explain(error)}",))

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
    remote = Remote(repository)
    health.remote = remote.name
    health.unpushed = repository.commits_since(remote.last_seen())
    if network:
        tip = remote.probe()
        health.unpulled = tip is not None and not repository.resolve(f"{tip}^{{commit}}")
        health.unpushed = repository.commits_since(remote.last_seen() if health.unpulled else tip)
