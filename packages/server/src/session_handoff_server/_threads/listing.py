"""Work that gets only a line."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from session_handoff_briefing.text import one_line
from session_handoff_clients.session import Ending
from session_handoff_schema import ThreadEntry
from session_handoff_schema.parcel import Excerpt

from .board import Board
from .standing import Standing
from .work import Work

_MAX_LISTED = 5
_OBJECTIVE_BYTES = 150


class Listed(NamedTuple):
    """What a line says of one piece of work."""

    entry: ThreadEntry
    next_step: str | None = None
    project_id: str | None = None
    unnamed_id: str | None = None
    """The id of a checkpoint that has no thread. Both `thread` and `checkpoint_id` take it."""
    has_unsaved: bool = False
    ending: Ending = "finished"
    files: tuple[str, ...] = ()
    """What its unsaved sessions edited."""
    latest_request: str | None = None
    """Given when the objective is a checkpoint's, which a later session may have left behind."""
    host: str = ""
    """The other machine on which its latest session ran."""


def most_worth_listing(works: Sequence[Work], at_most: int = _MAX_LISTED) -> list[Work]:
    """The latest few, but edits that were cut off keep their place, and finished scripts give up theirs."""
    by_claim = sorted(works, key=lambda work: (not work.is_left_half_done, work.is_finished_script))
    return sorted(by_claim[:at_most], key=lambda work: work.last_active, reverse=True)


def listed(work: Work, board: Board, standing: Standing) -> Listed:
    """Without a checkpoint, the objective is the first thing that the user asked."""
    checkpoint = work.checkpoint
    excerpts = board.excerpts(work)
    clients = [checkpoint.source_client if checkpoint else "unknown", *(each.client for each in excerpts)]
    branch = excerpts[-1].branch if excerpts else work.branch
    entry = ThreadEntry(
        thread=one_line(work.name, 100),
        state="closed" if work.is_closed else standing.fate(work),
        last_active=datetime.fromtimestamp(work.last_active, UTC),
        source_client=one_line(clients[-1], 30),
        branch=one_line(branch, 60) if branch else None,
        objective=one_line(checkpoint.objective if checkpoint else task_of(excerpts), _OBJECTIVE_BYTES),
    )
    return Listed(
        entry,
        next_step=one_line(checkpoint.next_step, _OBJECTIVE_BYTES) if checkpoint else None,
        project_id=checkpoint.project_id if checkpoint else None,
        unnamed_id=checkpoint.id if checkpoint and not checkpoint.thread else None,
        has_unsaved=bool(excerpts),
        ending=excerpts[-1].ending if excerpts else "finished",
        files=tuple(dict.fromkeys(name for each in excerpts for name in each.files)),
        latest_request=one_line(task_of(excerpts[-1:]), _OBJECTIVE_BYTES)
        if checkpoint and excerpts
        else None,
        host=excerpts[-1].host if excerpts else "",
    )


def task_of(excerpts: Sequence[Excerpt]) -> str:
    """The first thing that the user said, other than a filler."""
    said = [each for excerpt in excerpts for each in excerpt.said]
    worded = [each for each in said if not each.is_filler]
    return (worded or said)[0].text if said else "(no request was recorded)"
