"""How each piece of work stands in the repository, and so which of them leads."""

import time
from collections.abc import Sequence

from session_handoff_gitsync.branches import Branches, BranchFate
from session_handoff_gitsync.checkout import GitError

from ..context import Context
from .lead import Candidate, Scene, choose_lead
from .work import Work


class Standing:
    """Git is asked about a branch only when the answer matters. If it fails, the work counts as open."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._branches = Branches(context.checkout) if context.checkout else None
        self._fates: dict[str, BranchFate] = {}

    def lead(self, works: Sequence[Work], scene: Scene, own: Work | None = None) -> Work | None:
        """The work to brief in full. `own` is what a window worked on until it was cleared."""
        ours = [each for each in works if each.is_of(self._context.project().id)]
        by_name = {each.last_id: each for each in (*ours, *filter(None, [own]))}
        candidates = {name: self._candidate(work, is_own=work is own) for name, work in by_name.items()}
        # Each choice is made again with what Git says of the chosen work, until that changes nothing.
        while chosen := choose_lead(list(candidates.values()), scene):
            work = by_name[chosen.name]
            informed = chosen._replace(
                has_ended=self.fate(work) != "open", is_in_another_worktree=self._is_elsewhere(work)
            )
            if informed == chosen:
                return work
            candidates[chosen.name] = informed
        return None

    def fate(self, work: Work) -> BranchFate:
        """What became of the work's branch."""
        if work.last_id not in self._fates:
            try:
                self._fates[work.last_id] = self._ask_fate(work)
            except GitError:
                self._fates[work.last_id] = "open"
        return self._fates[work.last_id]

    def _ask_fate(self, work: Work) -> BranchFate:
        if not (work.branch and self._branches):
            return "open"
        saved, here = work.checkpoint.workspace if work.checkpoint else None, self._context.workspace
        was_saved_here = saved is None or (saved.machine, saved.repository) == (here.machine, here.repository)
        was_here = was_saved_here and not work.was_last_elsewhere
        commit = saved.commit if saved and saved.branch == work.branch else None
        return self._branches.fate(
            work.branch, commit=commit, was_here=was_here, last_active=work.last_active
        )

    def _candidate(self, work: Work, *, is_own: bool) -> Candidate:
        # Work that was saved from outside Git, or whose branch nobody recorded, counts for every branch.
        has_no_branch = not work.branch and not (work.checkpoint and work.checkpoint.workspace.commit)
        return Candidate(
            work.last_id,
            age=time.time() - work.last_active,
            is_on_this_branch=has_no_branch
            or work.branch == self._context.workspace.branch
            or not self._context.checkout,
            folder=work.folder,
            is_closed=work.is_closed,
            is_finished_script=work.is_finished_script,
            is_this_windows=is_own,
        )

    def _is_elsewhere(self, work: Work) -> bool:
        checkout = self._context.checkout
        try:
            return bool(work.branch and checkout and checkout.is_checked_out_elsewhere(work.branch))
        except GitError:
            return False
