"""Decides whether a parcel can be applied to a worktree without loss. It changes nothing."""

import itertools
import os
import re
import shlex
import sys
from typing import NamedTuple

from ._runner import stale_lock_files
from ._scratch import Scratch, scratch_for
from .cargo import RESEND, Cargo, Code
from .checkout import Checkout, Status, read_status, storable, unfinished_operation
from .disk import GONE, SYMLINK_MODE, Disk, folders_of, twins_among
from .incoming_files import Changes, Past, Tree, incoming_paths, is_submodule, sort_changes
from .limits import Oversized, check_commits

_MAX_NAMED = 8
_AGAIN = "then run `session-handoff apply` again"
_IS_WINDOWS = sys.platform == "win32"
_NOT_ON_WINDOWS = re.compile(
    r'(?i)[<>:"|?*\\\x00-\x1f]|[. ](/|$)|(^|/)(con|prn|aux|nul|conin\$|conout\$|com[1-9]|lpt[1-9]) *([./]|$)'
)


class Refusal(Exception):
    """Nothing was changed. The message says why, and what to do."""


class Plan(NamedTuple):
    """What an apply will do."""

    replaced: list[str]
    """The worktree's own changes, which go."""
    current: Tree
    target: Tree
    """The commits before and after."""
    tip: str | None
    """The commit to switch to. That is the parcel's, unless the branch here is already past it."""
    changes: Changes = Changes([], [], [], [])
    """What becomes of the files that are here now."""
    has_staged_changes: bool = True


def make_plan(checkout: Checkout, cargo: Cargo, past: Past) -> Plan:
    """Raises Refusal, GitError or OSError."""
    code, status = cargo.code, read_status(checkout)
    _check_nothing_is_under_way(checkout, status)
    _check_bases(checkout, code)
    with scratch_for(checkout, like=code.tip) as scratch:
        _unbundle(scratch, cargo)
        _check_branch(checkout, code)
        if not past.is_undo:
            _check_head_is_kept(checkout, scratch, code)
        tip = code.tip if past.is_undo else _choose_tip(checkout, scratch, code)
        current, target = _tree(scratch, checkout.commit), _tree(scratch, tip)
    _check_files_stay_inside(checkout, code, target)
    plan = Plan([], current, target, tip, has_staged_changes=status.staged.fingerprints() != current)
    _check_names_fit_this_disk(checkout, code, plan)
    disk = Disk(checkout, names={*current, *target, *code.files, *status.paths})
    own, replaced, changes = sort_changes(checkout, disk, status, cargo, past, (current, target))
    if own:
        advice = set_aside(checkout, own)
        raise Refusal(f"this worktree has changes of its own: {named(own)}. {advice}, {_AGAIN}.")
    plan = plan._replace(replaced=replaced, changes=changes)
    _check_no_change_is_hidden(checkout, status, code, plan)
    _check_nothing_is_in_the_way(checkout, disk, code, plan)
    return plan


def _check_nothing_is_under_way(checkout: Checkout, status: Status) -> None:
    if operation := unfinished_operation(checkout, status):
        raise Refusal(f"a {operation} is in progress here. Finish or abort it, {_AGAIN}.")
    for file in stale_lock_files(checkout.git_dir, checkout.common_dir):
        raise Refusal(
            f"Git's lock file {file} is in the way. If no Git command is running, delete it, {_AGAIN}."
        )


def _check_bases(checkout: Checkout, code: Code) -> None:
    for base in code.bases:
        if not checkout.has_commit(base):
            raise Refusal(
                f"this clone lacks commit {base[:8]}, on which the work builds. Run `git fetch --all`, "
                f"{_AGAIN}. A shallow or single-branch clone needs `git fetch origin {base}`."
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
        raise Refusal(f"the parcel is damaged: its commits cannot be read. {RESEND}")
    try:
        check_commits(scratch, code)
    except Oversized as error:
        raise Refusal(f"the parcel is damaged: it is too large ({error}). {RESEND}") from None


def _check_branch(checkout: Checkout, code: Code) -> None:
    if code.branch and checkout.is_checked_out_elsewhere(code.branch):
        other = storable(str(checkout.worktree_on(code.branch)))
        raise Refusal(
            f"`{code.branch}` is checked out in another worktree, {other}. "
            "Run `session-handoff apply` there. If you deleted that folder, run `git worktree prune`."
        )
    if code.branch and code.branch != checkout.branch:
        _check_name_is_free(checkout, code.branch)
    if code.tip is None and checkout.commit:
        raise Refusal(f"the work was begun before any commit, and this clone has some. {RESEND}")


def _check_head_is_kept(checkout: Checkout, scratch: Scratch, code: Code) -> None:
    if checkout.commit and not checkout.branch:
        is_kept = not checkout.git(
            "rev-list", "-1", "HEAD", "--not", "--branches", "--remotes", "--tags"
        ).checked()
        if not (is_kept or scratch.git("merge-base", "--is-ancestor", checkout.commit, code.tip or "").ok):
            raise Refusal(f"HEAD has commits that are on no branch. Run `git switch -c NAME`, {_AGAIN}.")


def _check_name_is_free(checkout: Checkout, branch: str) -> None:
    for other in checkout.branches():
        if other in folders_of(branch) or branch in folders_of(other):
            raise Refusal(
                f"Git cannot have a branch `{branch}` beside `{storable(other)}`. "
                f"Rename that one with `git branch -m`, {_AGAIN}."
            )


def _choose_tip(checkout: Checkout, scratch: Scratch, code: Code) -> str | None:
    """The branch never moves back. If it is ahead, as after a pull, the files may still fit on top of it."""
    if code.branch is None or code.tip is None:
        return code.tip
    local = checkout.commit if code.branch == checkout.branch else checkout.branches().get(code.branch)
    if local is None or local == code.tip or scratch.git("merge-base", "--is-ancestor", local, code.tip).ok:
        return code.tip
    names = (f"{code.branch}-here{number or ''}" for number in itertools.count())
    aside = next(name for name in names if not checkout.has_branch(name))
    rename = shlex.join(["git", "branch", "-m", code.branch, aside])
    advice = f"Set yours aside with `{rename}`, {_AGAIN}, and merge the two"
    if not scratch.git("merge-base", "--is-ancestor", code.tip, local).ok:
        raise Refusal(
            f"`{code.branch}` has diverged: it has commits here that the other machine lacked. "
            f"{advice}, unless that machine amended or rebased those commits."
        )
    then, now = _tree(scratch, code.tip), _tree(scratch, local)
    if clashes := [
        path for path, sent in code.files.items() if now.get(path, GONE) not in (then.get(path, GONE), sent)
    ]:
        raise Refusal(
            f"`{code.branch}` has later commits here, which also change {named(sorted(clashes))}. {advice}."
        )
    return local


def _tree(scratch: Scratch, commit: str | None) -> Tree:
    listing = os.fsdecode(scratch.read("ls-tree", "-r", "-z", commit)) if commit else ""
    return {
        path: f"{mode} {blob}" for mode, blob, path in re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", listing)
    }


def _check_files_stay_inside(checkout: Checkout, code: Code, target: Tree) -> None:
    """A commit may hold a symlink to anywhere, and a file "inside" that would be written there."""
    files = {path: each for path, each in (target | code.files).items() if each != GONE}
    # On a disk that ignores case, `LINK/file` lies behind `link` too.
    links = {path.casefold() for path, each in files.items() if each.startswith(SYMLINK_MODE)}
    for path in code.files:
        folders = folders_of(path) if path in files else []
        is_below_a_file = any(folder in files or folder.casefold() in links for folder in folders)
        is_in_git = any(
            (checkout.root / path).is_relative_to(each) for each in (checkout.git_dir, checkout.common_dir)
        )
        if is_below_a_file or is_in_git:
            raise Refusal(f"the parcel is damaged: {path} would land outside the worktree. {RESEND}")
    if unsafe := [path for path in target if not _is_valid_in_a_commit(path)]:
        raise Refusal(f"the parcel is damaged: a commit holds the path {storable(unsafe[0])}. {RESEND}")


def _is_valid_in_a_commit(path: str) -> bool:
    return not {"", ".", "..", ".git"}.intersection(path.lower().split("/"))


def _check_names_fit_this_disk(checkout: Checkout, code: Code, plan: Plan) -> None:
    files = {path for path, each in (plan.target | code.files).items() if each != GONE}
    new = files - plan.current.keys()
    unfit = {path for path in new if _IS_WINDOWS and _NOT_ON_WINDOWS.search(path)}
    if checkout.config().is_true("core.ignorecase"):
        unfit |= new & twins_among(files)
    if unfit:
        raise Refusal(
            f"this disk cannot hold a file named {named(sorted(unfit))}, or not beside the others. "
            f"Rename that on the other machine, run `session-handoff sync` there, {_AGAIN}."
        )


def _check_no_change_is_hidden(checkout: Checkout, status: Status, code: Code, plan: Plan) -> None:
    """Git's status does not show a change to a file that the user told it to overlook."""
    incoming = incoming_paths(code, plan.current, plan.target)
    for tag, path in status.staged.overlooked():
        # A sparse checkout marks the files that it leaves off the disk in the same way.
        if path in incoming and os.path.lexists(checkout.root / path):
            flag = "--no-skip-worktree" if tag == "S" else "--no-assume-unchanged"
            command = shlex.join(["git", "-C", str(checkout.root), "update-index", flag, "--", path])
            raise Refusal(
                f"the work would overwrite {storable(path)}, whose changes Git was told to overlook. "
                f"Run `{storable(command)}`, {_AGAIN}."
            )


def _check_nothing_is_in_the_way(checkout: Checkout, disk: Disk, code: Code, plan: Plan) -> None:
    """Git's status does not show ignored files, and they are the user's too."""
    found: set[str] = set()
    for path in incoming_paths(code, plan.current, plan.target):
        committed, sent = plan.target.get(path), code.files.get(path, GONE)
        if committed is None and sent == GONE:
            continue  # Nothing is written there.
        found.update(folder for folder in folders_of(path) if disk.fingerprint(folder) != GONE)
        if is_submodule(committed):
            continue  # Git leaves its folder as it is.
        found.update(_files_under(checkout, path))
        # Git refuses to check a file out over an ignored one, even with the same bytes.
        harmless = (GONE,) if committed else (GONE, sent)
        if disk.fingerprint(path) not in harmless:
            found.add(path)
    if in_the_way := sorted(found.difference(plan.current, plan.replaced)):
        raise Refusal(
            f"the work would overwrite {named(in_the_way)}, which Git does not track. "
            f"Move that away, {_AGAIN}."
        )


def _files_under(checkout: Checkout, path: str) -> list[str]:
    folder = checkout.root / path
    found = () if os.path.islink(folder) or not os.path.isdir(folder) else folder.rglob("*")
    return [
        each.relative_to(checkout.root).as_posix() for each in found if each.is_symlink() or not each.is_dir()
    ]


def set_aside(checkout: Checkout, paths: list[str]) -> str:
    """Only those, where it can: a stash that also holds outdated files does not pop over the new ones."""
    command = ["stash", "--include-untracked"]
    # Git takes no path whose deletion is staged.
    if len(paths) <= _MAX_NAMED and all(os.path.lexists(checkout.root / path) for path in paths):
        command = ["--literal-pathspecs", *command, "--", *paths]
    return f"Set them aside with `{storable(shlex.join(['git', '-C', str(checkout.root), *command]))}`"


def named(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
    return ", ".join(map(storable, paths[:_MAX_NAMED])) + more
