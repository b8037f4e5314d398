"""The data repository's remote side."""

import random
import re
import time

from ._data_repository import Conflict, Repository, locked
from ._runner import GitError, Output

_OTHER_DEFAULT = {"main": "master", "master": "main"}
_MAX_OTHER_BRANCHES = 5
# If the remote branch does not move between our tries, no other machine is causing the refusals.
_MAX_IDLE_TRIES = 3
_LOST_RACE = (
    "fetch first",
    "non-fast-forward",
    "failed to update ref",
    "cannot lock ref",
    "incorrect old value",
)
# Another of our processes may be fetching too, or making or removing its scratch worktree.
_LOCAL_RACE = ("cannot lock ref", "unable to update local ref", "incorrect old value", "worktrees/")
_FETCH_TRIES = 4


class NoRemote(GitError):
    """The repository has nowhere to sync with."""


class Remote:
    """The remote branch that the current branch syncs with."""

    def __init__(self, repository: Repository, warnings: list[str]) -> None:
        """What pulls notice about the remote's branches goes into `warnings`, even if a later step fails."""
        self._repository = repository
        self._branch = repository.branch()
        names = repository.config.names_in("remote")
        if not names:
            raise NoRemote("it has no remote")
        tracked = self._setting("remote")
        self.name = _preferred_remote(names, tracked)
        upstream = self._setting("merge").removeprefix("refs/heads/") if tracked == self.name else ""
        self._target = upstream or self._branch
        self._warnings = warnings

    def pull(self) -> None:
        """Fetch, and put local commits on top."""
        self._fetch()
        heads = self._heads()
        self._choose_target(heads)
        try:
            if self._target in heads:
                with locked(self._repository):
                    self._repository.catch_up(self._branch, heads.pop(self._target))
        except Conflict as conflict:
            raise Conflict(conflict.files, f"{self.name} {self._target}") from None
        self._warnings += self._unseen_branch_warnings(heads)

    def push(self) -> None:
        """Push, pulling and trying again for as long as other machines get there first."""
        repository = self._repository
        seen = self.last_seen()
        if not seen:
            self.pull()  # On first contact, this finds the branch that the other machines use.
            seen = self.last_seen()
        idle_tries = 0
        while repository.resolve("HEAD"):
            refspec = f"HEAD:refs/heads/{self._target}"
            pushed = repository.network("push", "--porcelain", "--no-follow-tags", "--", self.name, refspec)
            if pushed.ok:
                return
            reason = refusal_reason(pushed)
            lost_a_race = any(sign in reason for sign in _LOST_RACE)
            if not lost_a_race or idle_tries == _MAX_IDLE_TRIES:
                raise GitError(reason)
            self._pause()
            self.pull()
            seen_before, seen = seen, self.last_seen()
            remote_moved = seen != seen_before
            idle_tries = 0 if remote_moved else idle_tries + 1

    def probe(self) -> str | None:
        """The commit that the remote branch is at now, if it exists. Raises GitError with no answer."""
        listing = self._repository.network("ls-remote", "--heads", "--", self.name).checked()
        heads = {name: commit for commit, name in re.findall(r"(?m)^(\w+)\trefs/heads/(.+)", listing)}
        self._choose_target(heads)
        return heads.get(self._target)

    def last_seen(self) -> str | None:
        """The commit that the remote branch was at when we last fetched or pushed."""
        return self._repository.resolve(self._tracking(self._target))

    def _fetch(self) -> None:
        everything = f"+refs/heads/*:{self._tracking('*')}"
        fetch = ("fetch", "--no-tags", "--prune", "--no-prune-tags", "--quiet", "--", self.name, everything)
        for _ in range(_FETCH_TRIES):
            fetched = self._repository.network(*fetch)
            if fetched.ok or not any(sign in fetched.stderr for sign in _LOCAL_RACE):
                break
            self._pause()
        fetched.checked()

    def _pause(self) -> None:
        """Wait for a random moment, so that two rivals do not collide again."""
        time.sleep(min(random.uniform(0, 0.2), self._repository.seconds_left))

    def _heads(self) -> dict[str, str]:
        prefix = self._tracking("")
        listing = self._repository.query("for-each-ref", "--format=%(refname) %(objectname)", prefix)
        heads = dict(line.removeprefix(prefix).split(" ") for line in listing.checked().split("\n") if line)
        heads.pop("HEAD", None)
        return heads

    def _choose_target(self, heads: dict[str, str]) -> None:
        if self._target in heads:
            return
        # Machines differ in Git's default branch name, so without this each would sync a branch of its own.
        other = _OTHER_DEFAULT.get(self._branch)
        if self._branch in heads:
            self._target = self._branch
        elif other and other in heads:
            self._target = other
            self._warnings.append(
                f"The data repository is on `{self._branch}` but its remote uses `{other}`, so that one was "
                f"synced. To match it, run `git branch -m {other}` in {self._repository.root}."
            )

    def _unseen_branch_warnings(self, other_heads: dict[str, str]) -> list[str]:
        return [
            f"This machine syncs branch `{self._target}`, but the remote also has `{name}`, whose "
            "checkpoints are not seen here. Merge the two, and use one branch on every machine."
            for name, commit in list(other_heads.items())[:_MAX_OTHER_BRANCHES]
            if self._repository.lacks_checkpoints_of(commit)
        ]

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def _setting(self, key: str) -> str:
        return self._repository.config.get(f"branch.{self._branch}.{key}", "")


def _preferred_remote(names: list[str], tracked: str) -> str:
    if tracked in names:
        return tracked
    return "origin" if "origin" in names else names[0]


def refusal_reason(pushed: Output) -> str:
    # A rejected ref is a line on stdout that starts with `!`, and its last cell is the reason.
    rejections = re.findall(r"(?m)^!.*\t(.*)", pushed.stdout)
    return "\n".join([*rejections, pushed.stderr])
