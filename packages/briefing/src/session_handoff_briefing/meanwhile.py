"""What happened on a session's task while that session was idle.

It is stricter than a briefing: a window that works on another task must be told nothing.
"""

from collections.abc import Container

from .activity import Activity, Saved
from .joining import Ties, is_work


def done_meanwhile(
    me: Activity, since: float, new_ids: Container[str], ties: Ties
) -> tuple[Saved | None, list[Activity], bool]:
    """What others did on the task of the session `me`. `ties` holds `me` as it fell idle.

    Sessions count from `since`. A checkpoint counts if it is among `new_ids`, whenever it was saved.

    Returns:
        The task's newest checkpoint, the sessions that worked on it since, and whether that is a guess.
    """
    task = _task_of(me, ties)
    followers = _followers(me, since, task, ties)
    newer = [each for each in ties.saves if each.id in new_ids and not me.is_same_as(ties.saver_of(each))]
    newer.sort(key=lambda each: each.id, reverse=True)  # Ids are in order of saving even if a clock is wrong.
    saved = next((each for each in newer if _is_on_task(each, task, [me, *followers], ties)), None)
    # A save may count only because a follower made it, so with followers it is they who have to be sure.
    is_sure = any(not each.is_guess for each in followers) if followers else saved is not None
    if saved is None and task is None:
        saved = _on_same_files_elsewhere(me, newer) or _maybe_on_task(me, newer, ties)

    unsaved_since = max(since, saved.at if saved else 0)
    parts = [each._replace(since=unsaved_since, is_guess=False) for each in followers]
    unsaved = [each for each in parts if each.last_active > each.since and is_work(each) and not each.is_idle]
    return saved, unsaved, not is_sure


def _followers(me: Activity, since: float, task: Saved | None, ties: Ties) -> list[Activity]:
    """The other sessions on the task, oldest first. Each may carry on from `me` or from an earlier one."""
    followers: list[Activity] = []
    for other in sorted(ties.activities, key=lambda each: each.started_at):
        is_news = not other.is_same_as(me) and other.last_active > since
        if is_news and (follower := _as_follower(other._replace(since=since), me, task, followers, ties)):
            followers.append(follower)
    return followers


def _on_same_files_elsewhere(me: Activity, newer: list[Saved]) -> Saved | None:
    """A save from another worktree that names a file which the session edited, as after an apply there."""
    edited = {edit.path for edit in me.edits}
    return next((each for each in newer if not each.is_from_here and edited & {*each.files_touched}), None)


def _maybe_on_task(me: Activity, newer: list[Saved], ties: Ties) -> Saved | None:
    """For a session that was cut off: a save, by nobody known, to the task that it may have carried on."""
    before = ties.may_follow(me, []) if me.is_cut_off else None
    if not isinstance(before, Saved):
        return None
    return next((each for each in newer if each.is_same_task(before) and not ties.saver_of(each)), None)


def _task_of(activity: Activity, ties: Ties) -> Saved | None:
    """A checkpoint of the task that the session is on, if it has one."""
    briefed = next((each for each in ties.saves if each.id == activity.briefed_on), None)
    continued = briefed if activity.opens_briefly else None
    return ties.named_by(activity) or ties.edited_on_from(activity.edits) or continued


def _as_follower(
    other: Activity, me: Activity, task: Saved | None, followers: list[Activity], ties: Ties
) -> Activity | None:
    """The other session if it is on the task, marked as a guess if it only may be. Otherwise None."""
    named, on_task = ties.named_by(other), [me, *followers]
    if task and named and named.is_same_task(task):
        return other
    if task and named and task.thread and named.thread:
        return None  # It is on another thread, whatever files the two share.
    if any(ties.surely_follows(other, other.unsaved_edits, each) for each in on_task):
        return other
    if other.started_at < me.last_active:
        return None  # It was already at work on something of its own.
    if other.openings:
        return None  # It asked for other work by name.
    earlier = [each for each in ties.activities if each.started_at < other.started_at and is_work(each)]
    before = ties.may_follow(other._replace(since=0), earlier)
    if isinstance(before, Activity):
        follows = any(map(before.is_same_as, on_task))
    else:
        follows = bool(before and other.opens_briefly and _is_on_task(before, task, on_task, ties))
    return other._replace(is_guess=True) if follows else None


def _is_on_task(saved: Saved, task: Saved | None, on_task: list[Activity], ties: Ties) -> bool:
    """Whether a save is on the task: by its name, else by who made it, else by the files that it names."""
    if task and saved.is_same_task(task):
        return True
    if task and task.thread and saved.thread:
        return False
    if saver := ties.saver_of(saved):
        return any(map(saver.is_same_as, on_task))
    edits = ties.edits_of(saved)
    return saved.is_from_here and any(ties.surely_follows(None, edits, each) for each in on_task)
