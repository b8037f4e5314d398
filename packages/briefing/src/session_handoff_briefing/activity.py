"""Sessions without their words, and checkpoints without theirs: enough to tell what belongs together.

The prompt's hook loads this module, so it needs no pydantic.
"""

import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from session_handoff_clients.session import (
    Command,
    Edit,
    Ending,
    Message,
    Opening,
    Plan,
    Request,
    Save,
    Session,
    Todos,
)

from .requests import is_a_word_or_two, is_filler

ELSEWHERE = "carried "
"""Marks the id of a session on another machine. This machine's state holds such ids."""
_MAX_EDITS = 1000
_MAX_TIMES = 50
_MAX_CALL_IDS = 20
_HANDLE_LENGTH = 6

WasCommitted = Callable[[str, float, float], bool]
"""Whether a file was committed between two times."""


class Activity(NamedTuple):
    """A session without its words. Times are in seconds since 1970."""

    started_at: float
    last_active: float
    ending: Ending
    folders: tuple[str, ...]
    branch: str | None
    is_branch_known: bool
    is_scripted: bool
    opens_briefly: bool
    """Its first request is only a word or two."""
    opens_with_filler: bool
    worded_at: float
    """When the user last said more than a filler."""
    planned_at: float
    request_times: tuple[float, ...]
    step_times: tuple[float, ...]
    """Of the agent's latest messages and commands."""
    plans: tuple[int, ...]
    """A checksum of each plan."""
    call_ids: tuple[str, ...]
    edits: tuple[Edit, ...]
    """The first and the last of each file. Once placed, only those in the repository, by relative path."""
    saves: tuple[Save, ...]
    openings: tuple[Opening, ...]

    # Filled in when the session is placed in a worktree.
    session_id: str = ""
    client: str = ""
    transcript: str = ""
    """Where an agent can read more of it."""
    folder: str | None = None
    """The subfolder in which it began."""
    briefed_on: str | None = None
    """The id of the checkpoint or session that its briefing ended with, if the hook noted one."""
    dismissed_at: float = 0

    # Filled in when the session is joined to a task.
    since: float = 0
    """What it did up to this time is in a checkpoint."""
    is_guess: bool = False
    """It only may carry on from what comes before it in its task."""
    is_weak_guess: bool = False
    """Nothing speaks for that guess but that it came next after a checkpoint."""

    @property
    def is_cut_off(self) -> bool:
        return self.ending in ("limit", "error", "open")

    @property
    def is_finished_script(self) -> bool:
        return self.is_scripted and not self.is_cut_off

    @property
    def began(self) -> float:
        """When its unsaved part began."""
        return max(self.since, self.started_at)

    @property
    def unsaved_edits(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.at > self.since]

    @property
    def is_idle(self) -> bool:
        """It was told to go on, and got nowhere."""
        last_deed = max(self.worded_at, self.planned_at, *self.step_times)
        return last_deed <= self.since and not self.unsaved_edits

    def is_same_as(self, other: "Activity | None") -> bool:
        return other is not None and other.session_id == self.session_id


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


def activity_of(session: Session) -> Activity | None:
    """None for a session in which nothing happened."""
    if not session.events:
        return None
    requests = session.of(Request)
    steps = [event.at for event in session.events if isinstance(event, Message | Command)]
    planning = [event.at for event in session.events if isinstance(event, Plan | Todos)]
    return Activity(
        started_at=session.events[0].at,
        last_active=session.events[-1].at,
        ending=session.ending,
        folders=session.folders[:1] + session.folders[1:][-_MAX_TIMES:],
        branch=session.branch,
        is_branch_known=session.is_branch_current,
        is_scripted=session.is_scripted,
        opens_briefly=bool(requests) and is_a_word_or_two(requests[0].text),
        opens_with_filler=bool(requests) and is_filler(requests[0].text),
        worded_at=max((each.at for each in requests if not is_filler(each.text)), default=0),
        planned_at=max(planning, default=0),
        request_times=tuple(each.at for each in requests[-_MAX_TIMES:]),
        step_times=tuple(steps[-_MAX_TIMES:]),
        plans=tuple({zlib.crc32(plan.text.encode(errors="replace")) for plan in session.of(Plan)}),
        call_ids=session.call_ids[-_MAX_CALL_IDS:],
        edits=_first_and_last(session.of(Edit))[-_MAX_EDITS:],
        saves=tuple(session.of(Save)),
        openings=tuple(session.of(Opening)),
    )


def _first_and_last(edits: list[Edit]) -> tuple[Edit, ...]:
    first = {edit.path: edit for edit in reversed(edits)}
    last = {edit.path: edit for edit in edits}
    return tuple(sorted({*first.values(), *last.values()}))


def handle_of(identifier: str) -> str:
    """The short name of a session, or of a checkpoint without a thread."""
    return identifier[-_HANDLE_LENGTH:].lower().replace("_", "-").strip("-")


def plain_objective(objective: str) -> str:
    """Objectives are compared without regard to case or spacing."""
    return " ".join(objective.casefold().split())


def is_same_area(one: str | None, other: str | None) -> bool:
    """Whether one subfolder holds the other. The root belongs to no area of a monorepo."""
    if not (one and other):
        return False
    return PurePosixPath(one).is_relative_to(other) or PurePosixPath(other).is_relative_to(one)
