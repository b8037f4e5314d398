"""Joins the tasks that parcels brought to the work that this machine knows. A pure function."""

from collections.abc import Sequence
from typing import NamedTuple

from session_handoff_briefing.activity import ELSEWHERE, Activity, handle_of
from session_handoff_schema import thread_name
from session_handoff_schema.parcel import Excerpt

from .work import Work


class ForeignTask(NamedTuple):
    """A task from another machine."""

    work: Work
    """Its checkpoint, and its sessions on other machines."""
    session_ids: frozenset[str]
    """With those that ran here, before the task went away."""
    is_settled: bool
    """Its code is here, and there is a later save on its branch."""


def with_foreign_tasks(works: Sequence[Work], tasks: Sequence[ForeignTask]) -> list[Work]:
    """Each task becomes one with the work of the same task, or else stands alone unless it is settled."""
    works = list(works)
    for task in tasks:
        same = [work for work in works if _is_same_task(work, task)]
        if same or not task.is_settled:
            works = [*(work for work in works if work not in same), _joined([*same, task.work])]
    return works


def _is_same_task(work: Work, task: ForeignTask) -> bool:
    if work.checkpoint and work.checkpoint != task.work.checkpoint:
        return False
    if work.checkpoint or not task.session_ids.isdisjoint(work.session_ids):
        return True
    return any(_takes_up(link, session) for link in work.links for session in task.work.carried)


def _takes_up(link: Activity, session: Excerpt) -> bool:
    """Whether a session here said "continue" to it, opened it by name, or went on editing its files."""
    visit = link
    continued = visit.briefed_on == ELSEWHERE + session.session_id and visit.opens_briefly
    opened = any(thread_name(each.name) == handle_of(session.session_id) for each in visit.openings)
    was_told = (visit.briefed_on or "").startswith(ELSEWHERE) or link.began > session.ended
    edited_on = was_told and any(touch.path in session.files for touch in link.unsaved_edits)
    return continued or opened or edited_on


def _joined(works: Sequence[Work]) -> Work:
    """Of two versions of one session, the later holds."""
    versions = sorted((each for work in works for each in work.carried), key=lambda each: each.ended)
    carried = sorted({each.session_id: each for each in versions}.values(), key=lambda each: each.ended)
    links = sorted((link for work in works for link in work.links), key=lambda link: link.began)
    base = next((work for work in works if work.checkpoint), works[0])
    return base._replace(links=tuple(links), carried=tuple(carried))
