"""Temporary folders. One that a killed process left is removed when the next is made."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = "session-handoff-scratch-"
_LONGEST_USE_SECONDS = 3600


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A new folder that only the user can read. Raises OSError."""
    import tempfile  # It is slow to import, and most calls never need it.

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            _remove_if_abandoned(folder)
    while True:
        with (
            tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name,
            ExitStack() as held,
        ):
            with suppress(OSError):  # On a disk without locks, the folder's age protects it.
                held.enter_context(_locked(Path(name), wait=True))
            if os.path.isdir(name):  # Until it was locked, another process could take it for abandoned.
                yield Path(name)
                return


def _remove_if_abandoned(folder: Path) -> None:
    with ExitStack() as held:
        try:
            held.enter_context(_locked(folder, wait=False))
        except BlockingIOError:
            return
        except OSError:
            if folder.lstat().st_mtime > time.time() - _LONGEST_USE_SECONDS:
                return
        _remove(folder)


def _remove(folder: Path) -> None:
    if sys.platform == "win32":  # Git's objects are read-only, which stops their removal there.
        for file in folder.rglob("*"):
            file.chmod(0o700)
    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, *, wait: bool) -> Iterator[None]:
    """The lock ends with its process, however that dies. Raises BlockingIOError if another holds it."""
    if sys.platform == "win32":
        raise OSError("Windows cannot lock a folder")
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield
        finally:
            os.close(descriptor)
