"""What the repository's history says of a session: its branch, and whether its edits were committed."""

from collections.abc import Callable
from functools import cached_property

from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.past import Switch, branch_switches, commit_times, uncommitted_paths

from .outline import Outline


class Past:
    """Git is asked only when an answer is needed. When it cannot answer, nothing counts as committed."""

    def __init__(self, open_checkout: Callable[[], Checkout | None], since: float) -> None:
        self._open_checkout, self._since = open_checkout, since

    def was_committed(self, name: str, edited_at: float, before: float) -> bool:
        """Whether a commit took the file between the two times. Git counts whole seconds."""
        return any(int(edited_at) <= at <= before for at in self._commit_times.get(name, ()))

    def is_uncommitted(self, name: str) -> bool:
        """Whether the file differs from the last commit now."""
        return self._uncommitted is None or name in self._uncommitted

    def with_branch(self, outline: Outline) -> Outline:
        """For a client that does not record the branch at every step, the worktree's reflog tells it."""
        if outline.is_branch_known or self._checkout is None:
            return outline
        ended = int(outline.last_active)
        if not self._switches or self._switches[0].at > ended:
            return outline  # The reflog does not reach back that far.
        later = [switch for switch in self._switches if switch.at >= ended and switch.left]
        if later and later[0].at == ended:
            return outline  # Within one second, it is not known which came first.
        branch = later[0].left if later else self._checkout.branch
        return outline._replace(branch=branch, is_branch_known=True)

    @cached_property
    def _checkout(self) -> Checkout | None:
        try:
            return self._open_checkout()
        except (GitError, OSError):
            return None

    @cached_property
    def _switches(self) -> list[Switch]:
        try:
            return branch_switches(self._checkout) if self._checkout else []
        except GitError:
            return []

    @cached_property
    def _commit_times(self) -> dict[str, list[int]]:
        try:
            return commit_times(self._checkout, self._since) if self._checkout else {}
        except GitError:
            return {}

    @cached_property
    def _uncommitted(self) -> set[str] | None:
        try:
            return uncommitted_paths(self._checkout) if self._checkout else None
        except GitError:
            return None
