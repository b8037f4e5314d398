"""The data repository's local side: commits, moving the branch without hiding a file, locks and packing."""

import copy
import functools
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from ._runner import (
    Config,
    GitError,
    GitTimeout,
    Output,
    operation_under_way,
    ref_of_head,
    run,
    start_directly,
    start_with_gitpython,
)
from .background import lock_on, start_in_background

# Stopping a local step halfway does more harm than waiting, so those do not share the call's deadline.
_LOCAL_SECONDS = 60
_FILES_PER_COMMIT = 2000  # Git compares every path with every pathspec.
_NEW_FILE_STATUSES = ("??", "!!", "A ", "AM", " A")  # Untracked, ignored, or staged in some way.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "commit.gpgsign=false",
    "push.gpgsign=false",
    "core.safecrlf=false",
    "core.fsmonitor=false",
    "merge.directoryRenames=false",
    "rebase.updateRefs=false",
    "rebase.autoSquash=false",
    "rebase.rebaseMerges=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
    "maintenance.auto=false",
)

_MAX_LOOSE_BYTES = 4_000_000
_MAX_PACKS = 12
_BLOCK_BYTES = 4096  # The least that a file takes on most disks.
_PACKING_SECONDS = 3600
# Listings differ by one line each, so a long chain of differences saves many whole copies.
_REPACK = ("repack", "-d", "-l", "-n", "-q", "--depth=500")


class LockTimeout(Exception):
    """Another of our processes held the data repository for the whole deadline."""


class Busy(GitError):
    """The user is in the middle of something. A commit made now could be deleted by their next step."""


class Conflict(GitError):
    """The remote's changes and the local ones do not combine."""

    def __init__(self, files: list[str], upstream: str = "") -> None:
        super().__init__(files, upstream)
        self.files = files
        self.upstream = upstream
        """The remote and its branch, as `git pull` takes them."""


class Repository:
    """The repository that holds the data folder, for the length of one call."""

    def __init__(self, root: Path, folder: Path, *, timeout: float) -> None:
        self.root = root
        self.projects = (folder / "projects").relative_to(root).as_posix()
        self._deadline = time.monotonic() + timeout
        # The ceiling keeps Git from passing over a broken repository to a parent one.
        self._environment = {"GIT_CEILING_DIRECTORIES": str(root.parent)}
        self._settings: tuple[str, ...] = _SETTINGS
        found = self.query("rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
        git_dir, common_dir, self.hash_name = found.checked().rsplit("\n", 2)
        self.git_dir = Path(git_dir)
        self.common_dir = root / common_dir
        """Where the objects and branches are. It differs from `git_dir` in a linked worktree."""
        self.config = Config.read(self.query)
        self._settings += self.config.hooks_off()

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def with_deadline_in(self, seconds: float) -> "Repository":
        """The same open repository, with a deadline of its own."""
        twin = copy.copy(self)
        twin._deadline = time.monotonic() + seconds
        return twin

    def with_objects_in(self, scratch: Path) -> "Repository":
        """The same repository, but with its new objects in a folder that will be deleted."""
        borrowed = scratch / "objects" / "info" / "alternates"
        borrowed.parent.mkdir(parents=True)
        borrowed.write_bytes(os.fsencode(self.common_dir / "objects"))
        twin = copy.copy(self)
        twin._environment = self._environment | {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        return twin

    def query(self, *arguments: str) -> Output:
        """Run a quick local command that only reads."""
        return self._run(self.root, arguments, max(self.seconds_left, 1))

    def network(self, *arguments: str) -> Output:
        """Run a command that must end by the call's deadline."""
        if not self.seconds_left:
            raise GitTimeout("the deadline had passed")
        return self._run(self.root, ("-c", "gc.auto=0", *arguments), self.seconds_left)

    def change(self, *arguments: str, folder: Path | None = None) -> Output:
        """Run a local command that writes."""
        return self._run(folder or self.root, ("-c", "gc.auto=0", *arguments), _LOCAL_SECONDS)

    def branch(self) -> str:
        """The current branch. Raises Busy when there is none, or an operation is under way."""
        if operation := operation_under_way(self.git_dir, self.query):
            raise Busy(f"a {operation} is in progress")
        ref = ref_of_head(self.git_dir, self.query)
        if not ref:
            raise Busy("HEAD is detached")
        return ref.removeprefix("refs/heads/")

    def resolve(self, ref: str) -> str | None:
        """The commit that a ref names, if it exists."""
        return self.query("rev-parse", "--verify", "--quiet", ref).stdout.strip() or None

    def contains(self, descendant: str, ancestor: str) -> bool:
        return self.query("merge-base", "--is-ancestor", ancestor, descendant).ok

    def commits_since(self, commit: str | None) -> int:
        """How many of HEAD's commits that one lacks. With none given, all of them."""
        if not self.resolve("HEAD"):
            return 0
        return int(self.query("rev-list", "--count", f"{commit}..HEAD" if commit else "HEAD", "--").checked())

    def lacks_checkpoints_of(self, commit: str) -> bool:
        """Whether the commit has checkpoints that never reached HEAD. In doubt, it has."""
        added = self.query("diff-tree", "-r", "--diff-filter=A", "HEAD", commit, "--", self.projects)
        if not added.ok:
            return True
        # If HEAD descends from the commit, the files did arrive and were deleted since.
        return bool(added.stdout) and not self.contains("HEAD", commit)

    def uncommitted(self) -> list[str]:
        """Files in a checkpoints folder that HEAD lacks. A killed save may have staged its own."""
        paths = [path for status, path in self._statuses() if status in _NEW_FILE_STATUSES]
        return [path for path in paths if PurePosixPath(path).parent.name == "checkpoints"]

    def changed_by_hand(self) -> list[str]:
        """Committed files under `projects` that were edited or deleted since, staged or not."""
        return [path for status, path in self._statuses() if status not in _NEW_FILE_STATUSES]

    def commit_new(self, is_valid: Callable[[Path], bool], *, first: Path | None = None) -> None:
        """Commit `first` alone, then every valid checkpoint that an earlier failure left uncommitted."""
        paths = self.uncommitted()
        own = first.relative_to(self.root).as_posix() if first else None
        if first and own in paths:
            self._commit([own], f"Save checkpoint {first.stem}")
        elif own and not self.resolve(f"HEAD:{own}"):  # Another process may have committed it for us.
            raise GitError(f"Git does not see {first}")
        earlier = [path for path in paths if path != own and is_valid(self.root / path)]
        for start in range(0, len(earlier), _FILES_PER_COMMIT):
            self._commit(earlier[start : start + _FILES_PER_COMMIT], "Add checkpoints saved earlier")

    def commit_deletion(self, file: Path) -> None:
        """Commit that one file is gone, if it was ever committed."""
        path = file.relative_to(self.root).as_posix()
        if self.resolve(f"HEAD:{path}"):
            message = f"Forget checkpoint {file.stem}"
            self.change(*self._identity, "commit", "--quiet", "--only", "-m", message, "--", path).checked()

    def catch_up(self, branch: str, upstream: str) -> None:
        """Give the branch the result of a rebase on upstream, with every local file in place throughout."""
        head = self.resolve("HEAD")
        if head == upstream:
            return
        shared = self.query("merge-base", head, upstream).stdout.strip() if head else None
        if shared == upstream:
            return
        tip = upstream
        if head and head != shared:  # There are local commits to replay.
            tip = self._rebased(head, upstream)
        moved = self._move(branch, head, tip)
        if not moved.ok and self._remove_empty_leftovers(tip):
            moved = self._move(branch, head, tip)
        moved.checked()
        # Git removes a folder with its last file, and a data folder without this one is refused.
        (self.root / self.projects).mkdir(mode=0o700, exist_ok=True)

    def _statuses(self) -> list[tuple[str, str]]:
        listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored")
        records = self._run(self.root, (*listing, "--", self.projects), _LOCAL_SECONDS).checked().split("\0")
        return [(record[:2], record[3:]) for record in records if record]

    def _move(self, branch: str, head: str | None, tip: str) -> Output:
        if (self.branch(), self.resolve("HEAD")) != (branch, head):
            raise GitError("the repository changed during the pull")
        return self.change("checkout", "--quiet", "--no-overwrite-ignore", "--no-track", "-B", branch, tip)

    def _remove_empty_leftovers(self, tip: str) -> bool:
        """A checkout that was killed leaves an empty file, which blocks the next. Says if there was one."""
        empty = [path for path in self.uncommitted() if (self.root / path).lstat().st_size == 0]
        leftovers = [path for path in empty if self.resolve(f"{tip}:{path}")]
        for path in leftovers:
            (self.root / path).unlink()
        return bool(leftovers)

    def _rebased(self, head: str, upstream: str) -> str:
        # In the real folder, a rebase takes unpushed checkpoints off the disk until it is done.
        scratch = self.git_dir / "session-handoff-rebase"
        record = self.common_dir / "worktrees" / scratch.name
        _remove(scratch, record)
        try:
            self.change("worktree", "add", "--force", "--force", "--detach", str(scratch), head).checked()
            rebase = self.change(*self._identity, "rebase", "--no-autostash", upstream, folder=scratch)
            if not rebase.ok:
                unmerged = self.change("diff", "-z", "--name-only", "--diff-filter=U", folder=scratch).stdout
                if unmerged:
                    raise Conflict(unmerged.split("\0")[:-1])
                rebase.checked()
            return self.change("rev-parse", "HEAD", folder=scratch).checked()
        finally:
            _remove(scratch, record)

    def _commit(self, paths: list[str], message: str) -> None:
        listing = self.git_dir / "session-handoff-paths"
        listing.write_bytes(os.fsencode("\0".join(paths)))
        pathspec = (f"--pathspec-from-file={listing}", "--pathspec-file-nul")
        self.change("add", "--force", *pathspec).checked()
        try:
            self.change(*self._identity, "commit", "--quiet", "--only", "-m", message, *pathspec).checked()
        except GitError:
            with suppress(GitError):  # Left staged, they would be deleted by the user's `reset --hard`.
                self.change("reset", "--quiet", *pathspec)
            raise

    @functools.cached_property
    def _identity(self) -> tuple[str, ...]:
        if all(self.query("var", f"GIT_{role}_IDENT").ok for role in ("AUTHOR", "COMMITTER")):
            return ()
        return ("-c", "user.name=Session Handoff", "-c", "user.email=session-handoff@localhost")

    def _run(self, folder: Path, arguments: tuple[str, ...], timeout: float) -> Output:
        return run(
            folder,
            arguments,
            start=start_with_gitpython,
            timeout=timeout,
            settings=self._settings,
            environment=self._environment,
        )


def _remove(worktree: Path, record: Path) -> None:
    # We delete the folders ourselves. After a kill `git worktree remove` may refuse,
    # and `git worktree prune` would also touch the user's own worktrees.
    for folder in (worktree, record):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def locked(repository: Repository, name: str = "session-handoff.lock") -> Iterator[None]:
    """Keep our other processes out, waiting for them until the call's deadline. Raises LockTimeout.

    The main lock is never held during a network step, so one process's hanging push delays no other's save.
    """
    lock = lock_on(repository.git_dir / name)
    try:
        lock.acquire(timeout=repository.seconds_left)
    except TimeoutError:
        raise LockTimeout from None
    try:
        yield
    finally:
        lock.release()


def pack_if_due(git_dir: Path) -> None:
    """Start packing in a process that outlives ours, so that no save waits for it.

    Each commit writes the project's whole file listing anew, and only packing stores those as differences.
    `git gc` is not used: it counts objects and not bytes, and it locks refs, which could fail a save.
    """
    with suppress(OSError):  # Packing is housekeeping, and the next save tries again.
        if _is_packing_due(git_dir):
            start_in_background(__name__, str(git_dir))


def _is_packing_due(git_dir: Path) -> bool:
    objects = git_dir / "objects"
    loose_bytes = sum(max(file.stat().st_size, _BLOCK_BYTES) for file in objects.glob("??/*"))
    packs = [pack for pack in objects.glob("pack/pack-*.pack") if not pack.with_suffix(".keep").exists()]
    return loose_bytes > _MAX_LOOSE_BYTES or len(packs) > _MAX_PACKS


def _pack(git_dir: Path) -> None:
    """Pack what is loose, and merge all packs if that was not enough. No object is ever dropped."""

    def repack(*options: str) -> None:
        command = (f"--git-dir={git_dir}", *_REPACK, *options)
        run(
            git_dir, command, start=start_directly, timeout=_PACKING_SECONDS, settings=["pack.threads=1"]
        ).checked()

    # If the lock is held, another process is already packing.
    with suppress(GitError, OSError), lock_on(git_dir / "session-handoff-pack.lock").acquire(timeout=0):
        repack()
        if _is_packing_due(git_dir):
            repack("-a", "--keep-unreachable")


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    _pack(Path(sys.argv[1]))
