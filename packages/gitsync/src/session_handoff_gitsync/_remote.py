"""The data repository's remote side."""

import random
import re
import time

from ._repository import Conflict, Repository
from ._runner import GitError

_OTHER_DEFAULT = {"main": "master", "master": "main"}
_MAX_OTHER_BRANCHES = 5
_MAX_IDLE_TRIES = 3  # If the remote branch stands still, a refusal is no race.
_LOST_RACE = (
    "fetch first",
    "non-fast-forward",
    "failed to update ref",
    "cannot lock ref",
    "incorrect old value",
)


class NoRemote(GitError):
    """The repository has nowhere to sync with."""


class Remote:
    """The remote branch that the current branch syncs with."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._branch = repository.branch()
        names = repository.query("remote").checked().split()
        if not names:
            raise NoRemote("it has no remote")
        tracked = self._setting("remote")
        self.name = tracked if tracked in names else "origin" if "origin" in names else names[0]
        upstream = self._setting("merge").removeprefix("refs/heads/") if tracked == self.name else ""
        self._target = upstream or self._branch
        self.warnings: list[str] = []
        """What pulls noticed about the remote's branches. It holds even if a later step fails."""

    def pull(self) -> None:
        """Fetch, and put local commits on top."""
        everything = f"+refs/heads/*:{self._tracking('*')}"
        fetch = ("fetch", "--quiet", "--no-tags", "--prune", "--no-prune-tags", "--", self.name, everything)
        self._repository.network(*fetch).checked()
        heads = self._heads()
        self._choose_target(heads)
        try:
            if self._target in heads:
                self._repository.catch_up(self._branch, heads.pop(self._target))
        except Conflict as files:
            raise Conflict(f"{files}. Run `git pull --rebase {self.name} {self._target}`") from None
        for name, commit in list(heads.items())[:_MAX_OTHER_BRANCHES]:
            if self._repository.lacks_checkpoints_of(commit):
                self.warnings.append(
                    f"This machine syncs branch `{self._target}`, but the remote also has `{name}`, whose "
                    "checkpoints are not seen here. Merge the two, and use one branch on every machine."
                )

    def push(self) -> None:
        """Push, pulling and trying again for as long as other machines get there first."""
        repository, idle_tries = self._repository, 0
        if not self._last_seen():
            self.pull()  # First contact: see which branch the other machines use.
        while repository.resolve("HEAD"):
            refspec, seen = f"HEAD:refs/heads/{self._target}", self._last_seen()
            pushed = repository.network("push", "--porcelain", "--no-follow-tags", "--", self.name, refspec)
            if pushed.ok:
                return
            # The reason for a rejection is the last cell of a line on stdout.
            said = "\n".join([*re.findall(r"(?m)^!.*\t(.*)", pushed.stdout), pushed.stderr])
            if idle_tries == _MAX_IDLE_TRIES or not any(sign in said for sign in _LOST_RACE):
                raise GitError(said)
            time.sleep(min(random.uniform(0, 0.2), repository.seconds_left))
            self.pull()
            idle_tries = idle_tries + 1 if self._last_seen() == seen else 0

    def probe(self) -> None:
        """Raise GitError unless the remote answers."""
        self._repository.network("ls-remote", "--heads", "--", self.name).checked()

    def unpushed(self) -> int:
        """How many local commits no branch of the remote had when it was last seen."""
        counted = self._repository.query(
            "rev-list", "--count", "HEAD", "--not", f"--remotes={self.name}", "--"
        )
        return int(counted.stdout) if counted.ok else 0

    def _heads(self) -> dict[str, str]:
        prefix = self._tracking("")
        listing = self._repository.query("for-each-ref", "--format=%(refname) %(objectname)", prefix)
        heads = dict(line.removeprefix(prefix).split(" ") for line in listing.checked().split("\n") if line)
        heads.pop("HEAD", None)
        return heads

    def _choose_target(self, heads: dict[str, str]) -> None:
        if self._target in heads:
            return
        # Machines differ in Git's default branch name, and would each sync happily with themselves.
        other = _OTHER_DEFAULT.get(self._branch)
        if self._branch in heads:
            self._target = self._branch
        elif other and other in heads:
            self._target = other
            self.warnings.append(
                f"The data repository is on `{self._branch}` but its remote uses `{other}`, so that one was "
                f"synced. To match it, run `git branch -m {other}` in {self._repository.root}."
            )

    def _last_seen(self) -> str | None:
        return self._repository.resolve(self._tracking(self._target))

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def _setting(self, key: str) -> str:
        return self._repository.query("config", "--get", f"branch.{self._branch}.{key}").stdout.strip()
