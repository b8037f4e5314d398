"""Decides of each uncommitted file whether an apply keeps it, replaces it, or must refuse."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from .cargo import Cargo, Code, is_safe_path
from .checkout import SUBMODULE_MODE, Checkout, Status, read_status, storable
from .disk import GONE, NO_FILE, SYMLINK_MODE, Disk, is_plain_file

Tree = dict[str, str]
"""The fingerprint of each path."""

_MAX_HALF_WRITTEN_BYTES = 100_000_000


class Past(NamedTuple):
    """What is known of the changes that the worktree may hold."""

    superseded: tuple[Mapping[str, str], ...] = ()
    """Sets of changes that the parcel carries on from. Their untouched files may be replaced."""
    never_sent: Collection[str] = ()
    """The paths that stayed behind when this worktree last sent its own work."""
    was_interrupted: bool = False
    """An earlier apply of this parcel began, and did not finish."""
    begun: Mapping[str, str] = MappingProxyType({})
    """The paths that the interrupted apply set out to write, each as it was committed before."""
    kept: Mapping[str, str] = MappingProxyType({})
    """The files that the last apply kept. They stand in no parcel's way, unless it writes to them."""
    is_undo: bool = False
    """The code is this worktree's own from before an apply, so its branch may move back."""


class Changes(NamedTuple):
    """What becomes of a worktree's files, as the user is told. It is stored, so its shape is fixed."""

    replaced: list[str]
    """Their uncommitted changes give way."""
    removed: list[str]
    updated: list[str]
    """They were as committed, and another commit changes them."""
    kept: list[str]
    """The parcel lacks them, but its sender did not drop them."""


class Before(NamedTuple):
    """What an apply is about to change. It is stored, so its shape is fixed."""

    branch: str | None
    commit: str | None
    their_branch: str | None
    """The parcel's, if that is another."""
    their_commit: str | None
    """Where that branch is here. None if the apply creates it."""
    files: dict[str, str]
    """The fingerprints of the files that are copied out."""
    committed: dict[str, str]
    """Each path that the apply writes, as HEAD has it."""
    off_disk: list[str]
    """Those that a sparse checkout leaves out."""


class After(NamedTuple):
    """How an apply left the worktree. It is stored, so its shape is fixed."""

    branch: str | None
    commit: str | None
    files: dict[str, str]
    index_digest: str


def sort_changes(
    checkout: Checkout, disk: Disk, status: Status, cargo: Cargo, past: Past, trees: tuple[Tree, Tree]
) -> tuple[list[str], list[str], Changes]:
    """The user's own changes, those that go, and what to tell. The trees are the commits before and after."""
    files, (current, target) = cargo.code.files, trees
    written = incoming_paths(cargo.code, current, target) | past.begun.keys()
    unlisted = (written | cargo.dropped) - status.paths - current.keys()
    ignored = {path for path in _superseded_among(unlisted, disk, past) if not disk.is_gone(path)}
    own: list[str] = []
    going: list[str] = []
    kept: list[str] = []
    for path in sorted(status.paths | ignored):
        is_superseded = _is_superseded(path, disk, past)
        if is_submodule(current.get(path)) and is_submodule(target.get(path)) and path not in files:
            continue  # A switch of commits leaves a submodule's files alone.
        if path in written:
            versions = (current.get(path), target.get(path), past.begun.get(path))
            is_ours = past.was_interrupted and _is_left_by_a_kill(checkout, disk, cargo, path, versions)
            (going if is_superseded or is_ours or disk.holds(path, files.get(path)) else own).append(path)
        elif is_superseded and path in cargo.dropped:
            going.append(path)
        elif is_superseded or path in past.kept:
            kept.append(path)
        elif not _could_not_travel(path, disk, status, past):
            own.append(path)

    staged, after = status.staged.fingerprints(), target | files
    here = {path for path in written.union(going) if not disk.is_gone(path)}
    removed = {path for path in here if after.get(path, GONE) == GONE}
    differing = [
        path
        for path in going
        if disk.fingerprint(path) != files.get(path)
        or staged.get(path) not in (current.get(path), files[path])
    ]
    updated = here - removed - files.keys() - set(going)
    return own, going, Changes(differing, sorted(removed), sorted(updated), kept)


def is_outdated(checkout: Checkout, cargo: Cargo, past: Past) -> bool:
    """Whether a change is here that the sender has since altered or dropped. Raises GitError, OSError."""
    disk, files = Disk(checkout), cargo.code.files
    untouched = _superseded_among({*cargo.dropped, *files}, disk, past)
    outdated = {path for path in untouched if not disk.holds(path, files.get(path))}
    return bool(outdated and outdated & read_status(checkout).paths)


def incoming_paths(code: Code, current: Tree, target: Tree) -> set[str]:
    """The paths that the switch of commits changes, and the uncommitted ones."""
    return {path for path, _ in current.items() ^ target.items()} | set(code.files)


def is_submodule(fingerprint: str | None) -> bool:
    return fingerprint is not None and fingerprint.startswith(SUBMODULE_MODE)


def _is_superseded(path: str, disk: Disk, past: Past) -> bool:
    return any(disk.holds(path, changes[path]) for changes in past.superseded if path in changes)


def _superseded_among(paths: Collection[str], disk: Disk, past: Past) -> set[str]:
    """The paths may come from outside, and need not be in Git's status."""
    return {path for path in paths if is_safe_path(path) and _is_superseded(path, disk, past)}


def _could_not_travel(path: str, disk: Disk, status: Status, past: Past) -> bool:
    if storable(path) in past.never_sent:
        return True
    is_dotfile = any(name.startswith(".") for name in path.split("/"))
    return path in status.untracked and (
        is_dotfile or disk.fingerprint(path).startswith((SYMLINK_MODE, NO_FILE))
    )


def _is_left_by_a_kill(
    checkout: Checkout, disk: Disk, cargo: Cargo, path: str, committed: Collection[str | None]
) -> bool:
    """Git writes a file in place, so one may be missing or hold only the start of a version."""
    found, content = disk.read(path)
    if found == GONE or any(disk.holds(path, each) for each in committed):
        return True
    blobs = {each.partition(" ")[2] for each in committed if each and is_plain_file(each)}
    versions = [checkout.blob(each, _MAX_HALF_WRITTEN_BYTES) for each in blobs]
    # A disk that ignores case shows a renamed file under its old name too.
    versions += [sent for name, sent in cargo.contents.items() if name.casefold() == path.casefold()]
    start = content.replace(b"\r", b"")
    return is_plain_file(found) and any(each.replace(b"\r", b"").startswith(start) for each in versions)
