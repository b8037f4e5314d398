"""What happened on a session's task while that session was idle. A pure function of plain values.

It is stricter than a briefing: a window that works on another task must be told nothing.
"""

from typing import NamedTuple

from .chains import is_work
from .facts import Link, Saved, Visit
from .ties import Ties


class News(NamedTuple):
    """The task's newest checkpoint, and the sessions that worked on it since, oldest first."""

    saved: Saved | None
    links: list[Link]
    is_guess: bool


def news_for(me: Visit, since: float, ties: Ties) -> News | None:
    """`ties` holds the session itself, as it was when it fell idle."""
    task = _task_of(me, ties)
    on_task = [Link(me, since)]
    for visit in sorted(ties.visits, key=lambda visit: visit.outline.started_at):
        if visit is not me and visit.outline.last_active > since:
            on_task += _if_on_task(visit, since, task, on_task, ties)
    followers = on_task[1:]
    newer = [each for each in ties.saves if each.at > since and ties.saver_of(each) is not me]
    saved = next((each for each in newer if _is_on_task(each, task, on_task, ties)), None)
    is_sure = any(not link.is_guess for link in followers) or bool(saved and not followers)
    saved = saved or (None if task else _maybe_on_task(me, newer, ties))
    unsaved = [link._replace(since=max(since, saved.at if saved else 0)) for link in followers]
    links = [link for link in unsaved if link.ended > link.since and is_work(link) and not link.is_idle]
    if not (saved or links):
        return None
    return News(saved, links, is_guess=not is_sure)


def _maybe_on_task(me: Visit, newer: list[Saved], ties: Ties) -> Saved | None:
    """For a session that was cut off: a save, by nobody known, to the task that it may have carried on."""
    before = ties.may_follow(Link(me, 0), []) if me.outline.is_cut_off else None
    if not isinstance(before, Saved):
        return None
    return next((each for each in newer if each.is_same_task(before) and not ties.saver_of(each)), None)


def _task_of(visit: Visit, ties: Ties) -> Saved | None:
    """A checkpoint of the task that the session is on, if it has one."""
    briefed = next((each for each in ties.saves if each.id == visit.briefed_on), None)
    continued = briefed if visit.outline.opens_briefly else None
    return ties.named_by(visit) or ties.edited_on_from(visit.touches) or continued


def _if_on_task(
    visit: Visit, since: float, task: Saved | None, on_task: list[Link], ties: Ties
) -> list[Link]:
    link, named = Link(visit, since), ties.named_by(visit)
    if task and named and named.is_same_task(task):
        return [link]
    if task and named and task.thread and named.thread:
        return []
    if any(ties.surely_follows(visit, link.touches, each.visit) for each in on_task):
        return [link]
    if visit.outline.started_at < on_task[0].ended:
        return []  # It was already at work on something of its own.
    if visit.outline.openings:
        return []  # It asked for other work by name.
    earlier = [Link(each, 0) for each in ties.visits if each.outline.started_at < visit.outline.started_at]
    before = ties.may_follow(Link(visit, 0), [each for each in earlier if is_work(each)])
    if isinstance(before, Link):
        follows = any(before.visit is each.visit for each in on_task)
    else:
        follows = bool(before and visit.outline.opens_briefly and _is_on_task(before, task, on_task, ties))
    return [link._replace(is_guess=True)] if follows else []


def _is_on_task(saved: Saved, task: Saved | None, on_task: list[Link], ties: Ties) -> bool:
    if task and saved.is_same_task(task):
        return True
    if task and task.thread and saved.thread:
        return False
    if saver := ties.saver_of(saved):
        return any(saver is each.visit for each in on_task)
    touches = ties.touches_of(saved)
    return saved.is_from_here and any(ties.surely_follows(None, touches, each.visit) for each in on_task)
