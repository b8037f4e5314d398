"""The code in a parcel, and what both `outgoing` and `incoming` need to handle it."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from session_handoff_schema.parcel import Applied, Code

from .checkout import Checkout
from .disk import GONE, LF, Disk, batches, blob_id, ids_with_either_ending, with_ending

__all__ = ["MAX_BYTES", "Cargo", "Code", "has_arrived", "is_pushed", "is_taken_along"]

MAX_BYTES = 5_000_000
RESEND = "On the other machine, push the work, or change a file and run `session-handoff sync`."
_OBJECT_ID = "[0-9a-f]{40}|[0-9a-f]{64}"

# Windows takes `.git.`, `.git ` and `git~1` for `.git`, and a Mac skips some invisible characters.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT_FOLDER = re.compile(r"(?i)(\.git|git~1)[. ]*(:.*)?")
_UNPORTABLE = re.compile("[\\\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:")


class Cargo(NamedTuple):
    """What travels."""

    code: Code
    bundle: bytes
    """The unpushed commits, as a Git bundle."""
    contents: Mapping[str, bytes]
    """The bytes of each uncommitted file."""
    dropped: frozenset[str] = frozenset()
    """The paths whose changes the sender has given up. No other is reverted or removed for being absent."""
    normalised: frozenset[str] = frozenset()
    """The files whose line endings the sender's Git would normalise."""

    def is_same_as(self, applied: Applied) -> bool:
        """Whether it is that code, but for line endings that Git normalises."""
        files = dict(self.code.files)
        for path in self.normalised:
            if applied.files.get(path) in _fingerprints_of(self, path):
                files[path] = applied.files[path]
        return applied.is_same_as(self.code._replace(files=files))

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


class Received(NamedTuple):
    """What the last apply left in a worktree, where Git cannot tell. It is stored, so its shape is fixed."""

    files: dict[str, str]
    """The fingerprint of each of the parcel's files, as it was written here."""
    normalised: list[str]
    modes: dict[str, str]
    """The parcel's modes that its commit does not have."""
    kept: dict[str, str]
    """The fingerprint of each changed file that stayed, though the parcel lacked it."""


NOTHING_RECEIVED = Received({}, [], {}, {})


def is_pushed(checkout: Checkout, cargo: Cargo) -> bool:
    """Whether the code's own remote has all of it, as far as this clone knows. Raises GitError."""
    code = cargo.code
    if code.tip and not checkout.has_commit(code.tip):
        return False
    refs = [*_on_remotes(checkout, code.branch), *_on_remotes(checkout, checkout.branch)]
    has_commits = not code.commits or _contain(checkout, ["--remotes"], code.tip)
    return has_commits and _has_committed(checkout, cargo, set(code.files), refs)


def is_taken_along(checkout: Checkout, tip: str | None, files: Iterable[str], current: Code) -> bool:
    """Whether work from another branch lives on in this one, as after `git switch -c`. Raises GitError."""
    if not (tip and checkout.is_ancestor(tip)):
        return False
    return set(files) <= {*current.files, *checkout.changed_paths(tip)}


def has_arrived(checkout: Checkout, cargo: Cargo) -> bool:
    """Whether it is all on this disk, or committed on HEAD or on its own branch. Raises GitError."""
    code = cargo.code
    if code.tip and not checkout.has_commit(code.tip):
        return False
    head = [checkout.commit] if checkout.commit else []
    # On a commit before the parcel's, the same bytes are not the same change.
    is_on_head = _contain(checkout, head, code.tip)
    elsewhere = set(code.files) - (_on_disk(checkout, cargo) if is_on_head else set())
    own_branch = [f"refs/heads/{code.branch}", *_on_remotes(checkout, code.branch)] if code.branch else []
    has_commits = is_on_head or not code.commits or _contain(checkout, own_branch, code.tip)
    return has_commits and _has_committed(checkout, cargo, elsewhere, [*head, *own_branch])


def _on_remotes(checkout: Checkout, branch: str | None) -> list[str]:
    return [f"refs/remotes/{remote}/{branch}" for remote in checkout.config().names_in("remote") if branch]


def _contain(checkout: Checkout, refs: list[str], commit: str | None) -> bool:
    """The commit must exist, and the refs need not."""
    if commit is None or commit in refs:
        return True
    beyond = checkout.git("rev-list", "--ignore-missing", "--max-count=1", commit, "--not", *refs, "--")
    return beyond.ok and not beyond.stdout


def _on_disk(checkout: Checkout, cargo: Cargo) -> set[str]:
    disk = Disk(checkout, names=cargo.code.files)
    found = {path for path in cargo.code.files if disk.fingerprint(path) in _fingerprints_of(cargo, path)}
    # A file that is left off the disk is not deleted.
    return found.difference(checkout.outside_sparse_checkout()) if found else found


def _fingerprints_of(cargo: Cargo, path: str) -> set[str]:
    """Those that count as the file that was sent."""
    sent = cargo.code.files[path]
    mode = sent.partition(" ")[0]
    is_normalised = path in cargo.normalised
    blobs = ids_with_either_ending(cargo.contents[path], like=cargo.code.tip) if is_normalised else ()
    return {sent, *(f"{mode} {blob}" for blob in blobs)}


def _has_committed(checkout: Checkout, cargo: Cargo, paths: set[str], refs: list[str]) -> bool:
    """Whether those refs hold a commit of each of the files as it was sent, since the parcel's tip."""
    if not refs:
        return not paths
    options = ("--ignore-missing", "--raw", "-z", "--no-abbrev", "--no-renames", "--format=", "-200")
    since = [f"^{cargo.code.tip}"] if cargo.code.tip else []
    for batch in batches(sorted(paths)):
        log = checkout.git("log", *options, *refs, *since, "--", *batch).stdout
        committed = set(re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)", log))
        if not all(
            any((each, path) in committed for each in _ids_once_committed(cargo, path)) for path in batch
        ):
            return False
    return True


def _ids_once_committed(cargo: Cargo, path: str) -> set[str]:
    """A commit may have turned CRLF into LF. Git's log shows a deleted file as all zeros."""
    tip = cargo.code.tip
    if cargo.code.files[path] == GONE:
        return {"0" * len(blob_id(b"", like=tip))}
    content = cargo.contents[path]
    return {blob_id(content, like=tip), blob_id(with_ending(content, LF), like=tip)}


def is_safe_path(path: str) -> bool:
    """Whether the path stays inside a worktree and outside `.git`, on every platform."""
    names = _INVISIBLE.sub("", path).split("/")
    return not _UNPORTABLE.search(path) and all(
        name.strip(". ") and not _GIT_FOLDER.fullmatch(name) for name in names
    )
