"""The data repository's remote side."""

import random
import time

from ._repository import Repository
from ._runner import GitError

_OTHER_DEFAULT = {"main": "master", "master": "main"}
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

    def pull(self) -> None:
        """Fetch, and put local commits on top."""
        everything = f"+refs/heads/*:{self._tracking('*')}"
        fetch = ("fetch", "--quiet", "--no-tags", "--prune", "--no-prune-tags", "--", self.name, everything)
        self._repository.network(*fetch).checked()
        if upstream := self._choose_target():
            self._repository.catch_up(self._branch, upstream)

    def push(self) -> None:
        """Push, pulling and trying again for as long as other machines get there first."""
        repository = self._repository
        if not repository.resolve(self._tracking(self._target)):
            self.pull()  # First contact: see which branch the other machines use.
        while repository.resolve("HEAD"):
            refspec = f"HEAD:refs/heads/{self._target}"
            pushed = repository.network("push", "--porcelain", "--no-follow-tags", "--", self.name, refspec)
            if pushed.ok:
                return
            if not any(sign in pushed.stdout + pushed.stderr for sign in _LOST_RACE):
                pushed.checked()
            time.sleep(min(random.uniform(0, 0.2), repository.seconds_left))
            self.pull()

    def probe(self) -> None:
        """Raise GitError unless the remote answers."""
        self._repository.network("ls-remote", "--heads", "--", self.name).checked()

    def unpushed(self) -> int:
        """How many local commits no branch of the remote had when it was last seen."""
        counted = self._repository.query(
            "rev-list", "--count", "HEAD", "--not", f"--remotes={self.name}", "--"
        )
        return int(counted.stdout) if counted.ok else 0

    def _choose_target(self) -> str | None:
        """Settle which remote branch is ours, and return its commit."""
        prefix = self._tracking("")
        listing = self._repository.query(
            "for-each-ref", "--format=%(refname) %(objectname)", prefix
        ).checked()
        heads = dict(line.removeprefix(prefix).split(" ") for line in listing.split("\n") if line)
        heads.pop("HEAD", None)
        # Machines differ in Git's default branch name, and would each sync happily with themselves.
        other = _OTHER_DEFAULT.get(self._branch, "")
        usable = [name for name in (self._target, self._branch, other) if name in heads]
        self.warnings = []
        if usable and usable[0] not in (self._target, self._branch):
            self.warnings.append(
                f"The data repository is on `{self._branch}` but its remote uses `{other}`, so that one was "
                f"synced. To match it, run `git branch -m {other}` in {self._repository.root}."
            )
        self._target = usable[0] if usable else self._target
        rivals = [name for name in heads if name != self._target and (not usable or name == other)]
        if apart := [name for name in rivals if not self._repository.contains("HEAD", heads[name])]:
            self.warnings.append(
                f"This machine syncs branch `{self._target}`, but the remote also has `{apart[0]}`, whose "
                "checkpoints are not seen here. Merge the two, and use one branch on every machine."
            )
        return heads.get(self._target)

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def _setting(self, key: str) -> str:
        return self._repository.query("config", "--get", f"branch.{self._branch}.{key}").stdout.strip()
