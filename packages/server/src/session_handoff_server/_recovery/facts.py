"""Sessions and checkpoints as plain values: all that it takes to tell what belongs together."""

from collections.abc import Callable
from typing import NamedTuple

from .outline import Outline

_HANDLE_LENGTH = 6
CARRIED = "carried "
"""Marks the id of a session on another machine."""

WasCommitted = Callable[[str, float, float], bool]
"""Whether a file was committed between two times."""


def handle_of(identifier: str) -> str:
    """The short name of a session, or of a checkpoint without a thread."""
    return identifier[-_HANDLE_LENGTH:].lower().replace("_", "-").strip("-")


class Touch(NamedTuple):
    """An edit. The name is relative to the worktree, and empty when it is not known."""

    at: float
    name: str


class Visit(NamedTuple):
    """A session, as far as it concerns one repository."""

    session_id: str
    outline: Outline
    touches: tuple[Touch, ...]
    briefed_on: str | None = None
    """The id of the checkpoint or session that its briefing ended with, if the hook noted one."""
    dismissed_at: float = 0
    folder: str | None = None
    """The subfolder in which it began."""


class Saved(NamedTuple):
    """A checkpoint, as far as it concerns the sessions of one worktree."""

    id: str
    project_id: str
    at: float
    objective: str = ""
    thread: str | None = None
    is_done: bool = False
    session_id: str | None = None
    files_touched: tuple[str, ...] = ()
    is_from_here: bool = False
    """It was saved in this worktree."""
    is_typed: bool = False
    """A person saved it, outside any agent."""
    folder: str | None = None

    def is_same_task(self, other: "Saved") -> bool:
        """By the thread's name, or for want of one by the objective."""
        if self.project_id != other.project_id:
            return False
        return (
            self.thread == other.thread if self.thread and other.thread else self.objective == other.objective
        )


class Link(NamedTuple):
    """The unsaved part of a session."""

    visit: Visit
    since: float
    """What it did up to this time is in a checkpoint."""
    is_guess: bool = False
    """It only may carry on from what comes before it in its chain."""
    is_weak_guess: bool = False
    """Nothing speaks for that guess but that it came next after a checkpoint."""

    @property
    def began(self) -> float:
        return max(self.since, self.visit.outline.started_at)

    @property
    def ended(self) -> float:
        return self.visit.outline.last_active

    @property
    def touches(self) -> list[Touch]:
        return [touch for touch in self.visit.touches if touch.at > self.since]

    @property
    def is_idle(self) -> bool:
        """It was told to go on, and got nowhere."""
        outline = self.visit.outline
        last_deed = max(outline.worded_at, outline.planned_at, *outline.step_times)
        return last_deed <= self.since and not self.touches


class Chain(NamedTuple):
    """Sessions that worked on one task, oldest first, and the checkpoint from which they carry on."""

    saved: Saved | None
    links: list[Link]

    @property
    def ended(self) -> float:
        return max(link.ended for link in self.links)
