"""One task: its newest checkpoint, the unsaved sessions that carry on from it, or both."""

from collections.abc import Collection
from typing import NamedTuple

from session_handoff_schema import Checkpoint
from session_handoff_schema.parcel import Excerpt

from .activity import ELSEWHERE, Activity, handle_of


class Task(NamedTuple):
    """One job. It has a checkpoint, or at least one unsaved session."""

    checkpoint: Checkpoint | None
    saved_at: float = 0
    here: tuple[Activity, ...] = ()
    """Its unsaved sessions on this machine, oldest first."""
    elsewhere: tuple[Excerpt, ...] = ()
    """Those on other machines, oldest first."""

    @property
    def session_ids(self) -> list[str]:
        """Those of its sessions on any machine, oldest first."""
        here = [(each.began, each.session_id) for each in self.here]
        elsewhere = [(each.ended, each.session_id) for each in self.elsewhere]
        return [session_id for _, session_id in sorted(here + elsewhere)]

    @property
    def was_last_elsewhere(self) -> bool:
        """Its latest session ran on another machine."""
        return bool(self.elsewhere) and all(each.last_active < self.elsewhere[-1].ended for each in self.here)

    @property
    def name(self) -> str:
        """Its thread's name, or a handle that opens it as well."""
        if self.checkpoint:
            return self.checkpoint.thread or handle_of(self.checkpoint.id)
        return handle_of(self.session_ids[0])

    @property
    def last_id(self) -> str:
        """The id of its latest part."""
        if self.was_last_elsewhere:
            return ELSEWHERE + self.elsewhere[-1].session_id
        return self.checkpoint.id if self.checkpoint and not self.here else self.here[-1].session_id

    @property
    def last_active(self) -> float:
        """A finished script does not make a person's work newer."""
        by_people = [each.last_active for each in self.here if not each.is_finished_script]
        by_people += [each.ended for each in self.elsewhere]
        return max([self.saved_at, *by_people]) or max((each.last_active for each in self.here), default=0)

    @property
    def branch(self) -> str | None:
        here = [each.branch for each in reversed(self.here)]
        elsewhere = [each.branch for each in reversed(self.elsewhere)]
        of_sessions = elsewhere + here if self.was_last_elsewhere else here + elsewhere
        return next(filter(None, of_sessions), self.checkpoint.workspace.branch if self.checkpoint else None)

    @property
    def folder(self) -> str | None:
        """The subfolder that it was saved from, or in which its first session began."""
        if self.checkpoint:
            return self.checkpoint.folder
        return self.here[0].folder if self.here else None

    @property
    def is_closed(self) -> bool:
        return bool(self.checkpoint and self.checkpoint.done)

    @property
    def is_finished_script(self) -> bool:
        is_only_here = not (self.checkpoint or self.elsewhere)
        return is_only_here and all(each.is_finished_script for each in self.here)

    @property
    def is_left_half_done(self) -> bool:
        """The last of its sessions to edit anything was cut off."""
        editors = [each for each in self.here if each.unsaved_edits]
        return bool(editors) and editors[-1].is_cut_off

    def is_of(self, project_id: str) -> bool:
        """A task that nobody saved is of whichever project its worktree has."""
        return self.checkpoint is None or self.checkpoint.project_id == project_id

    def as_seen_from(self, window: Collection[str], *, saved_there: bool) -> "Task":
        """The part that is a cleared window's own, when only a weak guess joined it to another window's.

        The left window saves a checkpoint, and the right one then starts a task of its own, which is guessed
        to carry on from it. After a clear, the left gets its checkpoint and the right gets its session.

        Args:
            window: The ids of the window's sessions.
            saved_there: One of them saved the checkpoint, or opened it by name.
        """
        if not (self.here and self.here[0].is_weak_guess):
            return self
        began_there = self.here[0].session_id in window
        if saved_there and not began_there:
            return self._replace(here=tuple(each for each in self.here if each.session_id in window))
        if began_there and not saved_there:
            return self.without_checkpoint()
        return self

    def without_checkpoint(self) -> "Task":
        """Its sessions alone, of which the first then carries on from nothing."""
        first = [each._replace(is_guess=False, is_weak_guess=False) for each in self.here[:1]]
        return self._replace(checkpoint=None, saved_at=0, here=(*first, *self.here[1:]))
