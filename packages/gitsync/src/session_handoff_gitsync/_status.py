"""`git status` without the user's filters, which are programs that may write, as Git LFS does."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from ._runner import GitError
from .checkout import Checkout

_FILTERS_OFF = ("clean=", "process=", "required=false")
_LFS_POINTER = re.compile(r"version https://git-lfs\S+\noid sha256:(\w+)\nsize \d+\n")
_MAX_POINTER_BYTES = 1024
# These two bound the time that a repository full of touched files can cost.
_MAX_POINTERS = 50
_MAX_HASHED_BYTES = 20_000_000


class Status(NamedTuple):
    """The uncommitted paths."""

    tracked: set[str]
    untracked: set[str]
    doubtful: set[str]
    """Those of the tracked that may be clean: only their filter could tell."""

    @property
    def paths(self) -> set[str]:
        return self.tracked | self.untracked


def read(checkout: Checkout) -> Status:
    """What is uncommitted. Raises GitError."""
    return checkout.early_status.wait() if checkout.early_status else read_now(checkout)


def read_now(checkout: Checkout) -> Status:
    filters = _filter_names(checkout, checkout.root)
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
    )


def _filter_names(checkout: Checkout, folder: Path) -> set[str]:
    """The filters of the repository and of its submodules, which `git status` enters too."""
    keys = checkout.git("-C", str(folder), "config", "--list", "--name-only", "-z").checked()
    names = set(re.findall(r"(?:^|\0)filter\.([^\0]*)\.(?:clean|process|required)(?=\0)", keys))
    index = checkout.git("-C", str(folder), "ls-files", "--stage", "-z").checked()
    for submodule in re.findall(r"\x00160000 \w+ \d\t([^\0]+)", f"\0{index}"):
        if (folder / submodule / ".git").exists():
            names |= _filter_names(checkout, folder / submodule)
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
