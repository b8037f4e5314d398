"""One piece of work: its newest checkpoint, the unsaved sessions that carry on from it, or both."""

from collections.abc import Collection
from typing import NamedTuple

from session_handoff_schema import Checkpoint

from .._recovery.facts import Link, handle_of


class Work(NamedTuple):
    """It has a checkpoint, or at least one session."""

    checkpoint: Checkpoint | None
    saved_at: float = 0
    links: tuple[Link, ...] = ()
    """Oldest first."""
    session_folder: str | None = None
    """The subfolder in which its first session began."""

    @property
    def name(self) -> str:
        """Its thread's name, or a handle that opens it as well."""
        if self.checkpoint:
            return self.checkpoint.thread or handle_of(self.checkpoint.id)
        return handle_of(self.links[0].visit.session_id)

    @property
    def last_id(self) -> str:
        """The id of its latest part."""
        return self.checkpoint.id if self.checkpoint and not self.links else self.links[-1].visit.session_id

    @property
    def last_active(self) -> float:
        """A finished script does not make a person's work newer."""
        by_people = [link.ended for link in self.links if not link.visit.outline.is_finished_script]
        return max([self.saved_at, *by_people]) or max((link.ended for link in self.links), default=0)

    @property
    def branch(self) -> str | None:
        of_sessions = (link.visit.outline.branch for link in reversed(self.links))
        return next(filter(None, of_sessions), self.checkpoint.workspace.branch if self.checkpoint else None)

    @property
    def folder(self) -> str | None:
        return self.checkpoint.folder if self.checkpoint else self.session_folder

    @property
    def is_closed(self) -> bool:
        return bool(self.checkpoint and self.checkpoint.done)

    @property
    def is_finished_script(self) -> bool:
        return not self.checkpoint and all(link.visit.outline.is_finished_script for link in self.links)

    @property
    def is_left_half_done(self) -> bool:
        """The last of its sessions to edit anything was cut off."""
        editors = [link for link in self.links if link.touches]
        return bool(editors) and editors[-1].visit.outline.is_cut_off

    def is_of(self, project_id: str) -> bool:
        """Work that nobody saved is of whichever project its worktree has."""
        return self.checkpoint is None or self.checkpoint.project_id == project_id

    def has_session(self, session_id: str) -> bool:
        return any(link.visit.session_id == session_id for link in self.links)

    def as_seen_from(self, window: Collection[str], *, saved_there: bool) -> "Work":
        """Without the parts that only a weak guess joined across two windows."""
        first = self.links[0] if self.links else None
        if first is None or not first.is_weak_guess or (first.visit.session_id in window) == saved_there:
            return self
        if saved_there:
            return self._replace(links=tuple(link for link in self.links if link.visit.session_id in window))
        return self.without_checkpoint()

    def without_checkpoint(self) -> "Work":
        """Its sessions alone, of which the first then carries on from nothing."""
        first = self.links[0]._replace(is_guess=False, is_weak_guess=False)
        return self._replace(checkpoint=None, saved_at=0, links=(first, *self.links[1:]))
