"""Commits and syncs the data folder. A Git problem is a status and a warning, never an exception."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from session_handoff_schema import GitStatus, SyncStatus

from ._advice import LockTimeout, explain
from ._remote import NoRemote, Remote
from ._repository import Busy, Repository
from ._runner import GitError, GitMissing
from .roots import find_root

__all__ = ["DataFolder", "Health"]

_FAILURES = (GitError, LockTimeout, OSError)


@dataclass
class Health:
    """What an inspection found."""

    remote: str | None = None
    uncommitted: int = 0
    unpushed: int = 0
    problem: str | None = None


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
        self._status: GitStatus = "disabled"
        self._real = Path(os.path.realpath(self.folder))
        self.root = find_root(self._real)
        """The repository that holds the folder, whether or not we may use it."""

    @property
    def commits(self) -> bool:
        """Whether saves are to be committed."""
        return self.enabled and self.root is not None and (self.root == self._real or self.allow_parent)

    @property
    def why_no_sync(self) -> str | None:
        """Why there is nothing to pull from or push to, whatever Git may say."""
        if not self.enabled:
            return "`git_enabled` is false. Set it to true to sync."
        if self.root is None:
            return f"{self.folder} is not a Git repository. Make it one, with a remote, to sync."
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
            with self._committed(self._real / file.relative_to(self.folder)) as repository:
                return self._push(repository) if push and not self.why_no_sync else "committed"
        except _FAILURES as error:
            self._warn("Saved, but not committed", error)
            return self._status

    def pull(self) -> SyncStatus:
        """Bring in the other machines' checkpoints."""
        return self._exchange(push=False)[0]

    def sync(self) -> tuple[SyncStatus, GitStatus]:
        """Commit stragglers, pull, push, and pack the repository if that is due."""
        return self._exchange(push=True)

    def inspect(self, *, network: bool) -> Health:
        """Look at a repository that we commit to, changing nothing."""
        health = Health()
        try:
            repository = self._open()
            repository.branch()
            health.uncommitted = sum(self.is_valid(repository.root / p) for p in repository.uncommitted())
            if not self.why_no_sync:
                remote = Remote(repository, self.warnings)
                health.remote, health.unpushed = remote.name, remote.unpushed()
                if network:
                    remote.probe()
        except NoRemote:
            pass
        except _FAILURES as error:
            health.problem = explain(error, self.root or self.folder)
        return health

    def _exchange(self, *, push: bool) -> tuple[SyncStatus, GitStatus]:
        if self.why_no_sync:
            self.warnings.append(f"Nothing was pulled: {self.why_no_sync}")
            if not (push and self.commits):
                return "unavailable", "disabled"
        try:
            with self._committed() as repository:
                if self.why_no_sync:
                    return "unavailable", self._status
                remote = Remote(repository, self.warnings)
                remote.pull()
                if push:
                    self._status = self._push(repository, remote)
                    with suppress(GitError):  # Packing is housekeeping; the next sync tries again.
                        repository.pack()
                return "pulled", self._status
        except (GitMissing, NoRemote) as error:
            self._warn("Nothing was pulled", error)
            return "unavailable", self._status
        except _FAILURES as error:
            self._warn("Could not pull, so the local copy may be stale", error)
            return "offline_or_failed", self._status

    @contextmanager
    def _committed(self, first: Path | None = None) -> Iterator[Repository]:
        """The repository, locked, with every checkpoint committed. `_status` says how far it got."""
        repository = self._open()
        try:
            self._status = "commit_failed"
            with _locked(repository):
                repository.branch()
                repository.commit_new(self.is_valid, first=first)
                self._status = "committed"
                yield repository
        except (LockTimeout, Busy) as error:
            self._status = "skipped" if isinstance(error, Busy) else "lock_timeout"
            raise

    def _push(self, repository: Repository, remote: Remote | None = None) -> GitStatus:
        try:
            (remote or Remote(repository, self.warnings)).push()
        except _FAILURES as error:
            self._warn("Committed here, but not pushed", error)
            return "committed" if isinstance(error, NoRemote) else "push_failed"
        return "pushed"

    def _open(self) -> Repository:
        return Repository(self.root or self._real, self._real, timeout=self.timeout)

    def _warn(self, outcome: str, error: Exception) -> None:
        self.warnings.append(f"{outcome}: {explain(error, self.root or self.folder)}")


@contextmanager
def _locked(repository: Repository) -> Iterator[None]:
    import filelock  # As slow to import as GitPython, and most calls never need it.

    lock = filelock.FileLock(repository.git_dir / "session-handoff.lock")
    try:
        lock.acquire(timeout=repository.seconds_left)
    except filelock.Timeout:
        raise LockTimeout from None
    try:
        yield
    finally:
        lock.release()
