"""Gathers a worktree's unpushed commits and uncommitted files. It writes nothing in that repository."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from session_handoff_schema.parcel import DOTFILE

from ._runner import GitError
from .cargo import (
    GONE,
    MAX_BYTES,
    NO_FILE,
    SYMLINK_MODE,
    TOO_LARGE,
    Cargo,
    Code,
    Disk,
    Scratch,
    is_dotfile,
    is_safe_path,
    scratch_for,
)
from .checkout import Checkout, read_status, size_of, storable

__all__ = ["count_unpushed", "gather"]

HoldsCredential = Callable[[bytes], bool]

_MAX_COMMITS = 500
_MAX_FILES = 2000
_MAX_NAMED = 5000
_MAX_PATCH_BYTES = 10 * MAX_BYTES  # A patch holds the removed lines too.
_KEY_STORES = (".p12", ".pfx", ".jks", ".keystore", ".kdbx")
_OVERSIZED = "over 5 MB in all"
_CREDENTIAL = "holds a credential"
# Another machine could not finish one of these, and would take its half-merged files for the work.
_UNFINISHED = (("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge"))
# With these, a patch shows every byte that a commit adds, and runs none of the user's programs.
_PATCH = (
    "-p",
    "--format=medium",
    "--root",
    "--text",
    "-U0",
    "-M",
    "-D",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-show-signature",
)


class _Commits(NamedTuple):
    """The unpushed commits that may travel."""

    tip: str | None
    size: int = 0
    left_behind: str = ""


def count_unpushed(checkout: Checkout) -> int:
    """How many of HEAD's commits are on no remote, as far as this clone knows. Raises GitError."""
    count, _ = _count_and_bases(checkout, checkout.commit)
    return count


def gather(
    checkout: Checkout, holds_credential: HoldsCredential, *, is_excluded: Callable[[Path], bool]
) -> Cargo:
    """What travels, and what stays behind. An excluded file is not even named. Raises GitError, OSError."""
    unfinished = next((name for marker, name in _UNFINISHED if (checkout.git_dir / marker).exists()), None)
    head = _tip_of_branch(checkout) if unfinished else checkout.commit
    with scratch_for(checkout, like=head) as scratch:
        commits = _choose_commits(checkout, scratch, head, holds_credential, is_excluded)
        count, bases = _count_and_bases(checkout, commits.tip)
        bundle = _bundle(scratch, commits.tip, bases) if count and commits.tip else b""
    files = _Files(checkout, holds_credential, room=MAX_BYTES - commits.size)
    stays = [commits.left_behind] if commits.left_behind else []
    if unfinished:
        stays.append(f"an unfinished {unfinished}, with all uncommitted files")
    else:
        for paths, is_tracked in zip(_uncommitted(checkout, commits), (True, False), strict=True):
            wanted = [path for path in paths if not is_excluded(checkout.root / path)]
            files.add(wanted, is_tracked=is_tracked)
    code = Code(
        checkout.branch, commits.tip, bases, count, files.fingerprints, files.left_behind, "; ".join(stays)
    )
    return Cargo(code, bundle, files.contents)


def _tip_of_branch(checkout: Checkout) -> str | None:
    """A rebase moves the branch only when it is finished."""
    if checkout.branch is None:
        return checkout.commit
    found = checkout.git("rev-parse", "--verify", "--quiet", f"refs/heads/{checkout.branch}")
    return found.stdout.strip() or checkout.commit


def _uncommitted(checkout: Checkout, commits: _Commits) -> tuple[set[str], set[str]]:
    """The tracked paths and the untracked ones."""
    status = read_status(checkout)
    # What the commits that stay behind changed may still travel, as uncommitted files.
    tracked = status.tracked | (_changed_since(checkout, commits.tip) if commits.left_behind else set())
    # After `git rm --cached`, Git shows a change to a file that it no longer tracks, and may now ignore.
    tracked -= _on_disk(checkout, tracked - status.staged.paths())
    return tracked, status.untracked - tracked - _worktrees_inside(checkout)


def _worktrees_inside(checkout: Checkout) -> set[str]:
    """Git's status shows each as an untracked folder. It sends its own parcel, so it does not stay behind."""
    if not (checkout.common_dir / "worktrees").exists():
        return set()
    listing = checkout.git("worktree", "list", "--porcelain").stdout
    roots = map(Path, re.findall(r"(?m)^worktree (.+)", listing))
    inside = (root.relative_to(checkout.root) for root in roots if root.is_relative_to(checkout.root))
    return {f"{path.as_posix()}/" for path in inside}


def _count_and_bases(checkout: Checkout, tip: str | None) -> tuple[int, tuple[str, ...]]:
    """How many commits up to the tip are unpushed, and the pushed ones on which the tip builds."""
    if tip is None:
        return 0, ()
    listed = checkout.git("rev-list", "--boundary", *_new_in(tip, None)).checked().split()
    bases = tuple(each.removeprefix("-") for each in listed if each.startswith("-"))
    count = len(listed) - len(bases)
    return count, bases if count else (tip,)


def _choose_commits(
    checkout: Checkout,
    scratch: Scratch,
    head: str | None,
    holds_credential: HoldsCredential,
    is_excluded: Callable[[Path], bool],
) -> _Commits:
    """They stop before the first that may not travel. A merge counts with the commits that it brings."""
    if head is None:
        return _Commits(None)
    listing = checkout.git("rev-list", "--first-parent", "--reverse", "--parents", *_new_in(head, None))
    parents = {commit: rest for commit, *rest in map(str.split, listing.checked().splitlines())}
    line = list(parents)
    if not line:
        return _Commits(head)
    tip = next(iter(parents[line[0]]), None)
    size = 0
    for number, commit in enumerate(line):
        is_merge = len(parents[commit]) > 1
        patch = (
            _patch(checkout, scratch, commit, since=tip, is_merge=is_merge) if number < _MAX_COMMITS else None
        )
        added = _added_by(patch or b"")
        size += len(added)
        paths = _paths_of(checkout, commit, since=tip)
        if patch is None or size > MAX_BYTES:
            reason = _OVERSIZED if number < _MAX_COMMITS else f"over {_MAX_COMMITS} commits"
        elif any(path.lower().endswith(_KEY_STORES) for path in paths) or holds_credential(added):
            reason = _CREDENTIAL
        elif any(is_excluded(checkout.root / path) for path in paths):
            reason = "changes a folder that is left out"
        else:
            tip = commit
            continue
        later = f" and the {len(line) - number - 1} after it" if commit != line[-1] else ""
        return _Commits(tip, size - len(added), f"commit {commit[:8]} ({reason}){later}")
    return _Commits(tip, size)


def _new_in(commit: str, since: str | None) -> list[str]:
    return [commit, "--not", "--remotes", *filter(None, [since]), "--"]


def _patch(
    checkout: Checkout, scratch: Scratch, commit: str, *, since: str | None, is_merge: bool
) -> bytes | None:
    """With the messages, indented as Git shows them. None if it is too large to look at."""
    file, commits = scratch.folder / "patch", _new_in(commit, since)
    checkout.git("log", *_PATCH, "--no-merges", f"--output={file}", *commits).checked()
    if file.stat().st_size > _MAX_PATCH_BYTES:
        return None
    if not is_merge:
        return file.read_bytes()
    # Git cannot write a merge's patch to a file. It is short, since it holds only what no parent has.
    try:
        merges = checkout.git("log", *_PATCH, "--merges", "--cc", *commits).checked()
    except UnicodeError:  # On Windows, output that is not UTF-8 cannot be read.
        return None
    return file.read_bytes() + os.fsencode(merges)


def _added_by(patch: bytes) -> bytes:
    """The added lines and the messages. A merge's lines have one sign for each parent."""
    return b"\n".join(re.findall(rb"(?m)^(?:\+\+?| \+|    )(.*)", patch))


def _paths_of(checkout: Checkout, commit: str, *, since: str | None) -> list[str]:
    options = (
        "--root",
        "-c",
        "--name-only",
        "-z",
        "--no-renames",
        "--diff-filter=d",
        "--format=",
        "--no-show-signature",
    )
    return [
        path for path in checkout.git("log", *options, *_new_in(commit, since)).checked().split("\0") if path
    ]


def _bundle(scratch: Scratch, tip: str, bases: tuple[str, ...]) -> bytes:
    file = scratch.folder / "commits.bundle"
    scratch.write("refs/heads/work", tip)
    scratch.git("bundle", "create", str(file), "refs/heads/work", "--not", *bases).checked()
    if file.stat().st_size > 2 * MAX_BYTES:
        raise GitError("the unpushed commits are too large to carry, so push them")
    return file.read_bytes()


def _changed_since(checkout: Checkout, tip: str | None) -> set[str]:
    command = ("diff-tree", "--no-renames", tip) if tip else ("ls-tree",)
    return set(checkout.git(*command, "-r", "-z", "--name-only", "HEAD").checked().split("\0")) - {""}


def _on_disk(checkout: Checkout, paths: set[str]) -> set[str]:
    return {path for path in paths if os.path.isfile(checkout.root / path)}


class _Files:
    """Sorts the uncommitted files into those that travel and those that stay behind."""

    def __init__(self, checkout: Checkout, holds_credential: HoldsCredential, *, room: int) -> None:
        self._checkout, self._disk = checkout, Disk(checkout)
        self._holds_credential, self._room = holds_credential, room
        self.fingerprints: dict[str, str] = {}
        self.contents: dict[str, bytes] = {}
        self.left_behind: dict[str, str] = {}

    def add(self, paths: list[str], *, is_tracked: bool) -> None:
        """The smallest go first, so that one large file does not crowd out many."""
        filtered = self._behind_a_filter if paths else set()
        sizes = {path: size_of(self._checkout.root / path) for path in paths}
        for path in sorted(paths, key=lambda path: (sizes[path], path)):
            reason = self._ruled_out(path, sizes[path], filtered, is_tracked=is_tracked) or self._take(path)
            if reason and len(self.left_behind) < _MAX_NAMED:
                self.left_behind[storable(path)] = reason

    def _ruled_out(self, path: str, size: int, filtered: set[str], *, is_tracked: bool) -> str | None:
        rules = (
            (path.endswith("/"), "another repository"),
            (not is_safe_path(path), "its name is not portable"),
            (not is_tracked and is_dotfile(path), DOTFILE),
            (path.lower().endswith(_KEY_STORES), _CREDENTIAL),
            (path in filtered, "a Git filter may be meant to encrypt it"),
            (size > self._room, _OVERSIZED),
            (len(self.fingerprints) >= _MAX_FILES, f"over {_MAX_FILES} files"),
        )
        return next((reason for applies, reason in rules if applies), None)

    def _take(self, path: str) -> str | None:
        """Take the file, or say what in it keeps it behind."""
        try:
            fingerprint, content = self._disk.read(path)
        except OSError:
            return "unreadable"
        if fingerprint in (NO_FILE, TOO_LARGE) or fingerprint.startswith(SYMLINK_MODE):
            return "a symlink, or no plain file"
        if self._holds_credential(content):
            return _CREDENTIAL
        self.fingerprints[path] = fingerprint
        if fingerprint != GONE:
            self.contents[path] = content
            self._room -= len(content)
        return None

    @cached_property
    def _behind_a_filter(self) -> set[str]:
        """Git LFS only moves a file's bytes. Any other filter may be there to hide them, as git-crypt is."""
        pathspecs = (".", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)")
        options = ("--cached", "--others", "--exclude-standard", "-z")
        return set(
            self._checkout.git("--no-literal-pathspecs", "ls-files", *options, "--", *pathspecs)
            .checked()
            .split("\0")
        )
