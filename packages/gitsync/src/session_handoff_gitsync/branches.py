"""What became of a branch: whether it was merged, by squash or rebase too, or deleted."""

import re
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from .checkout import TRUNKS, Checkout
from .past import uncommitted_paths

__all__ = ["BranchFate", "Branches"]

BranchFate = Literal["open", "merged", "deleted"]

_MAX_COMMITS = 300
_MAX_PATHS = 200
_PLAIN_PATCH = ("-p", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--full-index")


class _Ref(NamedTuple):
    commit: str
    committed_at: int
    stands_for: str
    """The ref that a symbolic one points to."""


class Branches:
    """The branches of one repository. Its methods raise GitError."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    def fate(self, branch: str, *, commit: str | None, was_here: bool, last_active: float) -> BranchFate:
        """What became of the branch since some work on it.

        Args:
            commit: Where the branch stood at the time, if that is known.
            was_here: The work was done in this clone. A branch from elsewhere may just never have arrived.
            last_active: When the work was done.
        """
        if branch in TRUNKS or any(
            each.stands_for == f"refs/remotes/origin/{branch}" for each in self._trunks
        ):
            return "open"
        ref = self._refs.get(f"refs/heads/{branch}") or self._refs.get(f"refs/remotes/origin/{branch}")
        if branch == self._checkout.branch:
            return "merged" if ref and self._is_merged_and_left_alone(branch, ref, last_active) else "open"
        if ref:
            return "merged" if self._is_merged(branch, ref.commit) else "open"
        tip = self._last_tip(branch) or commit
        if (
            tip
            and self._checkout.has_commit(tip)
            and any(self._is_replayed(tip, each) for each in self._trunks)
        ):
            return "merged"
        has_arrived = commit is None or self._checkout.has_commit(commit)
        return "deleted" if was_here and has_arrived and not self._was_renamed(branch) else "open"

    def made_at(self) -> int:
        """When the branch that is checked out was made. Zero for a trunk, or if its reflog does not say."""
        branch = self._checkout.branch
        if branch is None or branch in TRUNKS:
            return 0
        options = ("-g", "--no-show-signature", "--date=unix", "--format=%gd %gs")
        moves = self._checkout.git("log", *options, f"refs/heads/{branch}", "--").stdout
        made = re.search(r"@\{(\d+)\} branch: Created from .*\n\Z", moves)
        # A branch that was renamed may be the very one that the work was done on.
        return int(made[1]) if made and " Branch: renamed " not in moves else 0

    def exists(self, branch: str) -> bool:
        """Here, or on the remote as of the last fetch."""
        return f"refs/heads/{branch}" in self._refs or f"refs/remotes/origin/{branch}" in self._refs

    def commits_behind(self, branch: str) -> int:
        """How far a fast-forward to the remote's branch would take it. Zero if the two have diverged."""
        ours, theirs = self._refs.get(f"refs/heads/{branch}"), self._refs.get(f"refs/remotes/origin/{branch}")
        if not (ours and theirs):
            return 0
        counts = self._checkout.git("rev-list", "--left-right", "--count", f"{ours.commit}...{theirs.commit}")
        ahead, behind = map(int, counts.checked().split())
        return 0 if ahead else behind

    def is_changed_beyond(self, branch: str, paths: list[str], since: float) -> bool:
        """Whether one of the files has since got a commit that is checked out, and that the branch lacks."""
        ref = self._refs.get(f"refs/heads/{branch}")
        if not (ref and paths):
            return False
        commits = ("-1", f"--since=@{int(since)}", f"{ref.commit}..HEAD")
        return bool(self._checkout.git("rev-list", *commits, "--", *paths[:_MAX_PATHS]).stdout)

    def _was_renamed(self, branch: str) -> bool:
        return any(
            move.startswith(f"Branch: renamed refs/heads/{branch} to ") for _, move in self._moves_of_head
        )

    def _is_merged_and_left_alone(self, branch: str, ref: _Ref, last_active: float) -> bool:
        """People go on working on a branch after its merge."""
        has_trunk_moved = any(each.committed_at >= int(last_active) for each in self._trunks)
        return (
            has_trunk_moved and self._is_merged(branch, ref.commit) and not uncommitted_paths(self._checkout)
        )

    def _is_merged(self, branch: str, tip: str) -> bool:
        if any(self._checkout.is_ancestor(tip, each.commit) for each in self._trunks):
            return self._had_commits(branch)
        return any(self._is_replayed(tip, each) for each in self._trunks)

    def _had_commits(self, branch: str) -> bool:
        """Git also calls a branch merged when it never got a commit of its own."""
        ref = f"refs/heads/{branch}"
        if ref not in self._refs:
            return all(
                self._refs[f"refs/remotes/origin/{branch}"].commit != each.commit for each in self._trunks
            )
        moves = self._checkout.git("log", "-g", "--no-show-signature", "--format=%gs", ref, "--").stdout
        return any(move.startswith(("commit", "cherry-pick", "am:")) for move in moves.split("\n"))

    def _is_replayed(self, tip: str, trunk: _Ref) -> bool:
        """A squash or a rebase makes new commits, but they change every line that the branch changed."""
        git = self._checkout.git
        base = git("merge-base", tip, trunk.commit).stdout.strip()
        if base in ("", tip, trunk.commit):
            return False
        paths = self._checkout.changed_paths(base, tip)[:_MAX_PATHS]
        if not paths:
            return False
        commits = (f"-{_MAX_COMMITS}", "--no-show-signature", "--format=", f"{base}..{trunk.commit}")
        theirs = _changes(git("log", *_PLAIN_PATCH, *commits, "--", *paths).checked())
        if not theirs:
            return False
        return _changes(git("diff-tree", "-r", *_PLAIN_PATCH, base, tip, "--", *paths).checked()) <= theirs

    def _last_tip(self, branch: str) -> str | None:
        """Where a deleted branch stood when this worktree last left it."""
        for (_, move), (commit_before, _) in pairwise(self._moves_of_head):
            if move.startswith(f"checkout: moving from {branch} to "):
                return commit_before
        return None

    @cached_property
    def _moves_of_head(self) -> list[tuple[str, str]]:
        """The worktree's reflog, newest first: each commit, and how HEAD came to it."""
        log = self._checkout.git("log", "-g", "-1000", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
        return [line.partition(" ")[::2] for line in log.stdout.splitlines()]

    @cached_property
    def _trunks(self) -> set[_Ref]:
        names = [f"refs/{place}/{trunk}" for place in ("heads", "remotes/origin") for trunk in TRUNKS]
        return {self._refs[name] for name in (*names, "refs/remotes/origin/HEAD") if name in self._refs}

    @cached_property
    def _refs(self) -> dict[str, _Ref]:
        format_ = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
        listing = self._checkout.git("for-each-ref", format_, "refs/heads", "refs/remotes/origin").checked()
        rows = (line.split(" ") for line in listing.split("\n") if line)
        return {name: _Ref(commit, int(at or 0), target) for name, commit, at, target in rows}


def _changes(patch: str) -> set[str]:
    """Each line that a patch adds or removes. A binary file counts as the id of its new content."""
    changes, blob = set(), ""
    for line in patch.split("\n"):
        if line.startswith("index "):
            blob = line.partition("..")[2].partition(" ")[0]
        elif line.startswith("Binary files "):
            changes.add(blob)
        elif line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")):
            changes.add(line)
    return changes
