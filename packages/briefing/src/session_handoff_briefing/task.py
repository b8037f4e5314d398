"""One task: its newest checkpoint, the unsaved sessions that belong to it, or both."""

from typing import NamedTuple

from session_handoff_schema import Checkpoint

from .activity import Activity, handle_of


class Task(NamedTuple):
    """One job. It has a checkpoint, or at least one unsaved session."""

    checkpoint: Checkpoint | None
    saved_at: float = 0
    sessions: tuple[Activity, ...] = ()
    """Its unsaved sessions on any machine, oldest first."""

    @property
    def id(self) -> str:
        """That of its checkpoint, or else of its first unsaved session."""
        return self.checkpoint.id if self.checkpoint else self.sessions[0].session_id

    @property
    def name(self) -> str:
        """Its thread's name, or a handle that opens it as well."""
        return (self.checkpoint and self.checkpoint.thread) or handle_of(self.id)

    @property
    def last_active(self) -> float:
        """A script does not make a person's work newer."""
        by_people = [each.last_active for each in self.sessions if not each.yields_to_people]
        return max([self.saved_at, *by_people]) or max(
            (each.last_active for each in self.sessions), default=0
        )

    @property
    def branch(self) -> str | None:
        of_sessions = (each.branch for each in reversed(self.sessions) if each.last_active > self.saved_at)
        return next(filter(None, of_sessions), self.checkpoint.workspace.branch if self.checkpoint else None)

    @property
    def folder(self) -> str | None:
        """The subfolder that it was saved from, or in which its first session began."""
        return self.checkpoint.folder if self.checkpoint else self.sessions[0].folder

    @property
    def worktree(self) -> str | None:
        """The path of the worktree that has its unsaved sessions, unless that is the caller's."""
        return self.sessions[0].worktree if self.sessions else None

    @property
    def is_closed(self) -> bool:
        return bool(self.checkpoint and self.checkpoint.done)

    @property
    def was_last_elsewhere(self) -> bool:
        """Its latest session ran on another machine."""
        return bool(self.sessions) and max(self.sessions, key=lambda each: each.last_active).is_elsewhere

    @property
    def yields_to_people(self) -> bool:
        return self.checkpoint is None and all(each.yields_to_people for each in self.sessions)

    @property
    def is_left_half_done(self) -> bool:
        """The last of its sessions to edit anything was cut off."""
        editors = [each for each in self.sessions if each.unsaved_edits]
        return bool(editors) and editors[-1].is_cut_off

    def last_edits(self) -> dict[str, float]:
        """When it last had each file edited, going by its checkpoint and its unsaved sessions."""
        saved = (self.checkpoint and self.checkpoint.workspace.uncommitted) or ()
        unsaved = {edit.path: edit.at for each in self.sessions for edit in each.unsaved_edits if edit.path}
        return dict.fromkeys(saved, self.saved_at) | unsaved

    def is_of(self, project_id: str) -> bool:
        """A task that nobody saved is of whichever project its worktree has."""
        return self.checkpoint is None or self.checkpoint.project_id == project_id
