"""Which unpushed commits may travel, and their bundle."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ._runner import GitError
from .cargo import (
    MAX_BYTES,
    Scratch,
)
from .checkout import Checkout

CREDENTIAL = "holds a credential"
OVERSIZED = "over 5 MB in all"
KEY_STORES = (".p12", ".pfx", ".jks", ".keystore", ".kdbx")
HoldsCredential = Callable[[bytes], bool]
_MAX_PATCH_BYTES = 10 * MAX_BYTES  # A patch holds the removed lines too.
_MAX_COMMITS = 500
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


class Commits(NamedTuple):
    """The unpushed commits that may travel."""

    tip: str | None
    size: int = 0
    left_behind: str = ""


def count_and_bases(checkout: Checkout, tip: str | None) -> tuple[int, tuple[str, ...]]:
    """How many commits up to the tip are unpushed, and the pushed ones on which the tip builds."""
    if tip is None:
        return 0, ()
    listed = checkout.git("rev-list", "--boundary", *_new_in(tip, None)).checked().split()
    bases = tuple(each.removeprefix("-") for each in listed if each.startswith("-"))
    count = len(listed) - len(bases)
    return count, bases if count else (tip,)


def choose_commits(
    checkout: Checkout,
    scratch: Scratch,
    head: str | None,
    holds_credential: HoldsCredential,
    is_excluded: Callable[[Path], bool],
) -> Commits:
    """They stop before the first that may not travel. A merge counts with the commits that it brings."""
    if head is None:
        return Commits(None)
    listing = checkout.git("rev-list", "--first-parent", "--reverse", "--parents", *_new_in(head, None))
    parents = {commit: rest for commit, *rest in map(str.split, listing.checked().splitlines())}
    line = list(parents)
    if not line:
        return Commits(head)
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
            reason = OVERSIZED if number < _MAX_COMMITS else f"over {_MAX_COMMITS} commits"
        elif any(path.lower().endswith(KEY_STORES) for path in paths) or holds_credential(added):
            reason = CREDENTIAL
        elif any(is_excluded(checkout.root / path) for path in paths):
            reason = "changes a folder that is left out"
        else:
            tip = commit
            continue
        later = f" and the {len(line) - number - 1} after it" if commit != line[-1] else ""
        return Commits(tip, size - len(added), f"commit {commit[:8]} ({reason}){later}")
    return Commits(tip, size)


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


def bundle_of(scratch: Scratch, tip: str, bases: tuple[str, ...]) -> bytes:
    file = scratch.folder / "commits.bundle"
    scratch.write("refs/heads/work", tip)
    scratch.git("bundle", "create", str(file), "refs/heads/work", "--not", *bases).checked()
    if file.stat().st_size > 2 * MAX_BYTES:
        raise GitError("the unpushed commits are too large to carry, so push them")
    return file.read_bytes()
