"""A worktree's files as they are on the disk, and the ways in which machines differ over them.

A fingerprint here is a mode and a blob's id, as Git lists them: `100644 e69de29…`.
"""

import hashlib
import os
import re
import stat
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath

from .checkout import Checkout, Index

GONE = "gone"
NO_FILE = "no file"
"""A submodule, another repository, or a special file."""
TOO_LARGE = "too large"
PLAIN_MODE, EXECUTABLE_MODE, SYMLINK_MODE = "100644", "100755", "120000"
LF, CRLF = b"\n", b"\r\n"

_MAX_FILE_BYTES = 50_000_000
_MAX_ARGUMENT_CHARACTERS = 24_000  # Windows allows a command 32,000.


class Disk:
    """The files of one worktree, byte for byte, with none of Git's filters in between."""

    def __init__(
        self, checkout: Checkout, *, names: Collection[str] = (), modes: Mapping[str, str] | None = None
    ) -> None:
        """Of `names` that differ in case alone, a file has only the one that the index holds.

        `modes` overrule the index where the disk keeps no executable bit.
        """
        self._checkout, self._names, self._modes = checkout, names, modes or {}

    def fingerprint(self, path: str) -> str:
        return self.read(path)[0]

    def holds(self, path: str, fingerprint: str | None) -> bool:
        """Whether the file is that version, with either line ending."""
        found, content = self.read(path)
        if found == fingerprint:
            return True
        if fingerprint is None or not (is_plain_file(found) and is_plain_file(fingerprint)):
            return False
        mode, _, expected = fingerprint.partition(" ")
        has_mode = found.startswith(mode) or not self.keeps_modes
        return has_mode and expected in ids_with_either_ending(content, like=expected)

    def read(self, path: str) -> tuple[str, bytes]:
        """The file's fingerprint and content. A symlink is never followed."""
        if self.is_gone(path):
            return GONE, b""
        file = self._checkout.root / path
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            mode, content = SYMLINK_MODE, os.fsencode(os.readlink(file))
        elif not stat.S_ISREG(status.st_mode):
            return NO_FILE, b""
        elif status.st_size > _MAX_FILE_BYTES:
            return TOO_LARGE, b""
        else:
            mode, content = self._mode(path, status.st_mode), file.read_bytes()
        return f"{mode} {blob_id(content, like=self._checkout.commit)}", content

    def is_gone(self, path: str) -> bool:
        """Whether no file has that name. A plain folder may."""
        root = self._checkout.root
        file = root / path
        if not os.path.lexists(file) or any(os.path.islink(root / folder) for folder in folders_of(path)):
            return True
        is_plain_folder = stat.S_ISDIR(file.lstat().st_mode) and not os.path.lexists(file / ".git")
        return is_plain_folder or self._is_renamed(path)

    def has_other_mode(self, path: str, fingerprint: str) -> bool:
        """Whether the file's mode, which only a parcel told of, differs from that one."""
        return not (self.keeps_modes or fingerprint.startswith(self._modes.get(path, "")))

    def _is_renamed(self, path: str) -> bool:
        """Whether the path exists only because the disk ignores case, as after `git mv a.py A.py`."""
        if path not in self._twins or path in self._staged:
            return False
        root = self._checkout.root
        others = (
            root / each for each in self._twins & self._staged.keys() if each.casefold() == path.casefold()
        )
        return any(
            os.path.lexists(each) and os.path.samestat(each.lstat(), (root / path).lstat()) for each in others
        )

    @cached_property
    def keeps_modes(self) -> bool:
        """Windows, for one, keeps no executable bit."""
        return not self._checkout.config().is_false("core.filemode")

    def _mode(self, path: str, bits: int) -> str:
        if self.keeps_modes:
            return EXECUTABLE_MODE if bits & stat.S_IXUSR else PLAIN_MODE
        is_executable = self._staged.get(path, "").startswith(EXECUTABLE_MODE)
        return self._modes.get(path, EXECUTABLE_MODE if is_executable else PLAIN_MODE)

    @cached_property
    def _staged(self) -> dict[str, str]:
        return Index.read(self._checkout.git).fingerprints()

    @cached_property
    def _twins(self) -> set[str]:
        return twins_among(self._names)


def is_plain_file(fingerprint: str) -> bool:
    return fingerprint.startswith((PLAIN_MODE, EXECUTABLE_MODE))


def twins_among(paths: Collection[str]) -> set[str]:
    """Those that differ from another in case alone."""
    counts = Counter(path.casefold() for path in set(paths))
    return {path for path in paths if counts[path.casefold()] > 1}


def folders_of(path: str) -> list[str]:
    """`a/b/c` lies in `a/b` and `a`."""
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]


def is_sha256(object_id: str | None) -> bool:
    return len(object_id or "") == 64


def blob_id(content: bytes, *, like: str | None) -> str:
    """Git's id for the content, in a repository whose ids look like the given one."""
    algorithm = "sha256" if is_sha256(like) else "sha1"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def with_ending(content: bytes, ending: bytes) -> bytes:
    return content.replace(CRLF, LF).replace(LF, ending)


def ids_with_either_ending(content: bytes, *, like: str | None) -> set[str]:
    versions = {content, with_ending(content, LF), with_ending(content, CRLF)}
    return {blob_id(each, like=like) for each in versions}


def checkout_endings(checkout: Checkout, paths: Iterable[str]) -> dict[str, bytes]:
    """For each of the files whose line endings Git normalises here, the ending that it checks out."""
    endings = {}
    for batch in batches(paths):
        listing = checkout.git("ls-files", "--eol", "-z", "--cached", "--others", "--", *batch).checked()
        for staged, on_disk, attributes, path in re.findall(
            r"i/(\S*) +w/(\S*) +attr/([^\t]*?) *\t([^\0]+)", listing
        ):
            # Left to itself, Git leaves a binary file alone, and one that was committed with CRLF.
            looks_normal = on_disk != "-text" and staged not in ("crlf", "mixed")
            if ending := _checkout_ending(checkout, attributes, looks_normal=looks_normal):
                endings[path] = ending
    return endings


def _checkout_ending(checkout: Checkout, attributes: str, *, looks_normal: bool) -> bytes | None:
    config = checkout.config()
    text, _, eol = attributes.partition(" eol=")
    autocrlf = config.get("core.autocrlf", "").lower() if config.is_true("core.autocrlf") else ""
    is_left_to_git = text == "text=auto" or bool(autocrlf and not text)
    if not (text == "text" or (is_left_to_git and looks_normal)):
        return None
    if not eol and autocrlf:
        eol = "lf" if autocrlf == "input" else "crlf"
    eol = eol or config.get("core.eol", "native").lower()
    return {"lf": LF, "crlf": CRLF}.get(eol, os.linesep.encode())


def batches(paths: Iterable[str]) -> Iterator[list[str]]:
    """The paths in lists that each fit one command."""
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += len(path) + len(' ""')
        if size > _MAX_ARGUMENT_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
