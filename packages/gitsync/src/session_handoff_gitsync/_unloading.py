"""Decides whether a cargo can be applied to a worktree without loss. It changes nothing."""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from typing import NamedTuple

from . import _status
from ._files import GONE, NO_FILE, SYMLINK_MODE, Disk, folders_of, is_dotfile
from ._lock_files import left_behind
from ._repository import OPERATIONS
from ._scratch import Scratch, scratch_for
from .cargo import Cargo, Code
from .checkout import Checkout, storable

_MAX_NAMED = 8
_AGAIN = "then run `session-handoff apply` again"
_RESEND = "On the other machine, push the work or change a file and run `session-handoff sync`."

Tree = dict[str, str]
"""The fingerprint of each path."""


class Refusal(Exception):
    """Nothing was changed. The message says why, and what to do."""


class Past(NamedTuple):
    """What is known of the changes that the worktree may hold."""

    superseded: tuple[Mapping[str, str], ...] = ()
    """Sets of changes that the cargo carries on from. One that is here, whole and untouched, is replaced."""
    never_sent: Collection[str] = ()
    """The paths that stayed behind when this worktree last sent its own work."""
    was_interrupted: bool = False
    """An earlier apply of this cargo began, and did not finish."""


class Plan(NamedTuple):
    """What an apply will do."""

    replaced: list[str]
    """The worktree's own changes, which go."""
    current: Tree
    target: Tree
    """The commits before and after."""


def make_plan(checkout: Checkout, cargo: Cargo, past: Past) -> Plan:
    """Raises Refusal, GitError or OSError."""
    code = cargo.code
    _check_nothing_is_under_way(checkout)
    _check_bases(checkout, code)
    with scratch_for(checkout, like=code.tip) as scratch:
        _unbundle(scratch, cargo)
        _check_branch(checkout, scratch, code)
        current, target = _tree(scratch, checkout.commit), _tree(scratch, code.tip)
    _check_files_stay_inside(checkout, code, target)
    plan = Plan([], current, target)
    plan = plan._replace(replaced=_replaceable_changes(checkout, code, plan, past))
    _check_nothing_is_in_the_way(checkout, code, plan)
    return plan


def _check_nothing_is_under_way(checkout: Checkout) -> None:
    for marker, operation in OPERATIONS.items():
        if (checkout.git_dir / marker).exists():
            raise Refusal(f"a {operation} is in progress here. Finish or abort it, {_AGAIN}.")
    for file in left_behind(checkout.git_dir, checkout.common_dir):
        raise Refusal(
            f"Git's lock file {file} is in the way. If no Git command is running, delete it, {_AGAIN}."
        )


def _check_bases(checkout: Checkout, code: Code) -> None:
    for base in code.bases:
        if not checkout.has_commit(base):
            raise Refusal(
                f"this clone lacks commit {base[:8]}, on which the work builds. Run `git fetch`, {_AGAIN}."
            )


def _unbundle(scratch: Scratch, cargo: Cargo) -> None:
    code = cargo.code
    if code.commits:
        (scratch.folder / "commits.bundle").write_bytes(cargo.bundle)
        scratch.git("bundle", "unbundle", "commits.bundle")
    has_commits = (
        code.tip is None or scratch.git("rev-list", "--quiet", "--objects", code.tip, "--not", *code.bases).ok
    )
    has_a_name = code.branch is None or scratch.git("check-ref-format", f"refs/heads/{code.branch}").ok
    if not (has_commits and has_a_name):
        raise Refusal(f"the parcel is damaged: its commits cannot be read. {_RESEND}")


def _check_branch(checkout: Checkout, scratch: Scratch, code: Code) -> None:
    if code.branch and checkout.is_checked_out_elsewhere(code.branch):
        raise Refusal(
            f"`{code.branch}` is checked out in another worktree. Run `session-handoff apply` there."
        )
    if code.tip is None and checkout.commit:
        raise Refusal(f"the work was begun before any commit, and this clone has some. {_RESEND}")
    local = checkout.git("rev-parse", "--verify", "--quiet", f"refs/heads/{code.branch}").stdout.strip()
    if code.branch and local and not scratch.git("merge-base", "--is-ancestor", local, code.tip or local).ok:
        rename = shlex.join(["git", "branch", "-m", code.branch, f"{code.branch}-here"])
        raise Refusal(
            f"`{code.branch}` has diverged: it has commits here that the other machine lacked. "
            f"Set yours aside with `{rename}`, {_AGAIN}, and merge the two."
        )
    if checkout.commit and not checkout.branch:
        is_kept = not checkout.git(
            "rev-list", "-1", "HEAD", "--not", "--branches", "--remotes", "--tags"
        ).checked()
        if not (is_kept or scratch.git("merge-base", "--is-ancestor", checkout.commit, code.tip or "").ok):
            raise Refusal(f"HEAD has commits that are on no branch. Run `git switch -c NAME`, {_AGAIN}.")


def _tree(scratch: Scratch, commit: str | None) -> Tree:
    listing = scratch.git("ls-tree", "-r", "-z", commit).checked() if commit else ""
    return {
        path: f"{mode} {blob}" for mode, blob, path in re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", listing)
    }


def _check_files_stay_inside(checkout: Checkout, code: Code, target: Tree) -> None:
    """A commit may hold a symlink to anywhere, and a file "inside" that would be written there."""
    no_folders = {
        path.casefold() for path, fingerprint in (target | code.files).items() if fingerprint != GONE
    }
    for path, fingerprint in code.files.items():
        is_below_a_link = fingerprint != GONE and no_folders.intersection(folders_of(path.casefold()))
        is_in_git = any(
            (checkout.root / path).is_relative_to(each) for each in (checkout.git_dir, checkout.common_dir)
        )
        if is_below_a_link or is_in_git:
            raise Refusal(f"the parcel is damaged: {path} would land outside the worktree. {_RESEND}")
    if unsafe := [path for path in target if not _is_valid_in_a_commit(path)]:
        raise Refusal(f"the parcel is damaged: a commit holds the path {storable(unsafe[0])}. {_RESEND}")


def _is_valid_in_a_commit(path: str) -> bool:
    return not {"", ".", "..", ".git"}.intersection(path.lower().split("/"))


def _replaceable_changes(checkout: Checkout, code: Code, plan: Plan, past: Past) -> list[str]:
    """Raises Refusal if the worktree has changes of its own."""
    disk, status = Disk(checkout), _status.read(checkout)
    incoming = _moved(plan) | set(code.files)
    earlier: dict[str, str] = {}
    for changes in past.superseded:
        if past.was_interrupted or all(disk.fingerprint(path) == changes[path] for path in changes):
            earlier |= changes
    replaced, own = [], []
    for path in sorted(status.paths):
        now = disk.fingerprint(path)
        never_travels = path in status.untracked and (
            is_dotfile(path) or now.startswith((SYMLINK_MODE, NO_FILE))
        )
        has_no_successor = now == earlier.get(path) and path in code.left_behind
        is_half_applied = (
            past.was_interrupted
            and (path in incoming or path in earlier)
            and now in (GONE, plan.target.get(path), plan.current.get(path))
        )
        if path not in incoming and (never_travels or has_no_successor or path in past.never_sent):
            continue  # It stays as it is.
        if now in (earlier.get(path), code.files.get(path)) or is_half_applied:
            replaced.append(path)
        else:
            own.append(path)
    if own:
        raise Refusal(
            f"this worktree has changes of its own: {_named(own)}. "
            f"Set them aside with `git stash --include-untracked`, {_AGAIN}."
        )
    return replaced


def _check_nothing_is_in_the_way(checkout: Checkout, code: Code, plan: Plan) -> None:
    """Git's status does not show ignored files, and they are the user's too."""
    disk, known = Disk(checkout), {*plan.current, *plan.replaced}
    after = plan.target | code.files
    final = {path: after.get(path, GONE) for path in _moved(plan) | set(code.files)}
    in_the_way = set()
    for path in (path for path in final if final[path] != GONE or path in plan.target):
        above = (each for each in folders_of(path) if disk.fingerprint(each) != GONE)
        is_a_submodule = plan.target.get(path, "").startswith("160000")
        below = () if is_a_submodule else _files_under(checkout, path)
        itself = (
            [path]
            if disk.fingerprint(path) not in (GONE, None if path in plan.target else final[path])
            and not is_a_submodule
            else []
        )
        in_the_way |= {*above, *below, *itself} - known
    if in_the_way:
        raise Refusal(
            f"the work would overwrite {_named(sorted(in_the_way))}, which Git does not track. "
            f"Move that away, {_AGAIN}."
        )


def _files_under(checkout: Checkout, path: str) -> list[str]:
    folder = checkout.root / path
    found = () if os.path.islink(folder) or not os.path.isdir(folder) else folder.rglob("*")
    return [
        each.relative_to(checkout.root).as_posix() for each in found if each.is_symlink() or not each.is_dir()
    ]


def _moved(plan: Plan) -> set[str]:
    """The paths that the switch of commits changes."""
    return {path for path, _ in plan.current.items() ^ plan.target.items()}


def _named(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
    return ", ".join(map(storable, paths[:_MAX_NAMED])) + more
