"""Fingerprints at a save, and what differs from them at a resume."""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from session_handoff_schema import Workspace

from ._runner import GitError
from .background import Early
from .checkout import Checkout, read_status, read_status_now, storable
from .disk import blob_id, ids_with_either_ending

__all__ = [
    "MAX_FILES",
    "Changes",
    "Record",
    "compare",
    "fingerprint_uncommitted",
    "record_uncommitted",
    "start_looking",
]

MAX_FILES = 200
_MAX_SUBJECTS = 5
# Reading a version costs two Git commands, so only this many are read for one comparison.
_MAX_READS = 100

# A fingerprint is the start of a blob's id, or one of these two words.
DELETED = "deleted"
UNREAD = "unread"
_MAX_FINGERPRINTED_BYTES = 2_000_000
_FINGERPRINT_LENGTH = 16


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
    filtered: list[str] = field(default_factory=list)
    """Files that were touched, and that only their Git filter could compare."""


Fate = Literal["same", "changed", "deleted", "left_behind", "maybe_left_behind", "unchecked", "filtered"]
"""`Changes` has a list for each of these but the first."""


class _Files(NamedTuple):
    """What Git says about a checkout's files, for the comparison with one save."""

    checkout: Checkout
    committed: dict[str, str]
    """Each path that differs between the saved commit and HEAD, with its blob id in that commit."""
    uncommitted: set[str]
    doubtful: set[str]


class Record(NamedTuple):
    """What a save keeps of the uncommitted files, under the names that `Workspace` has for it."""

    uncommitted: dict[str, str]
    uncommitted_omitted: int
    untracked_omitted: int


def record_uncommitted(checkout: Checkout, *, ignoring: Path) -> Record:
    """Fingerprint the first uncommitted files, tracked ones before untracked. Raises GitError."""
    status = read_status(checkout)
    paths = _by_stored_name(status.paths, checkout, ignoring)
    untracked = {name for name, path in paths.items() if path not in status.tracked}
    in_order = sorted(paths.keys() - untracked) + sorted(untracked)
    listed, omitted = in_order[:MAX_FILES], in_order[MAX_FILES:]
    fingerprints = {name: _fingerprint_of_file(checkout.root, paths[name]) for name in sorted(listed)}
    return Record(fingerprints, len(omitted), len(untracked.intersection(omitted)))


def fingerprint_uncommitted(checkout: Checkout, *, ignoring: Path) -> tuple[dict[str, str], int]:
    """Fingerprints of the first uncommitted files, and how many more there are. Raises GitError."""
    record = record_uncommitted(checkout, ignoring=ignoring)
    return record.uncommitted, record.uncommitted_omitted


def start_looking(checkout: Checkout) -> None:
    """Have Git list the uncommitted files in the background. That one list then serves this Checkout."""
    checkout.early_status = Early(lambda: read_status_now(checkout))


def compare(checkout: Checkout, saved: Workspace, *, same_worktree: bool, ignoring: Path) -> Changes:
    """Compare the checkout with a save. Raises GitError when not even the commits can be compared."""
    commits = _compare_commits(checkout, saved.commit)
    if saved.uncommitted is None:
        return commits
    try:
        status = read_status(checkout)
        committed = {} if commits.commit_missing else _committed_since(checkout, saved.commit)
        files = _Files(checkout, committed, status.paths, status.doubtful)
        paths = _by_stored_name([*committed, *status.paths], checkout, ignoring)
        fates = _fates_of_recorded(saved, paths, files, commits, same_worktree=same_worktree)
        # Without the saved commit, nothing says what the clean files held.
        if not commits.commit_missing:
            for name in _clean_at_the_save(checkout, paths, saved):
                fates[name] = _fate_of_clean(paths[name], files)
    except GitError:
        return commits
    for name, fate in fates.items():
        if fate != "same":
            getattr(commits, fate).append(name)
    return replace(commits, files_compared=not commits.commit_missing)


def _fates_of_recorded(
    saved: Workspace, paths: dict[str, str], files: _Files, commits: Changes, *, same_worktree: bool
) -> dict[str, Fate]:
    """The fate of each file that was uncommitted at the save."""
    root = files.checkout.root
    fates, maybe_committed = {}, {}
    for name, then in list((saved.uncommitted or {}).items())[:MAX_FILES]:
        path = paths.get(name, name)
        touched_here = path in files.committed or path in files.uncommitted
        # Git may convert line endings when it writes a file. Any other change to them is an edit.
        is_as_committed = path in files.committed and path not in files.uncommitted
        may_be_converted = is_as_committed if same_worktree else touched_here or commits.commit_missing
        now = _fingerprint_of_file(root, path, converted_from=then if may_be_converted else "")
        fates[name] = fate_of_uncommitted(then, now, work_arrived=same_worktree, touched_here=touched_here)
        if fates[name] == "maybe_left_behind" and path in files.committed:
            maybe_committed[path] = then
    has_the_saved_history = not commits.behind
    if has_the_saved_history:
        for path in _paths_once_committed(files.checkout, saved.commit, maybe_committed):
            fates[storable(path)] = _changed_or_deleted(root / path)
    return fates


def fate_of_uncommitted(then: str, now: str, *, work_arrived: bool, touched_here: bool) -> Fate:
    """The fate of a file that was uncommitted at the save.

    Args:
        then: Its fingerprint at the save.
        now: Its fingerprint in this checkout.
        work_arrived: Whether this checkout ever had the saved content.
        touched_here: Whether this checkout has edits or later commits to the file.
    """
    if now == then:
        return "unchecked" if now.startswith(UNREAD) else "same"
    if work_arrived:
        return "deleted" if now == DELETED else "changed"
    return "maybe_left_behind" if touched_here else "left_behind"


def _fate_of_clean(path: str, files: _Files) -> Fate:
    """The fate of a file that was clean at the save, and that Git now lists."""
    root = files.checkout.root
    if path in files.doubtful and path not in files.committed:
        return "filtered"
    edited_after_a_commit = path in files.committed and path in files.uncommitted
    if edited_after_a_commit:
        now = _fingerprint_of_file(root, path)
        if _blob_matches(files.checkout, files.committed[path], now):
            return "same"  # The edit undoes the commit.
    return _changed_or_deleted(root / path)


def _changed_or_deleted(path: Path) -> Fate:
    return "changed" if os.path.lexists(path) else "deleted"


def _clean_at_the_save(checkout: Checkout, names: Iterable[str], saved: Workspace) -> list[str]:
    """Those of the names that the save neither recorded nor can have left out."""
    recorded = saved.uncommitted or {}
    clean = {name for name in names if name not in recorded}
    if saved.untracked_omitted:
        # A file that the saved commit lacks may have been among the untracked ones.
        clean &= set(map(storable, checkout.changed_paths(None, saved.commit) if saved.commit else ()))
    if saved.uncommitted_omitted > saved.untracked_omitted:
        # The record is sorted and was cut short, so a name after its last one may have been uncommitted too.
        last_recorded = max(recorded, default="")
        clean = {name for name in clean if name < last_recorded}
    return sorted(clean)


def _compare_commits(checkout: Checkout, commit: str | None) -> Changes:
    if commit == checkout.commit:
        return Changes()
    if commit and not checkout.has_commit(commit):
        return Changes(commit_missing=True)
    if checkout.commit is None:
        raise GitError("the current branch has no commit yet")
    # A save on a branch with no commit has none to start from, so all of HEAD is new.
    on_either_side = f"{commit}...HEAD" if commit else "HEAD"
    only_here = f"{commit}..HEAD" if commit else "HEAD"
    counts = checkout.git("rev-list", "--left-right", "--count", on_either_side, "--").checked()
    behind, ahead = map(int, counts.split())
    return Changes(ahead=ahead, behind=behind, subjects=_newest_subjects(checkout, only_here))


def _newest_subjects(checkout: Checkout, revisions: str) -> list[str]:
    subjects_only = ("--no-show-signature", "--encoding=UTF-8", "-z", "--format=%s")
    log = checkout.git("log", *subjects_only, f"-{_MAX_SUBJECTS}", revisions, "--").checked()
    return storable(log).split("\0")[:-1]


def _committed_since(checkout: Checkout, commit: str | None) -> dict[str, str]:
    """Each path that differs between the commit and HEAD, with its blob id in the commit."""
    if commit == checkout.commit:
        return {}
    before = commit or _empty_tree(checkout)
    # `git diff` would rewrite the index, and `diff-tree` does not.
    fields = checkout.git("diff-tree", "-r", "-z", "--no-renames", before, "HEAD", "--").checked().split("\0")
    blob_ids = {}
    for record, path in zip(fields[::2], fields[1::2], strict=False):
        _old_mode, _new_mode, old_blob, *_ = record.split()
        blob_ids[path] = old_blob
    return blob_ids


def _empty_tree(checkout: Checkout) -> str:
    return checkout.git("hash-object", "-t", "tree", os.devnull).checked()


def _by_stored_name(paths: Iterable[str], checkout: Checkout, ignoring: Path) -> dict[str, str]:
    """The paths outside the ignored folder, each under the name that a checkpoint stores for it."""
    # A data folder inside the code repository changes with every save, and is not the user's work.
    ignored = Path(os.path.realpath(ignoring))
    if ignored.is_relative_to(checkout.root):
        prefix = f"{ignored.relative_to(checkout.root).as_posix()}/"
        paths = [path for path in paths if not path.startswith(prefix)]
    return {storable(path): path for path in paths}


def _fingerprint_of_file(root: Path, name: str, *, converted_from: str = "") -> str:
    """The start of the file's Git blob id, or `converted_from` if it has that with other line endings.

    The name may come from a checkpoint, so it is not trusted.
    """
    path = root / name
    try:
        if _leads_outside(path, root):
            return UNREAD
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return _fingerprint_of_content(os.fsencode(os.readlink(path)))
        if not stat.S_ISREG(status.st_mode):
            return UNREAD
        if status.st_size > _MAX_FINGERPRINTED_BYTES:
            return f"{UNREAD}:{status.st_size}"
        content = path.read_bytes()
        if converted_from and converted_from in _with_either_line_ending(content):
            return converted_from
        return _fingerprint_of_content(content)
    except (FileNotFoundError, NotADirectoryError):
        return DELETED
    except (OSError, ValueError):
        return UNREAD


def _fingerprint_of_blob(blob: str) -> str:
    """The fingerprint of content that Git holds. Git gives an absent file an id of zeros."""
    is_absent = not blob.strip("0")
    return DELETED if is_absent else blob[:_FINGERPRINT_LENGTH]


def _with_either_line_ending(content: bytes) -> set[str]:
    """The fingerprints that the content may have in a checkout, since Git converts the endings of text."""
    is_binary = b"\0" in content
    if is_binary:
        return {_fingerprint_of_content(content)}
    return set(map(_fingerprint_of_blob, ids_with_either_ending(content, like=None)))


def _leads_outside(path: Path, root: Path) -> bool:
    folder = Path(os.path.realpath(path.parent))
    return not folder.is_relative_to(root) or path.name == ".."


def _fingerprint_of_content(content: bytes) -> str:
    return _fingerprint_of_blob(blob_id(content, like=None))


def _blob_matches(checkout: Checkout, blob: str, fingerprint: str) -> bool:
    """Whether the blob has the fingerprint, with either line ending and whatever the repository's hash."""
    if _fingerprint_of_blob(blob) == fingerprint:
        return True
    content = checkout.blob(blob, _MAX_FINGERPRINTED_BYTES)
    return bool(content) and fingerprint in _with_either_line_ending(content)


def _paths_once_committed(checkout: Checkout, commit: str | None, fingerprints: dict[str, str]) -> set[str]:
    """The paths that had their fingerprint in some commit after that one. Raises GitError."""
    if not fingerprints:
        return set()
    every_version = ("--raw", "--no-abbrev", "--no-renames", "--full-history", "--root", "-m", "--reverse")
    nothing_else = ("-z", "--format=", "--no-show-signature")
    revisions = f"{commit}..HEAD" if commit else "HEAD"
    log = checkout.git("log", *every_version, *nothing_else, revisions, "--", *fingerprints).checked()
    changes = re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)\0", log)
    versions = [(blob, path) for blob, path in dict.fromkeys(changes) if path in fingerprints]
    found = {path for blob, path in versions if _fingerprint_of_blob(blob) == fingerprints[path]}
    unread = [(blob, path) for blob, path in versions if path not in found]
    for blob, path in unread[:_MAX_READS]:
        if path not in found and _blob_matches(checkout, blob, fingerprints[path]):
            found.add(path)
    return found
