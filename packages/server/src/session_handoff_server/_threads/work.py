"""One piece of work: its newest checkpoint, the unsaved sessions that carry on from it, or both."""

from collections.abc import Collection
from typing import NamedTuple

from session_handoff_briefing.activity import ELSEWHERE, Activity, handle_of
from session_handoff_schema import Checkpoint
from session_handoff_schema.parcel import Excerpt


class Work(NamedTuple):
    """It has a checkpoint, or at least one session."""

    checkpoint: Checkpoint | None
    saved_at: float = 0
    links: tuple[Activity, ...] = ()
    """Oldest first."""
    session_folder: str | None = None
    """The subfolder in which its first session began."""
    carried: tuple[Excerpt, ...] = ()
    """Its sessions on other machines, oldest first."""

    @property
    def session_ids(self) -> list[str]:
        """Those of its sessions on any machine, oldest first."""
        here = [(link.began, link.session_id) for link in self.links]
        return [
            each for _, each in sorted([*here, *((each.ended, each.session_id) for each in self.carried)])
        ]

    @property
    def was_last_elsewhere(self) -> bool:
        """Its latest session ran on another machine."""
        return bool(self.carried) and all(link.last_active < self.carried[-1].ended for link in self.links)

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
            return ELSEWHERE + self.carried[-1].session_id
        return self.checkpoint.id if self.checkpoint and not self.links else self.links[-1].session_id

    @property
    def last_active(self) -> float:
        """A finished script does not make a person's work newer."""
        by_people = [link.last_active for link in self.links if not link.is_finished_script]
        by_people += [each.ended for each in self.carried]
        return max([self.saved_at, *by_people]) or max((link.last_active for link in self.links), default=0)

    @property
    def branch(self) -> str | None:
        here = [link.branch for link in reversed(self.links)]
        elsewhere = [each.branch for each in reversed(self.carried)]
        of_sessions = elsewhere + here if self.was_last_elsewhere else here + elsewhere
        return next(filter(None, of_sessions), self.checkpoint.workspace.branch if self.checkpoint else None)

    @property
    def folder(self) -> str | None:
        return self.checkpoint.folder if self.checkpoint else self.session_folder

    @property
    def is_closed(self) -> bool:
        return bool(self.checkpoint and self.checkpoint.done)

    @property
    def is_finished_script(self) -> bool:
        is_only_here = not (self.checkpoint or self.carried)
        return is_only_here and all(link.is_finished_script for link in self.links)

    @property
    def is_left_half_done(self) -> bool:
        """The last of its sessions to edit anything was cut off."""
        editors = [link for link in self.links if link.unsaved_edits]
        return bool(editors) and editors[-1].is_cut_off

    def is_of(self, project_id: str) -> bool:
        """Work that nobody saved is of whichever project its worktree has."""
        return self.checkpoint is None or self.checkpoint.project_id == project_id

    def has_session(self, session_id: str) -> bool:
        return any(link.session_id == session_id for link in self.links)

    def as_seen_from(self, window: Collection[str], *, saved_there: bool) -> "Work":
        """The part that is a cleared window's own, when only a weak guess joined it to another window's.

        The left window saves a checkpoint, and the right one then starts a task of its own, which is guessed
        to carry on from it. After a clear, the left gets its checkpoint and the right gets its session.

        Args:
            window: The ids of the window's sessions.
            saved_there: One of them saved the checkpoint, or opened it by name.
        """
        if not (self.links and self.links[0].is_weak_guess):
            return self
        began_there = self.links[0].session_id in window
        if saved_there and not began_there:
            return self._replace(links=tuple(link for link in self.links if link.session_id in window))
        if began_there and not saved_there:
            return self.without_checkpoint()
        return self

    def without_checkpoint(self) -> "Work":
        """Its sessions alone, of which the first then carries on from nothing."""
        first = [link._replace(is_guess=False, is_weak_guess=False) for link in self.links[:1]]
        return self._replace(checkpoint=None, saved_at=0, links=(*first, *self.links[1:]))
