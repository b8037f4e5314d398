"""Notes how a worktree is before an apply, and puts it back.

An undo is an apply of the worktree's own earlier code, so the same plan guards it.
"""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ._incoming_plan import Plan, Refusal, make_plan, named
from .cargo import Cargo, Code
from .checkout import Checkout, GitError, read_status
from .disk import GONE, Disk, is_plain_file
from .incoming import COPIES, INTENDED, STAGED_PATCH, Worktree, carry_out
from .incoming_files import After, Before, Past, Tree, incoming_paths


def note_before(checkout: Checkout, cargo: Cargo, plan: Plan, backup: Path) -> Before:
    """Copy the files that will be overwritten into `backup`. Raises GitError or OSError."""
    code = cargo.code
    written = incoming_paths(code, plan.current, plan.target).union(plan.replaced)
    disk = Disk(checkout, names=written)
    found = {path: disk.fingerprint(path) for path in sorted({*plan.replaced, *code.files})}
    files = {path: each for path, each in found.items() if each == GONE or is_plain_file(each)}
    Worktree(checkout).copy_out([path for path, each in files.items() if each != GONE], plan, backup)
    theirs = code.branch if code.branch != checkout.branch else None
    their_commit = checkout.branches().get(theirs) if theirs else None
    off_disk = [path for path in checkout.outside_sparse_checkout() if files.get(path) == GONE]
    committed = {path: plan.current.get(path, GONE) for path in written}
    return Before(checkout.branch, checkout.commit, theirs, their_commit, files, committed, off_disk)


def note_after(checkout: Checkout, cargo: Cargo, plan: Plan) -> After:
    """Raises GitError or OSError."""
    return After(cargo.code.branch, plan.tip, *_uncommitted(checkout, cargo.code.files))


def plan_undo(
    checkout: Checkout, before: Before, after: After, backup: Path, *, was_interrupted: bool
) -> tuple[Cargo, Plan]:
    """It changes nothing. Raises Refusal, GitError or OSError."""
    _check_branches(checkout, before, after, was_interrupted=was_interrupted)
    if not was_interrupted:
        _check_files(checkout, after)
    contents = {
        path: (backup / COPIES / path).read_bytes() for path, each in before.files.items() if each != GONE
    }
    # A file that was missing is left out, unless it must be deleted: a folder may have had its name.
    files = {
        path: each for path, each in before.files.items() if each != GONE or before.committed[path] != GONE
    }
    bases = (before.commit,) if before.commit else ()
    cargo = Cargo(Code(before.branch, before.commit, bases, 0, files, {}), b"", contents)
    past = Past(
        (after.files,),
        was_interrupted=was_interrupted,
        begun=before.committed,
        kept=after.files,
        is_undo=True,
    )
    try:
        return cargo, make_plan(checkout, cargo, past)
    except Refusal as refusal:
        raise Refusal(str(refusal).replace("apply` again", "apply --undo` again")) from None


def carry_out_undo(checkout: Checkout, before: Before, cargo: Cargo, plan: Plan, backup: Path) -> None:
    """Raises GitError or OSError."""
    carry_out(checkout, cargo, plan, backup=backup / "undone")
    worktree, patch = Worktree(checkout), backup / STAGED_PATCH
    if before.commit:
        worktree.git("reset", "--quiet")
    if patch.stat().st_size:
        worktree.git("apply", "--cached", "--whitespace=nowarn", str(patch))
    if (backup / INTENDED).exists():
        intended = os.fsdecode((backup / INTENDED).read_bytes()).split("\0")[:-1]
        with suppress(GitError):  # Git refuses outside a sparse checkout. The file itself is back.
            worktree.git_on(intended, "add", "--force", "--intent-to-add")
    worktree.update_index("--skip-worktree", before.off_disk)
    if before.their_branch and before.their_commit:
        worktree.git("update-ref", f"refs/heads/{before.their_branch}", before.their_commit)
    elif before.their_branch and checkout.has_branch(before.their_branch):
        worktree.git("branch", "--quiet", "-D", "--", before.their_branch)


def _check_branches(checkout: Checkout, before: Before, after: After, *, was_interrupted: bool) -> None:
    if before.commit is None and after.commit:
        raise Refusal("this clone had no commit before the last apply, so there is nothing to go back to.")
    heads = [(after.branch, after.commit), *([(before.branch, before.commit)] if was_interrupted else [])]
    has_left_its_branch = before.branch not in (None, after.branch)
    has_moved = (checkout.branch, checkout.commit) not in heads or (
        has_left_its_branch and checkout.branches().get(before.branch or "") not in (before.commit, None)
    )
    if before.their_branch and was_interrupted:
        has_moved |= checkout.branches().get(before.their_branch) not in (after.commit, before.their_commit)
    if has_moved:
        raise Refusal("a branch or HEAD has moved since the last apply, so an undo could lose commits.")
    if before.their_branch and checkout.is_checked_out_elsewhere(before.their_branch):
        raise Refusal(f"`{before.their_branch}` is checked out in another worktree. Switch that one first.")


def _check_files(checkout: Checkout, after: After) -> None:
    files, index = _uncommitted(checkout, after.files)
    changed = sorted(path for path, each in files.items() if after.files.get(path) != each)
    if changed or index != after.index_digest:
        raise Refusal(
            f"this has changed since the last apply: {named(changed) or 'what is staged'}. "
            "An undo needs the worktree as the apply left it."
        )


def _uncommitted(checkout: Checkout, others: Collection[str]) -> tuple[Tree, str]:
    """The fingerprints of the uncommitted files and the others, and a digest of the index."""
    status = read_status(checkout)
    paths = status.paths.union(others)
    disk = Disk(checkout, names=paths)
    index = hashlib.sha256(repr(status.staged.fingerprints()).encode()).hexdigest()
    return {path: disk.fingerprint(path) for path in paths}, index
