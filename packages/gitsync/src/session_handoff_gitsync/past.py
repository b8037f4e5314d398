"""When things happened in the code repository. Each function raises GitError."""

import re
from collections import defaultdict
from typing import NamedTuple

from .checkout import Checkout, read_status

__all__ = ["Switch", "branch_switches", "commit_times", "uncommitted_paths"]

_MAX_ENTRIES = 1000


class Switch(NamedTuple):
    """A move of HEAD, in seconds since 1970."""

    at: int
    left: str | None
    """The branch that was left. None when HEAD only moved along its branch."""


def branch_switches(checkout: Checkout) -> list[Switch]:
    """The worktree's reflog, oldest first."""
    format_ = ("--date=unix", "--format=%gd %gs", "--no-show-signature")
    log = checkout.git("log", "--walk-reflogs", f"-{_MAX_ENTRIES}", *format_, "HEAD", "--").checked()
    entries = re.findall(r"(?m)^\S*@\{(\d+)\} (?:checkout: moving from (\S+))?", log)
    return [Switch(int(at), left or None) for at, left in reversed(entries)]


def commit_times(checkout: Checkout, since: float) -> dict[str, list[int]]:
    """For each path, when commits on any local branch changed it."""
    format_ = ("-z", "--name-only", "--no-renames", "--no-show-signature", "--format=/%ct")
    bounds = (f"-{_MAX_ENTRIES}", f"--max-age={int(since)}")
    log = checkout.git("log", *bounds, *format_, "--branches", "HEAD", "--").checked()
    times, at = defaultdict(list), 0
    for field in log.split("\0"):
        # No path starts with a slash, so that marks a commit's time.
        if field.startswith("/"):
            at = int(field[1:])
        elif field:
            times[field.removeprefix("\n")].append(at)
    return dict(times)


def uncommitted_paths(checkout: Checkout) -> set[str]:
    """What `git status` lists."""
    return read_status(checkout).paths
