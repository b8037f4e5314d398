"""Writes that are whole and on disk, or did not happen."""

import errno
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

__all__ = ["check_writable", "create_file", "make_folder", "replace_file"]

_IN_USE = (5, 32)  # Windows' codes for "access is denied" and "used by another process".
_PAUSES_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2)


def make_folder(folder: Path) -> None:
    """Create the folder and its missing parents, each private to the user."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _flush(folder.parent)


def create_file(path: Path, content: bytes) -> None:
    """Write a new private file. Raises FileExistsError rather than overwrite one."""
    with _staged(path, content) as staged:
        try:
            os.link(staged, path)
        except OSError:
            if os.path.lexists(path):
                raise FileExistsError(path) from None
            os.rename(staged, path)  # FAT and some network folders have no hard links.


def replace_file(path: Path, content: bytes, *, flush: bool = True) -> None:
    """Write a file, keeping its mode, and writing through it if it is a symlink.

    Without `flush` it is quicker, but a power cut may leave the file damaged.
    """
    target = Path(os.path.realpath(path))
    with _staged(target, content, flush=flush) as staged:
        with suppress(FileNotFoundError):
            shutil.copymode(target, staged)
        for pause in _PAUSES_SECONDS:
            try:
                return move_over(Path(staged), target)
            except OSError as error:
                if not is_in_use(error):
                    raise
                time.sleep(pause)
        return move_over(Path(staged), target)


def is_in_use(error: OSError) -> bool:
    """Whether Windows may have refused only because another program has the file open."""
    return getattr(error, "winerror", None) in _IN_USE


def move_over(staged: Path, target: Path) -> None:
    """Give the target the staged file's content, by a rename wherever one is possible."""
    try:
        os.replace(staged, target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        overwrite(target, staged.read_bytes())  # It is mounted on its own, as in a dev container.


def overwrite(path: Path, content: bytes) -> None:
    """Write into the file itself, so that its mounts and hard links see the change.

    This is the one write here that a crash can leave half done.
    """
    size = path.stat().st_size
    try:
        # The file grows first, so that a full disk is met before any old byte is lost.
        with open(path, "ab") as file:
            file.write(content[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with open(path, "r+b") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())


def check_writable(folder: Path) -> None:
    """Raise OSError unless a file can be written in the folder, or where it would be created."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    with _staged(existing / "probe", b"probe"):
        pass


@contextmanager
def _staged(path: Path, content: bytes, *, flush: bool = True) -> Iterator[str]:
    make_folder(path.parent)
    descriptor, staged = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if flush:
                os.fsync(descriptor)
        yield staged
    finally:
        with suppress(FileNotFoundError):
            os.unlink(staged)
    if flush:
        _flush(path.parent)


def _flush(folder: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Some file systems cannot flush a folder; the file itself is flushed.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
