"""A session without its words: enough to decide whether it counts, and what it belongs to."""

import zlib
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

from .wording import is_a_word_or_two, is_filler

_MAX_EDITS = 1000
_MAX_TIMES = 50
_MAX_CALL_IDS = 20


class Outline(NamedTuple):
    """Times are in seconds since 1970."""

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
    """The first and the last of each file."""
    saves: tuple[Save, ...]
    openings: tuple[Opening, ...]

    @property
    def is_cut_off(self) -> bool:
        return self.ending in ("limit", "error", "open")

    @property
    def is_finished_script(self) -> bool:
        return self.is_scripted and not self.is_cut_off


def outline_of(session: Session) -> Outline | None:
    """None for a session in which nothing happened."""
    if not session.events:
        return None
    requests = session.of(Request)
    steps = [event.at for event in session.events if isinstance(event, Message | Command)]
    planning = [event.at for event in session.events if isinstance(event, Plan | Todos)]
    return Outline(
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
