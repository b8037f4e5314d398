"""The code in a parcel, and what both `outgoing` and `incoming` need to handle it.

A fingerprint here is a mode and a blob's id, as Git lists them: `100644 e69de29…`.
"""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from session_handoff_schema.parcel import Code

from ._runner import Output, run, start_directly
from ._temporary import temporary_folder
from .checkout import Checkout, Index

__all__ = ["MAX_BYTES", "Cargo", "Code", "has_arrived", "is_pushed", "is_taken_along"]

MAX_BYTES = 5_000_000
_OBJECT_ID = "[0-9a-f]{40}|[0-9a-f]{64}"

GONE = "gone"
NO_FILE = "no file"
"""A submodule, another repository, or a special file."""
TOO_LARGE = "too large"
SYMLINK_MODE = "120000"

_MAX_FILE_BYTES = 50_000_000
# Windows takes `.git.`, `.git ` and `git~1` for `.git`, and a Mac skips some invisible characters.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT_FOLDER = re.compile(r"(?i)(\.git|git~1)[. ]*(:.*)?")
_UNPORTABLE = re.compile("[\\\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:")

_SCRATCH_SECONDS = 60
_SHA256_LENGTH = 64
_CONFIG = "[core]\nbare = true"
_SHA256_CONFIG = f"{_CONFIG}\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256"


class Cargo(NamedTuple):
    """What travels."""

    code: Code
    bundle: bytes
    """The unpushed commits, as a Git bundle."""
    contents: Mapping[str, bytes]
    """The bytes of each uncommitted file."""

    def check(self) -> None:
        """Raise ValueError unless it is safe to hand to Git and to the disk. It comes from outside."""
        code = self.code
        if not all(re.fullmatch(_OBJECT_ID, each) for each in (*code.bases, *filter(None, [code.tip]))):
            raise ValueError("a commit's id is malformed")
        if code.branch is not None and not re.fullmatch(
            r"(?![-@]|HEAD$)[^\x00-\x20\x7f~^:?*\[\\]+", code.branch
        ):
            raise ValueError("its branch has no valid name")
        for path, fingerprint in code.files.items():
            if not is_safe_path(path):
                raise ValueError("a file would land outside the worktree, or inside .git")
            if fingerprint != GONE and not self._is_whole(path, fingerprint):
                raise ValueError("a file is not as it was sent")

    def _is_whole(self, path: str, fingerprint: str) -> bool:
        mode, _, expected = fingerprint.partition(" ")
        is_a_file = mode in ("100644", "100755") and path in self.contents
        return is_a_file and blob_id(self.contents[path], like=self.code.tip) == expected


def is_pushed(checkout: Checkout, cargo: Cargo) -> bool:
    """Whether the code's own remote has all of it, as far as this clone knows. Raises GitError."""
    refs = ["--remotes"]
    return _has_commits(checkout, cargo.code, refs) and _has_committed(
        checkout, cargo, set(cargo.code.files), refs
    )


def is_taken_along(checkout: Checkout, tip: str | None, files: Iterable[str], current: Code) -> bool:
    """Whether work from another branch lives on in this one, as after `git switch -c`. Raises GitError."""
    if not (tip and checkout.git("merge-base", "--is-ancestor", tip, "HEAD").ok):
        return False
    committed = checkout.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", tip, "HEAD").checked()
    return set(files) <= {*current.files, *committed.split("\0")}


def has_arrived(checkout: Checkout, cargo: Cargo) -> bool:
    """Whether this clone has the commits, and has each file on its disk or in a commit. Raises GitError."""
    refs = ["--remotes", "--branches", *filter(None, [checkout.commit])]
    if not _has_commits(checkout, cargo.code, refs):
        return False
    disk = Disk(checkout)
    elsewhere = {
        path for path, fingerprint in cargo.code.files.items() if disk.fingerprint(path) != fingerprint
    }
    return _has_committed(checkout, cargo, elsewhere, refs)


def _has_commits(checkout: Checkout, code: Code, refs: list[str]) -> bool:
    if not (code.commits and code.tip):
        return True
    beyond = checkout.git("rev-list", "--max-count=1", code.tip, "--not", *refs, "--")
    return beyond.ok and not beyond.stdout


def _has_committed(checkout: Checkout, parcel: Cargo, paths: set[str], refs: list[str]) -> bool:
    """Whether those refs hold a commit of each of the files as it was sent."""
    code = parcel.code
    if not paths:
        return True
    options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--format=", "--max-count=200")
    since = [f"^{code.tip}"] if code.tip else []
    log = checkout.git("log", *options, *refs, *since, "--", *sorted(paths)).stdout
    committed = set(re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)", log))
    return all(any((each, path) in committed for each in _ids_once_committed(parcel, path)) for path in paths)


def _ids_once_committed(parcel: Cargo, path: str) -> set[str]:
    """A commit may have turned CRLF into LF. Git's log shows a deleted file as all zeros."""
    tip = parcel.code.tip
    if parcel.code.files[path] == GONE:
        return {"0" * len(blob_id(b"", like=tip))}
    content = parcel.contents[path]
    return {blob_id(content, like=tip), blob_id(content.replace(b"\r\n", b"\n"), like=tip)}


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
    """The files of one worktree, byte for byte, with none of Git's filters in between."""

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
        elif status.st_size > _MAX_FILE_BYTES:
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


class Scratch:
    """A throwaway repository, so that nothing is written in the code repository.

    It sees every object of that one, and none of its refs.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, text: str) -> None:
        """Write one of the repository's own files."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(f"{text}\n"))

    def git(self, *arguments: str) -> Output:
        settings = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false")
        command = (f"--git-dir={self.folder}", *arguments)
        return run(self.folder, command, start=start_directly, timeout=_SCRATCH_SECONDS, settings=settings)


@contextmanager
def scratch_for(checkout: Checkout, *, like: str | None) -> Iterator[Scratch]:
    """`like` is any commit's id, which shows the repository's hash function. Raises OSError."""
    with temporary_folder() as folder:
        scratch = Scratch(folder)
        # These are all that make a repository, so `git init` is not needed.
        scratch.write("HEAD", "ref: refs/heads/work")
        scratch.write("config", _SHA256_CONFIG if len(like or "") == _SHA256_LENGTH else _CONFIG)
        scratch.write("objects/info/alternates", str(checkout.common_dir / "objects"))
        (scratch.folder / "refs").mkdir()
        if (checkout.common_dir / "shallow").exists():
            shutil.copy(checkout.common_dir / "shallow", folder)
        yield scratch
