"""Packs the data repository in a process of its own, so that no save waits for it.

Each commit writes the project's whole file listing anew, and only packing stores those as differences.
`git gc` is not used: it counts objects and not bytes, and it locks refs, which could fail a save.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from ._runner import GitError, run, start_directly
from .background import start_in_background

_MAX_LOOSE_BYTES = 4_000_000
_MAX_PACKS = 12
_BLOCK_BYTES = 4096  # The least that a file takes on most disks.
_SECONDS = 3600
# Listings differ by one line each, so a long chain of differences saves many whole copies.
_REPACK = ("repack", "-d", "-l", "-n", "-q", "--depth=500")


def start_if_due(git_dir: Path) -> None:
    """Start packing, and return at once. The process outlives ours, since a command ends too soon."""
    with suppress(OSError):  # Packing is housekeeping, and the next save tries again.
        if _is_due(git_dir):
            start_in_background(__name__, str(git_dir))


def _is_due(git_dir: Path) -> bool:
    objects = git_dir / "objects"
    loose_bytes = sum(max(file.stat().st_size, _BLOCK_BYTES) for file in objects.glob("??/*"))
    packs = [pack for pack in objects.glob("pack/pack-*.pack") if not pack.with_suffix(".keep").exists()]
    return loose_bytes > _MAX_LOOSE_BYTES or len(packs) > _MAX_PACKS


def _pack(git_dir: Path) -> None:
    """Pack what is loose, and merge all packs if that was not enough. No object is ever dropped."""
    import filelock  # It is slow to import, and only the packing process needs it.

    def repack(*options: str) -> None:
        command = (f"--git-dir={git_dir}", *_REPACK, *options)
        run(git_dir, command, start=start_directly, timeout=_SECONDS, settings=["pack.threads=1"]).checked()

    # If the lock is held, another process is already packing.
    with suppress(GitError, OSError), filelock.FileLock(git_dir / "session-handoff-pack.lock", timeout=0):
        repack()
        if _is_due(git_dir):
            repack("-a", "--keep-unreachable")


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    _pack(Path(sys.argv[1]))
