"""Sessions without their words, and checkpoints without theirs: enough to tell what belongs together.

The prompt's hook loads this module, so it needs no pydantic.
"""

import re
import zlib
from collections.abc import Callable
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from session_handoff_clients.session import (
    Command,
    Edit,
    Ending,
    Event,
    Message,
    Opening,
    Plan,
    Request,
    Save,
    Session,
    Todos,
)
from session_handoff_clients.shell.steps import only_reads, steps_of

from .requests import is_a_word_or_two, is_filler

# With this many requests, or this many messages and commands, a session is work even without an edit.
_DISCUSSION_REQUESTS = 3
_INVESTIGATION_STEPS = 8
_MAX_EDITS = 1000
_MAX_TIMES = 50
_MAX_CALL_IDS = 20
_HANDLE_LENGTH, _HISTORY_HANDLE_LENGTH = 6, 8

WasCommitted = Callable[[str, float, float], bool]
"""Whether a file was committed between two times."""


class Activity(NamedTuple):
    """A session without its words. Times are in seconds since 1970."""

    started_at: float
    last_active: float
    ending: Ending = "finished"
    folders: tuple[str, ...] = ()
    branch: str | None = None
    is_branch_known: bool = False
    is_scripted: bool = False
    """It is one request, with nobody attending."""
    opens_briefly: bool = False
    """Its first request is only a word or two."""
    opens_with_filler: bool = False
    """Before it began to work, the user said only fillers."""
    opens_with_plan: bool = False
    """It was started on a plan that another session made."""
    first_worded_at: float = 0
    worded_at: float = 0
    """When the user first and last said more than a filler."""
    planned_at: float = 0
    request_times: tuple[float, ...] = ()
    step_times: tuple[float, ...] = ()
    """Of the agent's latest messages and commands."""
    plans: tuple[int, ...] = ()
    """A checksum of each plan."""
    call_ids: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    """The first and the last of each file. Once placed, only those in the repository, by relative path."""
    saves: tuple[Save, ...] = ()
    openings: tuple[Opening, ...] = ()

    # Filled in when the session is placed in a worktree.
    session_id: str = ""
    client: str = ""
    transcript: str = ""
    """Where an agent can read more of it."""
    worktree: str | None = None
    """The worktree's path, unless it is the caller's."""
    folder: str | None = None
    """The subfolder in which it began."""
    briefed_on: str | None = None
    """The id of the checkpoint or session that led its briefing. Empty if none did, and None if unknown."""
    told_at: float = 0
    """When it was last told what had happened on its task."""
    dismissed_at: float = 0
    is_elsewhere: bool = False
    """It ran on another machine, and a parcel brought its excerpt."""
    awaits_code: bool = False
    """That parcel's code is still to be applied."""

    # Filled in by `relate`.
    task: str = ""
    """The id of its task's newest checkpoint, or if there is none, of the session that began the task."""
    after: str = ""
    """The same for the task that its task comes after."""
    since: float = 0
    """What it did up to this time is in a checkpoint."""

    @property
    def is_cut_off(self) -> bool:
        return self.ending in ("limit", "error", "open")

    @property
    def yields_to_people(self) -> bool:
        """A script leads over a person's work only if it was cut off after editing."""
        return self.is_scripted and not (self.is_cut_off and self.unsaved_edits)

    @property
    def began(self) -> float:
        """When its unsaved part began."""
        return max(self.since, self.started_at)

    @property
    def unsaved_edits(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.at > self.since]

    @property
    def was_asked(self) -> bool:
        """The user said something that no save covers."""
        return any(at > self.since for at in self.request_times)

    @property
    def is_work(self) -> bool:
        """Its unsaved part is more than a passing question, or than the "Saved." after a save."""
        if self.is_elsewhere:
            return self.last_active > self.since
        if self.unsaved_edits or self.is_scripted:
            return bool(self.unsaved_edits)
        requests = sum(at > self.since for at in self.request_times)
        steps = sum(at > self.since for at in self.step_times)
        was_cut_off_at_work = self.is_cut_off and bool(requests or steps)
        may_be_unfinished = was_cut_off_at_work or (self.ending == "unknown" and requests > 0)
        is_substantial = requests >= _DISCUSSION_REQUESTS or (requests > 0 and steps >= _INVESTIGATION_STEPS)
        return self.planned_at > self.since or may_be_unfinished or is_substantial

    @property
    def is_idle(self) -> bool:
        """It was told to go on, and got nowhere."""
        last_deed = max(self.worded_at, self.planned_at, *self.step_times)
        return last_deed <= self.since and not self.unsaved_edits

    @property
    def known_until(self) -> float:
        """For another machine's session. A parcel holds a time less exactly than a transcript may."""
        return self.last_active + 0.001

    @property
    def in_covers(self) -> str:
        """As a checkpoint names it. Another machine's session may have gone on since its parcel was sent."""
        return f"{self.session_id} until {self.known_until:.3f}" if self.is_elsewhere else self.session_id

    def made(self, saved: "Saved") -> bool:
        return saved.session_id == self.session_id or any(
            saved.id == each.checkpoint_id for each in self.saves
        )

    def last_seen(self, *, by: float) -> float:
        """The time of its last known event up to then."""
        if self.last_active <= by:
            return self.last_active
        return max((at for at in self._times() if at <= by), default=self.started_at)

    def is_in_mid_turn(self, at: float) -> bool:
        """Whether the agent went on from that moment without another word from the user."""
        if not self.started_at < at < self.last_active:
            return False
        return min(each for each in self._times() if each > at) not in self.request_times

    def _times(self) -> tuple[float, ...]:
        return self.last_active, *self.request_times, *self.step_times, *(edit.at for edit in self.edits)


class Saved(NamedTuple):
    """A checkpoint, as far as it concerns the sessions of one worktree."""

    id: str
    project_id: str
    at: float
    objective: str = ""
    thread: str | None = None
    is_done: bool = False
    session_id: str | None = None
    covers: tuple[str, ...] = ()
    """The sessions that it accounts for, each as `Activity.in_covers` has it."""
    files_touched: tuple[str, ...] = ()
    is_from_here: bool = False
    """It was saved in this worktree."""
    is_typed: bool = False
    """A person saved it, outside any agent."""
    folder: str | None = None

    @property
    def task(self) -> str:
        """The same for all checkpoints of one task: its thread's name, or for want of one its objective."""
        return f"{self.project_id} {self.thread or f': {self.objective}'}"

    def covered_until(self) -> dict[str, float]:
        """By session id."""
        entries = (re.fullmatch(r"(.*?)(?: until (\d+\.\d+))?", each, re.DOTALL) for each in self.covers)
        return {each[1]: min(float(each[2] or self.at), self.at) for each in entries if each}


def activity_of(session: Session) -> Activity | None:
    """None for a session in which nothing happened."""
    if not session.events:
        return None
    requests = session.of(Request)
    steps = [event.at for event in session.events if isinstance(event, Message | Command)]
    planning = [event.at for event in session.events if isinstance(event, Plan | Todos)]
    opening = [each for each in takewhile(_is_no_work, session.events) if isinstance(each, Request)]
    worded = [each.at for each in requests if not is_filler(each.text)]
    return Activity(
        started_at=session.events[0].at,
        last_active=session.events[-1].at,
        ending=session.ending,
        folders=session.folders[:1] + session.folders[1:][-_MAX_TIMES:],
        branch=session.branch,
        is_branch_known=session.is_branch_current,
        is_scripted=session.is_scripted and len(requests) <= 1,
        opens_briefly=bool(requests) and is_a_word_or_two(requests[0].text),
        opens_with_filler=bool(opening) and all(is_filler(each.text) for each in opening),
        opens_with_plan=any(isinstance(event, Plan) and event.is_approved for event in session.events[:2]),
        first_worded_at=min(worded, default=0),
        worded_at=max(worded, default=0),
        planned_at=max(planning, default=0),
        request_times=tuple(each.at for each in requests[-_MAX_TIMES:]),
        step_times=tuple(steps[-_MAX_TIMES:]),
        plans=tuple({zlib.crc32(plan.text.encode(errors="replace")) for plan in session.of(Plan)}),
        call_ids=session.call_ids[-_MAX_CALL_IDS:],
        edits=_first_and_last(session.of(Edit))[-_MAX_EDITS:],
        saves=tuple(session.of(Save)),
        openings=tuple(session.of(Opening)),
    )


def _is_no_work(event: Event) -> bool:
    """An agent may look around before the user has said what the task is."""
    if isinstance(event, Command):
        return all(map(only_reads, steps_of(event.text)))
    return not isinstance(event, Edit | Plan | Todos | Save)


def _first_and_last(edits: list[Edit]) -> tuple[Edit, ...]:
    last = {edit.path: number for number, edit in enumerate(edits)}
    first = {edit.path: number for number, edit in reversed(list(enumerate(edits)))}
    return tuple(edits[number] for number in sorted({*first.values(), *last.values()}))


def handle_of(identifier: str) -> str:
    """The short name of a session, or of a checkpoint without a thread."""
    return identifier[-_HANDLE_LENGTH:].lower().replace("_", "-").strip("-")


def history_handle(session_id: str) -> str:
    """It is longer than a task's handle, since a session that opens one of those joins that task."""
    return "".join(filter(str.isalnum, session_id))[-_HISTORY_HANDLE_LENGTH:].lower()


def plain_objective(objective: str) -> str:
    """Objectives are compared without regard to case or spacing."""
    return " ".join(objective.casefold().split())


def is_same_area(one: str | None, other: str | None) -> bool:
    """Whether one subfolder holds the other. The root belongs to no area of a monorepo."""
    if not (one and other):
        return False
    return PurePosixPath(one).is_relative_to(other) or PurePosixPath(other).is_relative_to(one)
