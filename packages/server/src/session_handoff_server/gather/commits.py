"""What the repository's history says of a session: its branch, and whether its edits were committed."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from session_handoff_briefing.activity import Activity
from session_handoff_gitsync.background import Early
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.past import branch_switches, commit_times, uncommitted_paths

T = TypeVar("T")


class Commits:
    """Git is asked once, when an answer is first needed. If it cannot answer, nothing counts as committed."""

    def __init__(self, open_checkout: Callable[[], Checkout | None], since: float) -> None:
        self._open_checkout = cache(open_checkout)
        self._switches = cache(lambda: self._ask(branch_switches))
        self._commit_times = cache(lambda: self._ask(lambda checkout: commit_times(checkout, since)) or {})
        self._uncommitted = cache(lambda: self._ask(uncommitted_paths))

    def start_looking(self) -> None:
        """Have Git list the commits in the background."""
        self._commit_times = cache(Early(self._commit_times).wait)

    def was_committed(self, name: str, edited_at: float, before: float) -> bool:
        """Whether a commit took the file between the two times. Git counts whole seconds."""
        return any(int(edited_at) <= at <= before for at in self._commit_times().get(name, ()))

    def is_uncommitted(self, name: str) -> bool:
        """Whether the file differs from the last commit now."""
        uncommitted = self._uncommitted()
        return uncommitted is None or name in uncommitted

    def with_branch(self, activity: Activity) -> Activity:
        """For a client that does not record the branch at every step, the worktree's reflog tells it."""
        if activity.is_branch_known:
            return activity
        switches, ended = self._switches(), int(activity.last_active)
        if not switches or switches[0].at > ended:
            return activity  # The reflog does not reach back that far.
        later = [switch for switch in switches if switch.at >= ended and switch.left]
        if later and later[0].at == ended:
            return activity  # Within one second, it is not known which came first.
        branch = later[0].left if later else self._ask(lambda checkout: checkout.branch)
        return activity._replace(branch=branch, is_branch_known=True)

    def _ask(self, question: Callable[[Checkout], T]) -> T | None:
        try:
            checkout = self._open_checkout()
            return question(checkout) if checkout else None
        except (GitError, OSError):
            return None
