"""Which unpushed commits may travel, and their bundle."""

import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ._credentials import CREDENTIAL, CredentialCheck, Rules
from ._scratch import Scratch
from .cargo import MAX_BYTES
from .checkout import SUBMODULE_MODE, Checkout
from .limits import LONG_PATH, MAX_COMMITS, MAX_COMMITTED_FILES, is_too_long

OVERSIZED = "over 5 MB in all"
# A commit's id; or modes, ids, a status and a path. A rename has its old path first, unless in a merge.
_RECORD = re.compile(rb"(\w+)\0|(:+)([\w ]+?) (?:R\d+\0[^\0]+|[A-Z]+)\0([^\0]+)\0")

Parents = dict[str, list[str]]
"""The parents of each unpushed commit."""


class Commits(NamedTuple):
    """The unpushed commits that may travel."""

    tip: str | None
    size: int = 0
    left_behind: str = ""
    number: int = 0
    bases: tuple[str, ...] = ()
    """The pushed commits on which the tip builds."""

    @property
    def checked(self) -> set[str]:
        """Commits that hold no credential but those that are pushed."""
        return {*self.bases, *filter(None, [self.tip])}


class _Change(NamedTuple):
    """A file as a commit leaves it. In a merge, only a file that no parent has in that form."""

    path: str
    blob: str | None
    """None for a submodule."""
    earlier: list[str]
    """The file's blob in each parent."""


def unpushed(checkout: Checkout, head: str | None) -> Parents:
    """The commits up to that one that are on no remote, as far as this clone knows."""
    if head is None:
        return {}
    # A bundle holds the real commits, whatever `git replace` shows in their place.
    listing = checkout.git("--no-replace-objects", "rev-list", "--parents", head, "--not", "--remotes", "--")
    return {commit: rest for commit, *rest in map(str.split, listing.checked().splitlines())}


def choose_commits(
    checkout: Checkout, scratch: Scratch, head: str | None, rules: Rules, is_excluded: Callable[[Path], bool]
) -> Commits:
    """They stop before the first that may not travel. A merge counts with the commits that it brings."""
    parents = unpushed(checkout, head)
    line = _first_parents(head, parents)
    if not line:
        return Commits(head, bases=(head,) if head else ())
    steps = _steps(line[:MAX_COMMITS], parents)
    changes = _changes(scratch, [commit for step in steps for commit in step])
    objects = scratch.objects(_objects_of(changes))
    paths = {change.path for each in changes.values() for change in each}
    check = CredentialCheck(scratch, rules, _bases(parents, parents), paths)

    tip = next(iter(parents[line[0]]), None)
    taken: list[str] = []
    size = files = 0
    reason = f"over {MAX_COMMITS} commits"
    for step in steps:
        changed = [change for commit in step for change in changes[commit]]
        messages = [objects.get(commit, b"").partition(b"\n\n")[2] for commit in step]
        added = sum(map(len, messages)) + sum(_bytes_added(change, objects) for change in changed)
        files += sum(not change.earlier for change in changed)
        if size + added > MAX_BYTES:
            reason = OVERSIZED
        elif not objects.keys() >= {*step, *(change.blob for change in changed if change.blob)}:
            reason = "too large to check for credentials"
        elif files > MAX_COMMITTED_FILES:
            reason = f"over {MAX_COMMITTED_FILES} files"
        elif any(is_too_long(change.path) for change in changed):
            reason = LONG_PATH
        elif any(map(rules.holds_credential, messages)) or _holds_credential(changed, objects, check):
            reason = CREDENTIAL
        elif any(is_excluded(checkout.root / change.path) for change in changed):
            reason = "changes a folder that is left out"
        else:
            tip, size = step[0], size + added
            taken += step
            continue
        break
    rest = line[line.index(tip) + 1 :] if tip in parents else line
    later = f" and the {len(rest) - 1} after it" if rest[1:] else ""
    left_behind = f"commit {rest[0][:8]} ({reason}){later}" if rest else ""
    bases = _bases(taken, parents) if taken else tuple(filter(None, [tip]))
    return Commits(tip, size, left_behind, len(taken), bases)


def _first_parents(head: str | None, parents: Parents) -> list[str]:
    """The branch's own unpushed commits, oldest first."""
    line = []
    while head is not None and head in parents:
        line.append(head)
        head = next(iter(parents[head]), None)
    return line[::-1]


def _steps(line: list[str], parents: Parents) -> list[list[str]]:
    """Each commit of the line, followed by those that it merges in."""
    steps, seen = [], set(line)
    for commit in line:
        step = [commit]
        for each in step:
            brought = [parent for parent in parents[each] if parent in parents and parent not in seen]
            seen.update(brought)
            step.extend(brought)
        steps.append(step)
    return steps


def _bases(commits: Iterable[str], parents: Parents) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for commit in commits for each in parents[commit] if each not in parents))


def _changes(scratch: Scratch, commits: list[str]) -> dict[str, list[_Change]]:
    """What each commit adds or changes. A deletion sends nothing, so it is left out."""
    options = ("--stdin", "--always", "--root", "-r", "-c", "-M", "--raw", "--no-abbrev", "-z")
    listing = scratch.read("diff-tree", *options, "--ignore-submodules=none", lines=commits)
    changes: dict[str, list[_Change]] = {}
    current: list[_Change] = []
    for commit, colons, fields, path in _RECORD.findall(listing):
        if commit:
            current = changes.setdefault(commit.decode(), [])
            continue
        words = fields.decode().split()
        mode, (*earlier, blob) = words[len(colons)], words[len(colons) + 1 :]
        if blob.strip("0"):
            existing = [each for each in earlier if each.strip("0")]
            current.append(_Change(os.fsdecode(path), None if mode == SUBMODULE_MODE else blob, existing))
    return changes


def _objects_of(changes: dict[str, list[_Change]]) -> Iterable[str]:
    for commit, changed in changes.items():
        yield commit
        for change in changed:
            yield from (change.blob, *change.earlier) if change.blob else ()


def _bytes_added(change: _Change, objects: dict[str, bytes]) -> int:
    """The size of the lines that no earlier version has."""
    lines = Counter(io.BytesIO(objects.get(change.blob or "", b"")))
    for blob in change.earlier:
        lines -= Counter(io.BytesIO(objects.get(blob, b"")))
    return sum(len(line) * times for line, times in lines.items())


def _holds_credential(changed: list[_Change], objects: dict[str, bytes], check: CredentialCheck) -> bool:
    return any(
        check.holds_back(path, objects[blob], earlier=[objects.get(each, b"") for each in earlier])
        for path, blob, earlier in changed
        if blob
    )


def bundle_of(scratch: Scratch, tip: str, bases: tuple[str, ...]) -> bytes:
    file = scratch.folder / "commits.bundle"
    scratch.write("refs/heads/work", tip)
    scratch.git("bundle", "create", str(file), "refs/heads/work", "--not", *bases).checked()
    return file.read_bytes()
