"""The parcels on the data repository's remote. Each is one file, in a commit of its own, under its own ref.

Those refs lie outside `refs/heads`, so no pull brings them. Their objects never enter the local repository.
An applied parcel leaves a *mark*, an empty ref that tells its sender that it was not lost.
"""

import hashlib
import re
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ._data_advice import cause_of, explain
from ._data_remote import Remote, refusal_reason
from ._data_repository import LockTimeout, Repository, locked
from ._runner import GitError
from ._temporary import temporary_folder

__all__ = ["Shelf", "ShelfError"]

_OURS = "refs/session-handoff/"
_REFS, _MARKS, _TRIAL = f"{_OURS}parcels/", f"{_OURS}applied/", f"{_OURS}probe"
_DECLINED = "[remote rejected]"
_FILE = "parcel.zip"
# With these, Git neither holds an oversized parcel in memory nor compresses it again.
_STREAMING = ("-c", "core.bigFileThreshold=1m", "-c", "fetch.unpackLimit=1")
_AUTHOR = "Session Handoff <session-handoff@localhost>"


class ShelfError(Exception):
    """The remote could not be used. The message gives the cause and the fix."""


class Mark(NamedTuple):
    """Says that this version of a parcel was applied."""

    name: str
    commit: str

    @property
    def ref(self) -> str:
        return f"{_MARKS}{self.name}.{self.commit}"


class Listing(NamedTuple):
    """What the remote holds."""

    versions: dict[str, str]
    """The commit of each parcel, by its name."""
    marks: list[Mark]


class _Declined(GitError):
    """The remote was reached, and would not take the ref."""


class Shelf:
    """One call's access, with one deadline. Every method raises ShelfError."""

    def __init__(self, data_folder: Path, *, timeout: float, _opened: Repository | None = None) -> None:
        self._root, self._timeout = data_folder.resolve(), timeout
        with self._explaining():
            self._repository = _opened or Repository(self._root, self._root, timeout=timeout)
            self._remote = Remote(self._repository, warnings=[]).name

    @cached_property
    def address(self) -> str:
        """The remote's URL."""
        with self._explaining():
            return self._repository.query("remote", "get-url", "--", self._remote).checked()

    @property
    def address_as_given(self) -> str:
        """The URL before `url.<base>.insteadOf` rewrites it."""
        return self._repository.config.get(f"remote.{self._remote}.url") or self.address

    def detach(self) -> None:
        """Take the remote out of the data repository's settings."""
        with self._explaining():
            self._repository.change("remote", "remove", self._remote).checked()

    def restart_clock(self) -> None:
        """Give the network the whole of the timeout again, after slow local work."""
        self._repository = self._repository.with_deadline_in(self._timeout)

    @contextmanager
    def turn_of(self, sender: str) -> Iterator[None]:
        """Keep this machine's other processes from sending for the same worktree meanwhile."""
        try:
            with locked(self._repository, name=f"session-handoff-{sender}.lock"):
                yield
        except LockTimeout:
            raise ShelfError("an earlier send was still under way. Wait a moment.") from None

    def versions(self) -> dict[str, str]:
        """The commit of each parcel, by its name."""
        return self.listing().versions

    def listing(self) -> Listing:
        with self._explaining():
            refs = self._repository.network("ls-remote", "--", self._remote, f"{_OURS}*").checked()
        parcels = re.findall(rf"(?m)^(\w+)\t{_REFS}([0-9a-f-]{{1,100}})$", refs)
        marks = re.findall(rf"(?m)\t{_MARKS}([0-9a-f-]+)\.([0-9a-f]+)$", refs)
        return Listing({name: commit for commit, name in parcels}, list(map(Mark._make, marks)))

    def get(self, name: str, commit: str, *, max_bytes: int) -> bytes:
        """The parcel's content, which is empty if the commit holds none, or too much."""
        with self._scratch() as (repository, scratch):
            repository.network(
                *_STREAMING, "fetch", "--quiet", "--no-tags", "--", self._remote, _REFS + name
            ).checked()
            size = repository.query("cat-file", "-s", f"{commit}:{_FILE}")
            if not size.ok and not repository.query("cat-file", "-e", commit).ok:
                raise GitError("it was replaced during the fetch")
            if not size.ok or int(size.stdout) > max_bytes:
                return b""
            unpack = (f"--git-dir={repository.git_dir}", "unpack-file", f"{commit}:{_FILE}")
            return (scratch / repository.change(*unpack, folder=scratch).checked()).read_bytes()

    def put(
        self,
        name: str,
        content: bytes,
        *,
        over: str | None = None,
        marks: Collection[Mark] = (),
        before_push: Callable[[str], object] | None = None,
    ) -> str:
        """Replace the parcel of this name, and remove these marks. Returns its commit.

        With `over`, it replaces only that commit, and with "" nothing. `before_push` is given the new one.
        """
        ref = _REFS + name
        with self._scratch() as (repository, scratch):
            commit = _write_commit(scratch / "objects", content, repository.hash_name)
            if before_push:
                before_push(commit)
            force = "--force" if over is None else f"--force-with-lease={ref}:{over}"
            if self._push(repository, [force], [f"{commit}:{ref}", *(f":{mark.ref}" for mark in marks)]):
                return commit
            # Another machine may have applied the earlier one just now, which leaves the name free.
            if self._push(repository, [f"--force-with-lease={ref}:"], [f"{commit}:{ref}"]):
                return commit
            raise ShelfError("another computer replaced its parcel during the send.")

    def remove(self, versions: Mapping[str, str], *, marks: Collection[Mark] = ()) -> None:
        """Remove these marks, and these parcels unless their senders have replaced them since."""
        leases = [f"--force-with-lease={_REFS}{name}:{commit}" for name, commit in versions.items()]
        refs = [*(_REFS + name for name in versions), *(mark.ref for mark in marks)]
        if refs:
            with self._explaining():
                self._push(self._repository, leases, [f":{ref}" for ref in refs])

    def remove_applied(self, name: str, commit: str) -> None:
        """Like `remove`, but it leaves a mark."""
        with self._scratch() as (repository, scratch):
            empty = _write_commit(scratch / "objects", b"", repository.hash_name)
            lease = f"--force-with-lease={_REFS}{name}:{commit}"
            self._push(repository, [lease], [f":{_REFS}{name}", f"+{empty}:{Mark(name, commit).ref}"])

    def takes_parcels(self) -> bool:
        """Some hosts take only branches and tags. A dry run does not show that, so this pushes a ref."""
        with self._scratch() as (repository, scratch):
            empty = _write_commit(scratch / "objects", b"", repository.hash_name)
            try:
                self._push(repository, [], [f"+{empty}:{_TRIAL}"])
            except _Declined:
                return False
            with suppress(_Declined):
                self._push(repository, [], [f":{_TRIAL}"])
            return True

    def _push(self, repository: Repository, options: list[str], refspecs: list[str]) -> bool:
        """Returns False if a ref was no longer where its lease says."""
        pushed = repository.network(
            "push", "--porcelain", "--no-follow-tags", *options, "--", self._remote, *refspecs
        )
        if not pushed.ok and "stale info" not in pushed.stdout:
            raise (_Declined if _DECLINED in pushed.stdout else GitError)(refusal_reason(pushed))
        return pushed.ok

    @contextmanager
    def _scratch(self) -> Iterator[tuple[Repository, Path]]:
        with self._explaining(), temporary_folder() as folder:
            yield self._repository.with_objects_in(folder), folder

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except _Declined as error:
            raise ShelfError(
                f"{cause_of(error)}. If the remote takes only branches and tags, no code can travel through "
                "it, so empty `carry_work` in the config. Else mend that, and run `session-handoff sync`."
            ) from error
        except (GitError, OSError) as error:
            raise ShelfError(explain(error, self._root)) from error


def _write_commit(objects: Path, content: bytes, hash_name: str) -> str:
    """Store a commit whose only file has this content, and return its id. Git would need four commands."""

    def store(kind: bytes, body: bytes) -> str:
        loose = b"%b %d\0%b" % (kind, len(body), body)
        object_id = hashlib.new(hash_name, loose, usedforsecurity=False).hexdigest()
        file = objects / object_id[:2] / object_id[2:]
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(zlib.compress(loose, level=1))  # A parcel is compressed already.
        return object_id

    blob = store(b"blob", content)
    tree = store(b"tree", f"100644 {_FILE}\0".encode() + bytes.fromhex(blob))
    signature = f"{_AUTHOR} {int(time.time())} +0000"
    return store(b"commit", f"tree {tree}\nauthor {signature}\ncommitter {signature}\n\nParcel\n".encode())
