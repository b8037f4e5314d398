"""Fingerprints at a save, and what differs from them at a resume."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from session_handoff_schema import Workspace

from ._runner import GitError
from .checkout import Checkout, storable

__all__ = ["MAX_FILES", "Changes", "compare", "fingerprint_uncommitted"]

MAX_FILES = 200
_MAX_BYTES = 2_000_000
_MAX_SUBJECTS = 5
_DELETED = "deleted"
_UNREAD = "unread"


@dataclass
class Changes:
    """How a checkout differs from the state that a checkpoint recorded."""

    commit_missing: bool = False
    ahead: int = 0
    """Commits here that the saved commit did not have."""
    behind: int = 0
    """Commits of the saved history that are not in this checkout."""
    subjects: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)
    """Files that were uncommitted in another worktree, and whose content never arrived."""
    maybe_left_behind: list[str] = field(default_factory=list)
    """The same, but the files were changed here too, perhaps from that work."""
    unchecked: list[str] = field(default_factory=list)
    """Files that were too large to fingerprint, or were not files."""
    files_compared: bool = False


def fingerprint_uncommitted(checkout: Checkout, *, ignoring: Path) -> tuple[dict[str, str], int]:
    """Fingerprints of the first uncommitted files, and how many more there are. Raises GitError."""
    paths = _by_stored_name(_uncommitted(checkout), checkout, ignoring)
    listed = sorted(paths)[:MAX_FILES]
    return {name: _fingerprint(checkout.root, paths[name]) for name in listed}, len(paths) - len(listed)


def compare(checkout: Checkout, saved: Workspace, *, same_worktree: bool, ignoring: Path) -> Changes:
    """Compare the checkout with a save. Raises GitError when not even the commits can be compared."""
    changes = _compare_commits(checkout, saved.commit)
    if saved.uncommitted is None:
        return changes
    try:
        committed = {} if changes.commit_missing else _committed_since(checkout, saved.commit)
        uncommitted = _uncommitted(checkout)
        known = set() if same_worktree else _known_blobs(checkout, saved.uncommitted.values())
    except GitError:
        return changes
    root = checkout.root
    paths = _by_stored_name([*committed, *uncommitted], checkout, ignoring)
    for name, then in list(saved.uncommitted.items())[:MAX_FILES]:
        path = paths.get(name, name)
        now = _fingerprint(root, path)
        if now == then:
            if now.startswith(_UNREAD):
                changes.unchecked.append(name)
        elif same_worktree or (then in known and path in committed and not changes.behind):
            (changes.deleted if now == _DELETED else changes.changed).append(name)
        else:
            touched = path in committed or path in uncommitted
            (changes.maybe_left_behind if touched else changes.left_behind).append(name)
    if changes.commit_missing:
        return changes
    changes.files_compared = True
    for name in _clean_at_the_save(paths, saved):
        path = paths[name]
        reverted = path in uncommitted and path in committed and _fingerprint(root, path) == committed[path]
        if not reverted:
            (changes.changed if os.path.lexists(root / path) else changes.deleted).append(name)
    return changes


def _known_blobs(checkout: Checkout, fingerprints: Iterable[str]) -> set[str]:
    """Those of the fingerprints whose content this clone's history holds."""
    asked = [f"--disambiguate={each}" for each in fingerprints if re.fullmatch("[0-9a-f]{16}", each)]
    found = checkout.git("rev-parse", *asked[:MAX_FILES]).checked() if asked else ""
    return {blob[:16] for blob in found.split()}


def _clean_at_the_save(names: Iterable[str], saved: Workspace) -> list[str]:
    recorded = saved.uncommitted or {}
    last = max(recorded, default="")
    # Past the last name of a record that was cut short, the save does not say what was clean.
    return sorted(n for n in names if n not in recorded and (not saved.uncommitted_omitted or n < last))


def _compare_commits(checkout: Checkout, commit: str | None) -> Changes:
    if commit == checkout.commit:
        return Changes()
    if commit and not checkout.has_commit(commit):
        return Changes(commit_missing=True)
    if checkout.commit is None:
        raise GitError("the current branch has no commit yet")
    counted = checkout.git(
        "rev-list", "--left-right", "--count", f"{commit}...HEAD" if commit else "HEAD", "--"
    )
    behind, ahead = map(int, counted.checked().split())
    since = f"{commit}..HEAD" if commit else "HEAD"
    plain = ("--no-show-signature", "--encoding=UTF-8", "-z", "--format=%s")
    log = checkout.git("log", *plain, f"-{_MAX_SUBJECTS}", since, "--")
    return Changes(ahead=ahead, behind=behind, subjects=storable(log.checked()).split("\0")[:-1])


def _committed_since(checkout: Checkout, commit: str | None) -> dict[str, str]:
    """Each path that differs between the commit and HEAD, with its fingerprint in the commit."""
    if commit == checkout.commit:
        return {}
    before = commit or checkout.git("hash-object", "-t", "tree", os.devnull).checked()
    # Plumbing, because `git diff` refreshes the index.
    fields = checkout.git("diff-tree", "-r", "-z", "--no-renames", before, "HEAD", "--").checked().split("\0")
    blobs = {path: record.split()[2] for record, path in zip(fields[::2], fields[1::2], strict=False)}
    return {path: blob[:16] if blob.strip("0") else _DELETED for path, blob in blobs.items()}


def _uncommitted(checkout: Checkout) -> set[str]:
    status = checkout.git("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames").checked()
    return {record[3:] for record in status.split("\0") if record}


def _by_stored_name(paths: Iterable[str], checkout: Checkout, ignoring: Path) -> dict[str, str]:
    # A data folder inside the code repository changes with every save, and is not the user's work.
    real = Path(os.path.realpath(ignoring))
    skip = (f"{real.relative_to(checkout.root).as_posix()}/",) if real.is_relative_to(checkout.root) else ()
    return {storable(path): path for path in paths if not path.startswith(skip)}


def _fingerprint(root: Path, name: str) -> str:
    """The start of the file's Git blob id. The name may come from a checkpoint, so it is not trusted."""
    path = root / name
    try:
        if not Path(os.path.realpath(path.parent)).is_relative_to(root) or path.name == "..":
            return _UNREAD
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(path))
        elif not stat.S_ISREG(status.st_mode):
            return _UNREAD
        elif status.st_size > _MAX_BYTES:
            return f"{_UNREAD}:{status.st_size}"
        else:
            content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return _DELETED
    except (OSError, ValueError):
        return _UNREAD
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()[:16]
