"""Reads the user's code repository and its uncommitted files, and never writes to it."""

import copy
import hashlib
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ._runner import Config, GitError, Output, operation_under_way, ref_of_head, run, start_directly
from .background import Early
from .roots import main_worktree_of

if TYPE_CHECKING:
    from session_handoff_schema import Workspace

__all__ = ["Checkout", "GitError"]

_COMMAND_SECONDS = 2
_TOTAL_SECONDS = 5
# A file-system monitor writes under .git, and a partial clone would fetch a commit that it lacks.
_SETTINGS = ("core.fsmonitor=false", "protocol.allow=never")
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1"}
TRUNKS = ("main", "master", "develop", "trunk")
_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")

SUBMODULE_MODE = "160000"

_FILTERS_OFF = ("clean=", "process=", "required=false")
_LFS_POINTER = re.compile(r"version https://git-lfs\S+\noid sha256:(\w+)\nsize \d+\n")
_MAX_POINTER_BYTES = 1024
# These two bound the time that a repository full of touched files can cost.
_MAX_POINTERS = 50
_MAX_HASHED_BYTES = 20_000_000


class Index(NamedTuple):
    """Git's listing of the index. It may be large, so each question searches the text."""

    listing: str

    @classmethod
    def read(cls, git: Callable[..., Output]) -> "Index":
        # A record is a tag, a mode, an id, a stage, a tab and the path. Here a NUL comes before each.
        return cls("\0" + git("ls-files", "--stage", "-v", "-z").checked())

    def paths(self, *, mode: str = r"\d+") -> set[str]:
        return set(re.findall(rf"\0. {mode} \w+ \d\t([^\0]+)", self.listing))

    def fingerprints(self) -> dict[str, str]:
        """The mode and the blob's id of each path."""
        return {path: each for each, path in re.findall(r"\0. (\d+ \w+) \d\t([^\0]+)", self.listing)}

    def has_conflicts(self) -> bool:
        return re.search(r"\0. \d+ \w+ [123]\t", self.listing) is not None

    def overlooked(self) -> list[tuple[str, str]]:
        """The tag and the path of each file whose changes Git was told to overlook."""
        return re.findall(r"\0([hsS]) \d+ \w+ \d\t([^\0]+)", self.listing)


class Status(NamedTuple):
    """The uncommitted paths."""

    tracked: set[str]
    untracked: set[str]
    doubtful: set[str]
    """Those of the tracked that may be clean: only their filter could tell."""
    staged: Index

    @property
    def paths(self) -> set[str]:
        return self.tracked | self.untracked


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
        self._branches: dict[str, str] | None = None
        self._seconds_left = seconds or _TOTAL_SECONDS
        self._command_seconds = seconds or _COMMAND_SECONDS
        remote = Early(self._remote)
        git_dir, common_dir, commit = self._locate()
        self.git_dir, self.common_dir = git_dir, common_dir
        self.commit = commit
        self.branch = self._branch()
        self.remote = remote.wait()
        is_linked = git_dir != common_dir
        self.main_root = main_worktree_of(common_dir) if is_linked else root

    def refreshed(self, *, seconds: float) -> "Checkout":
        """The same worktree with a new time budget, its HEAD read again, and later answers forgotten."""
        fresh = copy.copy(self)
        fresh.early_status = fresh._config = fresh._branches = None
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
                only_reads=True,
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

    def branches(self) -> dict[str, str]:
        """The commit of each local branch, which Git is asked for only once."""
        if self._branches is None:
            listing = self.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads").checked()
            self._branches = {name: tip for tip, name in re.findall(r"(\w+) refs/heads/(.+)", listing)}
        return self._branches

    def outside_sparse_checkout(self) -> list[str]:
        """The paths that a sparse checkout leaves off the disk. Any other checkout has none."""
        if not self.config().is_true("core.sparsecheckout"):
            return []
        return [path for _, path in Index.read(self.git).overlooked()]

    def is_ancestor(self, commit: str, of: str = "HEAD") -> bool:
        return self.git("merge-base", "--is-ancestor", commit, of).ok

    def changed_paths(self, old: str | None, new: str = "HEAD") -> list[str]:
        """The paths that differ between two commits. Without an old one, all that the new one has."""
        command = ("diff-tree", "--no-renames", old) if old else ("ls-tree",)
        return self.git(*command, "-r", "-z", "--name-only", new, "--").checked().split("\0")[:-1]

    def has_ended(self, saved: "Workspace") -> bool:
        """Whether the branch of that save is since deleted, or merged into what is checked out."""
        if saved.branch is None:
            return saved.commit is None or self.is_ancestor(saved.commit)
        ref = f"refs/heads/{saved.branch}"  # The prefix keeps stored text from being read as an option.
        if not self._has_ref(ref):
            return True
        # Other branches contain the trunk all the time, and that does not end the work on it.
        if saved.branch in TRUNKS:
            return False
        # Git also calls a branch merged when it never got a commit of its own.
        return self.is_ancestor(ref) and not self._never_moved(ref)

    def is_checked_out_elsewhere(self, branch: str) -> bool:
        """Whether another worktree is on that branch."""
        if branch == self.branch or not (self.common_dir / "worktrees").exists():
            return False
        return self.worktree_on(branch) is not None

    def worktree_on(self, branch: str) -> Path | None:
        """The worktree that is on that branch. Git lists one whose folder was deleted, too."""
        if branch == self.branch:
            return self.root
        for entry in self.git("worktree", "list", "--porcelain").stdout.split("\n\n"):
            first, *rest = entry.split("\n")
            if f"branch refs/heads/{branch}" in rest:
                return Path(first.removeprefix("worktree "))
        return None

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


def _ref_being_rebased(git_dir: Path) -> str:
    for folder in _REBASE_FOLDERS:
        with suppress(OSError):
            return os.fsdecode((git_dir / folder / "head-name").read_bytes())
    return ""


def unfinished_operation(checkout: Checkout, status: Status) -> str | None:
    """What Git is in the middle of. A conflict from `stash pop` shows only in the index."""
    operation = operation_under_way(checkout.git_dir, checkout.git)
    return operation or ("conflict resolution" if status.staged.has_conflicts() else None)


def read_status(checkout: Checkout) -> Status:
    """What is uncommitted. Raises GitError."""
    return checkout.early_status.wait() if checkout.early_status else read_status_now(checkout)


def read_status_now(checkout: Checkout) -> Status:
    """`git status` without the user's filters, which are programs that may write, as Git LFS does."""
    index = Index.read(checkout.git)
    filters = _filter_names(checkout, checkout.root, checkout.config(), index)
    if any("=" in name for name in filters):
        raise GitError("a Git filter with `=` in its name cannot be turned off; rename it")
    settings = [f"filter.{name}.{off}" for name in filters for off in _FILTERS_OFF]
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
    listing = checkout.git("status", *options, settings=settings).checked()
    # A record is two status letters, a space and the path.
    records = [(record[:2], record[3:]) for record in listing.split("\0") if record]
    edited = {path for letters, path in records if letters == " M"}
    clean, doubtful = _second_look(checkout, edited) if filters and edited else (set(), set())
    return Status(
        tracked={path for letters, path in records if letters != "??"} - clean,
        untracked={path for letters, path in records if letters == "??"},
        doubtful=doubtful,
        staged=index,
    )


def _filter_names(checkout: Checkout, folder: Path, config: Config, index: Index) -> set[str]:
    """The filters of the repository and of its submodules, which `git status` enters too."""
    names = set(config.names_in("filter"))
    for path in index.paths(mode=SUBMODULE_MODE):
        submodule = folder / path
        if (submodule / ".git").exists():
            git = partial(checkout.git, "-C", str(submodule))
            names |= _filter_names(checkout, submodule, Config.read(git), Index.read(git))
    return names


def _second_look(checkout: Checkout, edited: set[str]) -> tuple[set[str], set[str]]:
    """The paths that are clean after all, and the doubtful ones.

    Without its filter, a file that was only touched, or only just checked out, looks edited to Git.
    """
    clean, doubtful = set(), set()
    for number, (path, blob_id) in enumerate(_filtered_at_their_old_size(checkout, edited).items()):
        is_clean = _matches_lfs_pointer(checkout, path, blob_id) if number < _MAX_POINTERS else None
        if is_clean is None:
            doubtful.add(path)
        elif is_clean:
            clean.add(path)
    return clean, doubtful


def _filtered_at_their_old_size(checkout: Checkout, paths: set[str]) -> dict[str, str]:
    """Those of the paths that have a filter and the size that the index noted, with their blob ids."""
    with_a_filter = (".", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)")
    options = ("--stage", "--debug", "-z")
    index = checkout.git("--no-literal-pathspecs", "ls-files", *options, "--", *with_a_filter).checked()
    entries = re.findall(r"(?m)^100\d+ (\w+) 0\t([^\0]+)\0[^\0]*?  size: (\d+)", index)
    # The index notes a size of 0 when it does not know, and only the low 32 bits of a large one.
    return {
        path: blob_id
        for blob_id, path, size in entries
        if path in paths and int(size) in (0, size_of(checkout.root / path) % 2**32)
    }


def _matches_lfs_pointer(checkout: Checkout, path: str, blob_id: str) -> bool | None:
    """Whether the file is what the blob points to. None if it is no pointer, or the file is too large."""
    pointer = _LFS_POINTER.fullmatch(checkout.blob(blob_id, _MAX_POINTER_BYTES).decode(errors="replace"))
    if pointer is None or size_of(checkout.root / path) > _MAX_HASHED_BYTES:
        return None
    try:
        return hashlib.sha256((checkout.root / path).read_bytes()).hexdigest() == pointer[1]
    except OSError:
        return None


def size_of(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
