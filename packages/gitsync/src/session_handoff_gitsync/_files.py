"""Files as they are on the disk, byte for byte, with none of Git's filters in between.

A fingerprint is a mode and a blob's id, as Git lists them: `100644 e69de29…`.
"""

import hashlib
import os
import re
import stat
from functools import cached_property
from pathlib import PurePosixPath

from .checkout import Checkout, Index

GONE = "gone"
NO_FILE = "no file"
"""A submodule, another repository, or a special file."""
TOO_LARGE = "too large"
SYMLINK_MODE = "120000"

_MAX_BYTES = 50_000_000
# Windows takes `.git.`, `.git ` and `git~1` for `.git`, and a Mac skips some invisible characters.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT_FOLDER = re.compile(r"(?i)(\.git|git~1)[. ]*(:.*)?")
_UNPORTABLE = re.compile("[\\\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:")


def is_safe_path(path: str) -> bool:
    """Whether the path stays inside a worktree and outside `.git`, on every platform."""
    names = _INVISIBLE.sub("", path).split("/")
    return not _UNPORTABLE.search(path) and all(
        name.strip(". ") and not _GIT_FOLDER.fullmatch(name) for name in names
    )


def is_dotfile(path: str) -> bool:
    """A file in a dot folder counts too."""
    return any(name.startswith(".") for name in path.split("/"))


def folders_of(path: str) -> list[str]:
    """`a/b/c` lies in `a/b` and `a`."""
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]


def blob_id(content: bytes, *, like: str | None) -> str:
    """Git's id for the content, in a repository whose ids look like the given one."""
    algorithm = "sha256" if like and len(like) == hashlib.sha256().digest_size * 2 else "sha1"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


class Disk:
    """The files of one worktree."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    def fingerprint(self, path: str) -> str:
        return self.read(path)[0]

    def read(self, path: str) -> tuple[str, bytes]:
        """The file's fingerprint and content. A symlink is never followed."""
        file = self._checkout.root / path
        if any(
            os.path.islink(self._checkout.root / folder) for folder in folders_of(path)
        ) or not os.path.lexists(file):
            return GONE, b""
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            mode, content = SYMLINK_MODE, os.fsencode(os.readlink(file))
        elif not stat.S_ISREG(status.st_mode):
            is_plain_folder = file.is_dir() and not os.path.lexists(file / ".git")
            return GONE if is_plain_folder else NO_FILE, b""
        elif status.st_size > _MAX_BYTES:
            return TOO_LARGE, b""
        else:
            mode, content = self._mode(path, status.st_mode), file.read_bytes()
        return f"{mode} {blob_id(content, like=self._checkout.commit)}", content

    def _mode(self, path: str, bits: int) -> str:
        known = self._executables_in_index
        is_executable = bool(bits & stat.S_IXUSR) if known is None else path in known
        return "100755" if is_executable else "100644"

    @cached_property
    def _executables_in_index(self) -> set[str] | None:
        """None unless the disk keeps no executable bit, as on Windows."""
        if not self._checkout.config().is_false("core.filemode"):
            return None
        return Index.read(self._checkout.git).paths(mode="100755")
