"""`git status` without the user's filters, which are programs that may write, as Git LFS does."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ._runner import Config, GitError, Output
from .checkout import Checkout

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


def read(checkout: Checkout) -> Status:
    """What is uncommitted. Raises GitError."""
    return checkout.early_status.wait() if checkout.early_status else read_now(checkout)


def read_now(checkout: Checkout) -> Status:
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
