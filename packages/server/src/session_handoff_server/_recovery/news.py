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
    """What others saved or did on the task of the session `me` after `since`. None if they did nothing.

    `ties` holds the session itself, as it was when it fell idle.
    """
    task = _task_of(me, ties)
    followers = _followers(me, since, task, ties)
    on_task = [Link(me, since), *followers]
    newer = [each for each in ties.saves if each.at > since and ties.saver_of(each) is not me]
    saved = next((each for each in newer if _is_on_task(each, task, on_task, ties)), None)
    # A save may count only because a follower made it, so with followers it is they who have to be sure.
    is_sure = any(not link.is_guess for link in followers) if followers else saved is not None
    if saved is None and task is None:
        saved = _maybe_on_task(me, newer, ties)

    unsaved_since = max(since, saved.at if saved else 0)
    unsaved = [link._replace(since=unsaved_since) for link in followers]
    links = [link for link in unsaved if link.ended > link.since and is_work(link) and not link.is_idle]
    if not (saved or links):
        return None
    return News(saved, links, is_guess=not is_sure)


def _followers(me: Visit, since: float, task: Saved | None, ties: Ties) -> list[Link]:
    """The other sessions on the task, oldest first. Each may carry on from `me` or from an earlier one."""
    followers: list[Link] = []
    for visit in sorted(ties.visits, key=lambda visit: visit.outline.started_at):
        is_news = visit is not me and visit.outline.last_active > since
        if is_news and (link := _as_follower(Link(visit, since), me, task, followers, ties)):
            followers.append(link)
    return followers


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


def _as_follower(link: Link, me: Visit, task: Saved | None, followers: list[Link], ties: Ties) -> Link | None:
    """The link if its session is on the task, marked as a guess if it only may be. Otherwise None."""
    visit, named = link.visit, ties.named_by(link.visit)
    on_task = [Link(me, link.since), *followers]
    if task and named and named.is_same_task(task):
        return link
    if task and named and task.thread and named.thread:
        return None  # It is on another thread, whatever files the two share.
    if any(ties.surely_follows(visit, link.touches, each.visit) for each in on_task):
        return link
    if visit.outline.started_at < me.outline.last_active:
        return None  # It was already at work on something of its own.
    if visit.outline.openings:
        return None  # It asked for other work by name.
    earlier = [Link(each, 0) for each in ties.visits if each.outline.started_at < visit.outline.started_at]
    before = ties.may_follow(Link(visit, 0), [each for each in earlier if is_work(each)])
    if isinstance(before, Link):
        follows = any(before.visit is each.visit for each in on_task)
    else:
        follows = bool(before and visit.outline.opens_briefly and _is_on_task(before, task, on_task, ties))
    return link._replace(is_guess=True) if follows else None


def _is_on_task(saved: Saved, task: Saved | None, on_task: list[Link], ties: Ties) -> bool:
    """Whether a save is on the task: by its name, else by who made it, else by the files that it names."""
    if task and saved.is_same_task(task):
        return True
    if task and task.thread and saved.thread:
        return False
    if saver := ties.saver_of(saved):
        return any(saver is each.visit for each in on_task)
    touches = ties.touches_of(saved)
    return saved.is_from_here and any(ties.surely_follows(None, touches, each.visit) for each in on_task)
