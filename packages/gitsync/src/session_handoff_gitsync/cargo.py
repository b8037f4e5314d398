"""A worktree's code that its remote lacks, as it travels to another machine."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ._files import GONE, Disk, blob_id, is_safe_path
from .checkout import Checkout

__all__ = ["MAX_BYTES", "Cargo", "Code", "has_arrived", "is_pushed", "is_taken_along"]

MAX_BYTES = 5_000_000
DOTFILE = "an untracked dotfile"
_OBJECT_ID = "[0-9a-f]{40}|[0-9a-f]{64}"


class Code(NamedTuple):
    """What travels, without the bytes."""

    branch: str | None
    """None on a detached HEAD."""
    tip: str | None
    """The commit on which the files lie. None before a repository's first."""
    bases: tuple[str, ...]
    """The pushed commits that a receiver must have."""
    commits: int
    files: dict[str, str]
    """The fingerprint of each uncommitted path."""
    left_behind: dict[str, str]
    """Why each of these paths does not travel."""
    commits_left_behind: str = ""
    """Which commits do not travel, and why."""

    @property
    def is_empty(self) -> bool:
        return not (self.commits or self.files)

    @property
    def has_work_left_behind(self) -> bool:
        """An untracked dotfile is usually a machine's own setting, and no part of the work."""
        return bool(self.commits_left_behind) or any(
            reason != DOTFILE for reason in self.left_behind.values()
        )


class Cargo(NamedTuple):
    """What travels."""

    code: Code
    bundle: bytes
    """The unpushed commits, as a Git bundle."""
    contents: Mapping[str, bytes]
    """The bytes of each uncommitted file."""

    def check(self) -> None:
        """Raise ValueError unless it is safe to hand to Git and to the disk. It comes from outside."""
        code = self.code
        if not all(re.fullmatch(_OBJECT_ID, each) for each in (*code.bases, *filter(None, [code.tip]))):
            raise ValueError("a commit's id is malformed")
        if code.branch is not None and not re.fullmatch(
            r"(?![-@]|HEAD$)[^\x00-\x20\x7f~^:?*\[\\]+", code.branch
        ):
            raise ValueError("its branch has no valid name")
        for path, fingerprint in code.files.items():
            if not is_safe_path(path):
                raise ValueError("a file would land outside the worktree, or inside .git")
            if fingerprint != GONE and not self._is_whole(path, fingerprint):
                raise ValueError("a file is not as it was sent")

    def _is_whole(self, path: str, fingerprint: str) -> bool:
        mode, _, expected = fingerprint.partition(" ")
        is_a_file = mode in ("100644", "100755") and path in self.contents
        return is_a_file and blob_id(self.contents[path], like=self.code.tip) == expected


def is_pushed(checkout: Checkout, cargo: Cargo) -> bool:
    """Whether the code's own remote has all of it, as far as this clone knows. Raises GitError."""
    refs = ["--remotes"]
    return _has_commits(checkout, cargo.code, refs) and _has_committed(
        checkout, cargo, set(cargo.code.files), refs
    )


def is_taken_along(checkout: Checkout, tip: str | None, files: Iterable[str], current: Code) -> bool:
    """Whether work from another branch lives on in this one, as after `git switch -c`. Raises GitError."""
    if not (tip and checkout.git("merge-base", "--is-ancestor", tip, "HEAD").ok):
        return False
    committed = checkout.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", tip, "HEAD").checked()
    return set(files) <= {*current.files, *committed.split("\0")}


def has_arrived(checkout: Checkout, cargo: Cargo) -> bool:
    """Whether this clone has the commits, and has each file on its disk or in a commit. Raises GitError."""
    refs = ["--remotes", "--branches", *filter(None, [checkout.commit])]
    if not _has_commits(checkout, cargo.code, refs):
        return False
    disk = Disk(checkout)
    elsewhere = {
        path for path, fingerprint in cargo.code.files.items() if disk.fingerprint(path) != fingerprint
    }
    return _has_committed(checkout, cargo, elsewhere, refs)


def _has_commits(checkout: Checkout, code: Code, refs: list[str]) -> bool:
    if not (code.commits and code.tip):
        return True
    beyond = checkout.git("rev-list", "--max-count=1", code.tip, "--not", *refs, "--")
    return beyond.ok and not beyond.stdout


def _has_committed(checkout: Checkout, cargo: Cargo, paths: set[str], refs: list[str]) -> bool:
    """Whether those refs hold a commit of each of the files as it was sent."""
    code = cargo.code
    if not paths:
        return True
    options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--format=", "--max-count=200")
    since = [f"^{code.tip}"] if code.tip else []
    log = checkout.git("log", *options, *refs, *since, "--", *sorted(paths)).stdout
    committed = set(re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)", log))
    return all(any((each, path) in committed for each in _ids_once_committed(cargo, path)) for path in paths)


def _ids_once_committed(cargo: Cargo, path: str) -> set[str]:
    """A commit may have turned CRLF into LF. Git's log shows a deleted file as all zeros."""
    tip = cargo.code.tip
    if cargo.code.files[path] == GONE:
        return {"0" * len(blob_id(b"", like=tip))}
    content = cargo.contents[path]
    return {blob_id(content, like=tip), blob_id(content.replace(b"\r\n", b"\n"), like=tip)}
