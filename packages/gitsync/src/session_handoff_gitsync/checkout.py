"""Reads the user's code repository, and never writes to it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from session_handoff_schema import Workspace

from ._runner import GitError, Output, run, start_directly

__all__ = ["Checkout", "GitError"]

_COMMAND_SECONDS = 2
_TOTAL_SECONDS = 5
# A file-system monitor writes under .git, and a partial clone would fetch a commit that it lacks.
_SETTINGS = ("core.fsmonitor=false", "protocol.allow=never")
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1"}


class Checkout:
    """A worktree as it is now. Git gets 2 s for a command, and 5 s over this object's life.

    Raises:
        GitError: Git is missing, too slow, or refuses the repository.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._seconds_left: float = _TOTAL_SECONDS
        found = self.git("rev-parse", "--git-dir", "--git-common-dir", "--verify", "--quiet", "HEAD")
        # Status 1 is an unborn branch, which has the two folders and no commit.
        lines = (found.stdout if found.status == 1 else found.checked()).removesuffix("\n").split("\n")
        if len(lines) != (3 if found.ok else 2):
            raise GitError("Git's answer was not understood")
        git_dir, common_dir = (Path(os.path.realpath(root / line)) for line in lines[:2])
        self.commit = lines[2] if found.ok else None
        self.branch = self._branch(git_dir)
        self.remote = self._remote()
        self.main_root = root
        if git_dir != common_dir:
            self.main_root = common_dir.parent if common_dir.name == ".git" else common_dir

    def git(self, *arguments: str) -> Output:
        """Run a command that only reads."""
        started = time.monotonic()
        try:
            timeout = min(_COMMAND_SECONDS, self._seconds_left)
            return run(
                self.root,
                arguments,
                start=start_directly,
                timeout=timeout,
                settings=_SETTINGS,
                environment=_ENVIRONMENT,
            )
        finally:
            self._seconds_left -= time.monotonic() - started

    def has_commit(self, commit: str) -> bool:
        """Whether this clone holds the commit."""
        return bool(re.fullmatch("[0-9a-f]+", commit)) and self.git("cat-file", "-e", commit).ok

    def has_ended(self, saved: Workspace) -> bool:
        """Whether the branch of that save is since deleted, or merged into what is checked out."""
        if saved.branch is None:
            return saved.commit is None or self._contains(saved.commit)
        ref = f"refs/heads/{saved.branch}"  # The prefix keeps stored text from being read as an option.
        if "\0" in ref or not self.git("show-ref", "--verify", "--quiet", ref).ok:
            return True
        # Every branch contains the trunk, or merges it in, without the trunk's work being over.
        if saved.branch in ("main", "master", "develop", "trunk") or not self._contains(ref):
            return False
        # Git also calls a branch merged when it never got a commit of its own.
        moves = self.git("rev-list", "--walk-reflogs", "--max-count=2", ref, "--").stdout.split()
        return len(moves) != 1

    def is_checked_out_elsewhere(self, branch: str) -> bool:
        """Whether another worktree is on that branch."""
        if branch == self.branch:
            return False
        return f"branch refs/heads/{branch}" in self.git("worktree", "list", "--porcelain").stdout.split("\n")

    def _contains(self, revision: str) -> bool:
        return self.git("merge-base", "--is-ancestor", revision, "HEAD").ok

    def _branch(self, git_dir: Path) -> str | None:
        ref = self.git("symbolic-ref", "--quiet", "HEAD").stdout
        for state in () if ref else ("rebase-merge", "rebase-apply"):
            with suppress(OSError):  # A rebase detaches HEAD, but the work is still the branch's.
                ref = os.fsdecode((git_dir / state / "head-name").read_bytes())
        return (
            storable(ref.removeprefix("refs/heads/").rstrip("\n")) if ref.startswith("refs/heads/") else None
        )

    def _remote(self) -> str | None:
        # Unlike the raw setting, this listing has `insteadOf` shorthands spelled out.
        urls = dict(re.findall(r"(?m)^(.+)\t(.+) \(fetch\)", self.git("remote", "--verbose").stdout))
        return urls.get("origin") or next(iter(urls.values()), None)


def storable(name: str) -> str:
    """A name from the file system as valid Unicode, with escapes for bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
