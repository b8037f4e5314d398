"""Reads the user's code repository, and never writes to it."""

import copy
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ._runner import Config, Early, GitError, Output, ref_of_head, run, start_directly

if TYPE_CHECKING:
    from session_handoff_schema import Workspace

    from ._status import Status

__all__ = ["Checkout", "GitError"]

_COMMAND_SECONDS = 2
_TOTAL_SECONDS = 5
# A file-system monitor writes under .git, and a partial clone would fetch a commit that it lacks.
_SETTINGS = ("core.fsmonitor=false", "protocol.allow=never")
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1"}
TRUNKS = ("main", "master", "develop", "trunk")
_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


class Checkout:
    """A worktree as it is now. Git gets 2 s for a command, and 5 s over this object's life.

    Work that nobody waits for, or that was asked for, may give it more `seconds` instead.

    Raises:
        GitError: Git is missing, too slow, or refuses the repository.
    """

    def __init__(self, root: Path, *, seconds: float | None = None) -> None:
        self.root = root
        self.early_status: Early[Status] | None = None
        self._config: Config | None = None
        self._seconds_left = seconds or _TOTAL_SECONDS
        self._command_seconds = seconds or _COMMAND_SECONDS
        remote = Early(self._remote)
        git_dir, common_dir, commit = self._locate()
        self.git_dir, self.common_dir = git_dir, common_dir
        self.commit = commit
        self.branch = self._branch()
        self.remote = remote.wait()
        is_linked = git_dir != common_dir
        self.main_root = _main_worktree(common_dir) if is_linked else root

    def refreshed(self, *, seconds: float) -> "Checkout":
        """The same worktree with a new time budget, its HEAD read again, and later answers forgotten."""
        fresh = copy.copy(self)
        fresh.early_status = fresh._config = None
        fresh._seconds_left = fresh._command_seconds = seconds
        _, _, fresh.commit = fresh._locate()
        fresh.branch = fresh._branch()
        return fresh

    def git(self, *arguments: str, settings: Sequence[str] = ()) -> Output:
        """Run a command that only reads."""
        started = time.monotonic()
        try:
            timeout = min(self._command_seconds, self._seconds_left)
            return run(
                self.root,
                arguments,
                start=start_directly,
                timeout=timeout,
                settings=(*_SETTINGS, *settings),
                environment=_ENVIRONMENT,
            )
        finally:
            self._seconds_left -= time.monotonic() - started

    def config(self) -> Config:
        """The repository's settings, which Git is asked for only once."""
        if self._config is None:
            self._config = Config.read(self.git)
        return self._config

    def blob(self, blob_id: str, max_bytes: int) -> bytes:
        """Content as Git stores it. Empty if it is larger than that, or this clone lacks it."""
        size = self.git("cat-file", "-s", blob_id)
        if not size.ok or int(size.stdout) > max_bytes:
            return b""
        try:
            return os.fsencode(self.git("cat-file", "blob", blob_id).stdout)
        except UnicodeError:  # On Windows, output that is not UTF-8 cannot be read.
            return b""

    def has_commit(self, commit: str) -> bool:
        """Whether this clone holds the commit."""
        if commit == self.commit:
            return True
        return bool(re.fullmatch("[0-9a-f]+", commit)) and self.git("cat-file", "-e", commit).ok

    def has_branch(self, branch: str) -> bool:
        """Whether this clone has a local branch of that name."""
        if branch == self.branch and self.commit:
            return True
        return self._has_ref(f"refs/heads/{branch}")

    def has_ended(self, saved: "Workspace") -> bool:
        """Whether the branch of that save is since deleted, or merged into what is checked out."""
        if saved.branch is None:
            return saved.commit is None or self._contains(saved.commit)
        ref = f"refs/heads/{saved.branch}"  # The prefix keeps stored text from being read as an option.
        if not self._has_ref(ref):
            return True
        # Other branches contain the trunk all the time, and that does not end the work on it.
        if saved.branch in TRUNKS:
            return False
        # Git also calls a branch merged when it never got a commit of its own.
        return self._contains(ref) and not self._never_moved(ref)

    def is_checked_out_elsewhere(self, branch: str) -> bool:
        """Whether another worktree is on that branch."""
        if branch == self.branch or not (self.common_dir / "worktrees").exists():
            return False
        return f"branch refs/heads/{branch}" in self.git("worktree", "list", "--porcelain").stdout.split("\n")

    def _locate(self) -> tuple[Path, Path, str | None]:
        """This worktree's Git folder, the one that all worktrees share, and HEAD's commit."""
        found = self.git("rev-parse", "--git-dir", "--git-common-dir", "--verify", "--quiet", "HEAD")
        # On a branch with no commit yet, Git prints the two folders and exits with 1.
        is_unborn = found.status == 1
        answer = found.stdout if is_unborn else found.checked()
        lines = answer.removesuffix("\n").split("\n")
        commit = None if is_unborn else lines.pop()
        if len(lines) != 2:
            raise GitError("Git's answer was not understood")
        git_dir, common_dir = (Path(os.path.realpath(self.root / line)) for line in lines)
        return git_dir, common_dir, commit

    def _has_ref(self, ref: str) -> bool:
        return "\0" not in ref and self.git("show-ref", "--verify", "--quiet", ref).ok

    def _never_moved(self, ref: str) -> bool:
        """Whether the branch's creation is the only entry in its reflog."""
        entries = self.git("rev-list", "--walk-reflogs", "--max-count=2", ref, "--").stdout.split()
        return len(entries) == 1

    def _contains(self, revision: str) -> bool:
        return self.git("merge-base", "--is-ancestor", revision, "HEAD").ok

    def _branch(self) -> str | None:
        # A rebase detaches HEAD, but the work is still the branch's.
        ref = ref_of_head(self.git_dir, self.git) or _ref_being_rebased(self.git_dir)
        if not ref.startswith("refs/heads/"):
            return None
        return storable(ref.removeprefix("refs/heads/").rstrip("\n"))

    def _remote(self) -> str | None:
        # Unlike the raw setting, this listing has `insteadOf` shorthands spelled out.
        urls = dict(re.findall(r"(?m)^(.+)\t(.+) \(fetch\)", self.git("remote", "--verbose").stdout))
        return urls.get("origin") or next(iter(urls.values()), None)


def storable(name: str) -> str:
    """A name from the file system as valid Unicode, with escapes for bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _main_worktree(common_dir: Path) -> Path:
    # A bare repository has no main worktree, so its own folder stands in.
    return common_dir.parent if common_dir.name == ".git" else common_dir


def _ref_being_rebased(git_dir: Path) -> str:
    for folder in _REBASE_FOLDERS:
        with suppress(OSError):
            return os.fsdecode((git_dir / folder / "head-name").read_bytes())
    return ""
