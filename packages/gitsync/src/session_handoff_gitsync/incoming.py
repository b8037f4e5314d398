"""Brings a parcel into a worktree. Nothing else in Session Handoff writes to the user's code repository.

The steps are ordered so that a kill loses nothing, and a second run finishes the job.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ._incoming_plan import Plan, Refusal, make_plan, named, set_aside
from ._runner import GitError, run, stale_lock_files, start_directly
from .background import lock_on
from .cargo import Cargo, Received
from .checkout import Checkout, read_status_now, unfinished_operation
from .disk import (
    EXECUTABLE_MODE,
    GONE,
    LF,
    PLAIN_MODE,
    Disk,
    batches,
    checkout_endings,
    folders_of,
    twins_among,
    with_ending,
)
from .incoming_files import Past

__all__ = ["Past", "Plan", "Refusal", "carry_out", "make_plan"]

_SECONDS = 300
_LOCK_SECONDS = 60
_RUNNING = "session-handoff-running"
"""This file exists while one of our Git commands writes, and stays if that is killed."""
_WITHOUT_A_SIGNAL = range(129)
_OWN_LOCK_SECONDS = 5
COPIES, STAGED_PATCH, INTENDED = "files", "staged.patch", "intended"
"""In a backup: the replaced files, what was staged, and the paths that had `git add --intent-to-add`."""
# A hook may be a script in the worktree, which the parcel could have changed.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "merge.autoStash=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "lfs.skipdownloaderrors=true",  # An unpushed commit's large files are on no server yet.
)


@contextmanager
def one_at_a_time(lock_file: Path) -> Iterator[None]:
    """Wait for the worktree's other apply. The lock ends with its holder. Raises Refusal."""
    lock = lock_on(lock_file)
    try:
        lock.acquire(timeout=_LOCK_SECONDS)
    except TimeoutError:
        raise Refusal("another `session-handoff apply` is running here. Wait for it to end.") from None
    except OSError as error:
        raise Refusal(f"{lock_file} cannot be locked ({error.strerror}). Check that folder's disk.") from None
    try:
        yield
    finally:
        lock.release()


def clear_own_locks(checkout: Checkout) -> None:
    """A Git command of ours that was killed outright leaves lock files, which date from its start.

    Any other lock file may be a running program's, and stays. Raises OSError.
    """
    running = checkout.git_dir / _RUNNING
    if running.exists():
        for file in stale_lock_files(checkout.git_dir, checkout.common_dir):
            if 0 <= file.stat().st_mtime - running.stat().st_mtime < _OWN_LOCK_SECONDS:
                file.unlink()
        running.unlink()


def carry_out(checkout: Checkout, cargo: Cargo, plan: Plan, *, backup: Path) -> None:
    """The replaced files are first copied into `backup`. Raises GitError or OSError."""
    worktree, files = Worktree(checkout), cargo.code.files
    worktree.copy_out(plan.replaced, plan, backup)
    if cargo.code.commits:
        worktree.staging.write_bytes(cargo.bundle)
        worktree.git("bundle", "unbundle", str(worktree.staging))
    worktree.revert(plan)
    worktree.switch(cargo.code.branch, plan.tip)
    worktree.show_in_sparse_checkout(files)
    # Deletions go first, since a new folder may take a deleted file's name.
    deleted = [path for path, fingerprint in files.items() if fingerprint == GONE and path in plan.target]
    for path in deleted:
        worktree.delete(path)
    for path, content in cargo.contents.items():
        worktree.write(path, with_ending(content, LF) if path in cargo.normalised else content, files[path])
    # Git is asked only now, because the parcel may have brought a `.gitattributes`.
    for path, ending in checkout_endings(checkout, sorted(cargo.normalised)).items():
        if ending != LF:
            worktree.write(path, with_ending(cargo.contents[path], ending), files[path])
    worktree.stage_changes_of_case(deleted, cargo.contents)
    worktree.staging.unlink(missing_ok=True)


def fetch_code(checkout: Checkout, *, seconds: float) -> None:
    """It moves only the remote's branches. Raises GitError."""
    settings = (*_SETTINGS, *checkout.config().hooks_off())
    arguments = ("fetch", "--quiet", "--no-recurse-submodules", "origin")
    run(
        checkout.root, arguments, start=start_directly, timeout=seconds, settings=settings, is_private=False
    ).checked()


def check_switch(checkout: Checkout) -> set[str]:
    """Returns the untracked files, which stay. Raises Refusal if other work would go along."""
    status = read_status_now(checkout)
    if operation := unfinished_operation(checkout, status):
        raise Refusal(f"a {operation} is in progress in {checkout.root}. Finish or abort it.")
    if status.tracked:
        raise Refusal(
            f"{checkout.root} has uncommitted changes, which would go along to the task's branch. "
            "Commit or stash them, or give that branch a worktree with `git worktree add`."
        )
    return status.untracked


def switch_branch(checkout: Checkout, branch: str) -> None:
    """Raises GitError."""
    Worktree(checkout).git("switch", "--quiet", "--no-overwrite-ignore", "--", branch)


def check_fast_forward(checkout: Checkout, branch: str) -> None:
    """Raises Refusal if the remote's commits change an uncommitted file, or GitError."""
    pushed = checkout.changed_paths(f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    if clashes := sorted(read_status_now(checkout).paths.intersection(pushed)):
        raise Refusal(
            f"the pushed commits also change files that are uncommitted here: {named(clashes)}. "
            "If the other machine carried on from these, they are outdated. "
            f"{set_aside(checkout, clashes)}, and try again."
        )


def fast_forward(checkout: Checkout, branch: str) -> None:
    """Bring the branch, which is checked out, up to the remote's. Raises GitError."""
    Worktree(checkout).git(
        "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", f"refs/remotes/origin/{branch}"
    )


def received_from(checkout: Checkout, cargo: Cargo, plan: Plan, past: Past) -> Received:
    """For a plan that was carried out. Raises OSError, or GitError if a file is not as it was sent."""
    files = cargo.code.files
    sent_modes = {path: files[path].partition(" ")[0] for path in cargo.contents}
    disk = Disk(checkout, names=files, modes=sent_modes)
    for path in cargo.contents.keys() - cargo.normalised:
        if disk.read(path)[1] != cargo.contents[path]:
            raise GitError(f"another program changed {path} meanwhile")
    return Received(
        files={path: disk.fingerprint(path) for path in files},
        normalised=sorted(cargo.normalised),
        modes={
            path: mode
            for path, mode in sent_modes.items()
            if not plan.target.get(path, PLAIN_MODE).startswith(mode)
        },
        # A kept file that the user has edited since must not pass for an untouched one.
        kept={path: past.kept.get(path) or disk.fingerprint(path) for path in plan.changes.kept},
    )


class Worktree:
    """The steps that write. Each may be done twice."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._root = checkout, checkout.root
        self._settings = (*_SETTINGS, *checkout.config().hooks_off())
        self.staging = checkout.git_dir / "session-handoff-staging"
        """A file is written here first, so that a kill leaves no half of one in the worktree."""

    def git(self, *arguments: str) -> None:
        running = self._checkout.git_dir / _RUNNING
        running.touch()
        output = run(
            self._root,
            arguments,
            start=start_directly,
            timeout=_SECONDS,
            settings=self._settings,
            is_private=False,
        )
        if output.status in _WITHOUT_A_SIGNAL:
            running.unlink()
        output.checked()

    def copy_out(self, paths: Collection[str], plan: Plan, backup: Path) -> None:
        """A copy that is there already stays, since it is from before a first run changed anything."""
        backup.mkdir(parents=True, exist_ok=True)
        partial, patch = backup / "partial", backup / STAGED_PATCH
        for path in paths:
            copy = backup / COPIES / path
            if os.path.isfile(self._root / path) and not os.path.lexists(copy):
                shutil.copy2(self._root / path, partial, follow_symlinks=False)
                # A first run may have put a folder in a file's place.
                with suppress(FileExistsError, NotADirectoryError):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    partial.rename(copy)
                partial.unlink(missing_ok=True)
        # The index may hold a version of a file that is neither committed nor on the disk.
        if self._checkout.commit and plan.has_staged_changes and not patch.exists():
            apart = "--ita-invisible-in-index"  # Otherwise an intended file counts as a staged, empty one.
            self.git(
                "diff-files", apart, "--diff-filter=A", "--name-only", "-z", f"--output={backup / INTENDED}"
            )
            self.git("diff-index", apart, "--cached", "--binary", f"--output={partial}", "HEAD", "--")
            partial.rename(patch)
        patch.touch()

    def revert(self, plan: Plan) -> None:
        self.git_on(plan.replaced, "reset", "--quiet")
        for path in plan.replaced:
            if path not in plan.current:
                self.delete(path)
        committed = [path for path in plan.replaced if path in plan.current]
        self.git_on(committed, "checkout", "--quiet", "--ignore-skip-worktree-bits")

    def show_in_sparse_checkout(self, paths: Collection[str]) -> None:
        """Git would not notice a change to a file outside the checkout's patterns."""
        if paths:
            outside = [path for path in self._checkout.outside_sparse_checkout() if path in paths]
            self.update_index("--no-skip-worktree", outside)

    def stage_changes_of_case(self, deleted: list[str], written: Collection[str]) -> None:
        """Where Git ignores case, it sees such a rename only in the index."""
        if self._checkout.config().is_true("core.ignorecase"):
            twins = twins_among([*deleted, *written])
            self.update_index("--force-remove", sorted(twins.intersection(deleted)))
            self.git_on(sorted(twins.intersection(written)), "add", "--force", "--intent-to-add")

    def update_index(self, option: str, paths: list[str]) -> None:
        for batch in batches(paths):
            self.git("update-index", option, "--", *batch)

    def switch(self, branch: str | None, tip: str | None) -> None:
        if tip is None:
            self.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        elif (branch, tip) != (self._checkout.branch, self._checkout.commit):
            is_new = branch != self._checkout.branch and branch not in self._checkout.branches()
            onto = ("--no-track", "-B", branch) if branch else ("--detach",)
            self.git("checkout", "--quiet", "--no-overwrite-ignore", *onto, tip, "--")
            if branch and is_new:
                with suppress(GitError):  # The branch may never have been pushed.
                    self.git("branch", "--quiet", f"--set-upstream-to=refs/remotes/origin/{branch}")

    def delete(self, path: str) -> None:
        file = self._inside(path)
        if os.path.islink(file) or os.path.isfile(file):
            file.unlink()
        with suppress(OSError):  # Like Git, it takes a folder away with its last file.
            for folder in folders_of(path):
                if (self._root / folder).samefile(os.curdir):
                    break  # The user's shell would be left in a folder that is gone.
                (self._root / folder).rmdir()

    def write(self, path: str, content: bytes, fingerprint: str) -> None:
        file = self._inside(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        if os.path.islink(file):
            file.unlink()
        elif os.path.isdir(file):
            for folder, _, _ in os.walk(file, topdown=False):
                os.rmdir(folder)
        is_executable = fingerprint.startswith(EXECUTABLE_MODE)
        self.staging.unlink(missing_ok=True)
        self.staging.touch(mode=0o777 if is_executable else 0o666)  # The user's umask applies.
        self.staging.write_bytes(content)
        shutil.move(self.staging, file)

    def _inside(self, path: str) -> Path:
        file = self._root / path
        if any(os.path.islink(self._root / folder) for folder in folders_of(path)):
            raise GitError(f"{path} lies behind a symlink")
        return file

    def git_on(self, paths: list[str], *command: str) -> None:
        if paths:
            self.staging.write_bytes(os.fsencode("\0".join(paths)))
            self.git(*command, f"--pathspec-from-file={self.staging}", "--pathspec-file-nul")
