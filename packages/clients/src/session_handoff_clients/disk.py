"""Quick, read-only looks at the clients' files, of which there may be many thousands. None raises."""

import functools
import json
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

if TYPE_CHECKING:
    from sqlite3 import Connection

COMPRESSED = ".zst"
"""Codex may compress a transcript after a week, and then adds this to its name."""
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
_COUNTED_BYTES = 32_000_000
# A file's time trails the clock by up to one tick of its file system.
_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2
_LOCK_WAIT_SECONDS = 0.3


class File(NamedTuple):
    """A transcript's file. Files sort by their time."""

    modified: float
    path: str
    size: int


def real_path(path: str | os.PathLike[str]) -> Path:
    """The path with its links followed, and spelled as on the disk, so that equal places compare equal.

    A Mac's disk takes a name in any letter case or Unicode form, and `realpath` keeps the given one.
    """
    try:
        real = Path(os.path.realpath(path))
    except ValueError:  # A damaged record may hold a name that no file system can, such as one with a null.
        return Path(path)
    if sys.platform != "darwin":
        return real
    spelled = Path(real.anchor)
    for name in real.parts[1:]:
        spelled /= _name_on_disk(spelled, name) if os.path.lexists(spelled / name) else name
    return spelled


@functools.lru_cache(maxsize=4096)
def _name_on_disk(folder: Path, name: str) -> str:
    names = [entry.name for entry in listing(folder)]
    return name if name in names else next((each for each in names if folded(each) == folded(name)), name)


def folded(name: str) -> str:
    """What the names have in common that a Mac's disk usually takes for one."""
    return unicodedata.normalize("NFD", name).casefold()


def path_of(location: str) -> str:
    """The path that a `file:` URI names. Anything else is taken to be a path already."""
    from urllib.parse import unquote  # Every hook loads this file, and few meet a URI.

    uri = re.fullmatch(r"file:(?://(?P<host>[^/]*))?(?P<path>.*)", location)
    if uri is None:
        return location
    path = unquote(uri["path"])
    if sys.platform == "win32":
        is_on_network = uri["host"] not in (None, "", "localhost")
        path = f"//{uri['host']}{path}" if is_on_network else re.sub(r"^/(?=[A-Za-z]:)", "", path)
        path = path.replace("/", "\\")
    return path


def listing(folder: str | os.PathLike[str]) -> list[os.DirEntry[str]]:
    """The folder's entries, or none if it cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def walk(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Every entry below the folder, other than folders."""
    for entry in listing(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path)
        else:
            yield entry


def newest_first(entries: Iterable[os.DirEntry[str] | Path], since: float) -> list[File]:
    """The transcripts that were written after `since`."""
    found = []
    for entry in entries:
        try:
            if entry.name.removesuffix(COMPRESSED).endswith(".jsonl") and entry.is_file():
                status = entry.stat()
                if may_be_after(status.st_mtime, since):
                    found.append(File(status.st_mtime, os.fspath(entry), status.st_size))
        except OSError:
            continue
    return sorted(found, reverse=True)


def may_be_after(file_time: float, moment: float) -> bool:
    """Whether a file may have been written after the moment."""
    # A time in whole seconds is taken to come from a disk that keeps no finer one, such as FAT.
    tick = _COARSE_TICK_SECONDS if file_time % 1 == 0 else _TICK_SECONDS
    return file_time + tick > moment


@contextmanager
def open_transcript(path: str) -> Iterator[BinaryIO]:
    """The file's bytes, unpacked if it is compressed. Raises OSError."""
    if not path.endswith(COMPRESSED):
        with open(path, "rb", buffering=256_000) as file:
            yield file
        return
    # Few users have a compressed transcript, so the others do not pay for the import.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as unpacked:
            yield cast("BinaryIO", unpacked)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"{path} is damaged") from error


def peek(path: str, size: int) -> bytes:
    """The file's first bytes, or with a negative size its last."""
    try:
        if path.endswith(COMPRESSED):
            with open_transcript(path) as file:
                file.seek(max(file.seek(0, os.SEEK_END) + size, 0) if size < 0 else 0)
                return file.read(abs(size))
        descriptor = os.open(path, _READ)
        try:
            if size < 0:
                end = os.lseek(descriptor, 0, os.SEEK_END)
                os.lseek(descriptor, max(end + size, 0), os.SEEK_SET)
            return os.read(descriptor, abs(size))
        finally:
            os.close(descriptor)
    except (OSError, ValueError):  # ValueError: the path holds a NUL.
        return b""


def first_folder(head: bytes) -> str | None:
    """The first `cwd` in the start of a JSON file. Its records are too long to parse thousands of times."""
    found = re.search(rb'"cwd": ?("[^"\\]*(?:\\.[^"\\]*)*")', head)
    try:
        return str(json.loads(found[1])) if found else None
    except ValueError:
        return None


def count_in(path: str, mark: bytes) -> int:
    """How often the mark stands in the file's last 32 MB. It is far quicker than parsing the file."""
    with suppress(OSError, ValueError):
        return peek(path, -min(os.path.getsize(path), _COUNTED_BYTES)).count(mark)
    return 0


@contextmanager
def open_database(path: str) -> Iterator["Connection"]:
    """An SQLite connection that cannot write. A missing, locked or changed database ends the block."""
    import sqlite3  # Every hook loads this module, and few of them open a database.

    # With no log, nobody has it open, and a plain reader would leave a log behind. With one, it must be read.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        uri = f"{Path(path).absolute().as_uri()}?{mode}" if os.path.isfile(path) else ":memory:"
        connection = sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS)
    except sqlite3.Error:
        connection = sqlite3.connect(":memory:")  # It has no tables, so the first query ends the block.
    connection.text_factory = lambda data: data.decode(errors="replace")
    with closing(connection), suppress(sqlite3.Error):
        yield connection
