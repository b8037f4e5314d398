"""What happened on a session's task while that session was idle."""

from collections.abc import Container, Sequence

from .activity import Activity, Saved


def saved_meanwhile(me: Activity, saves: Sequence[Saved], new_ids: Container[str]) -> Saved | None:
    """The newest checkpoint of the session's task that is new to it, whenever that was saved."""
    task = next((each.task for each in saves if each.id == me.task), None)
    new = (each for each in saves if each.task == task and each.id in new_ids and not me.made(each))
    return max(new, key=lambda each: each.id, default=None)  # Ids are in order even if a clock is wrong.


def done_meanwhile(me: Activity, sessions: Sequence[Activity], since: float) -> list[Activity]:
    """The unsaved work on its task since then. One that was cut off also hears of the task that came next."""
    others = (each for each in sessions if each.session_id != me.session_id)
    wanted = (each for each in others if each.task == me.task or (me.is_cut_off and each.after == me.task))
    parts = (each._replace(since=max(each.since, since)) for each in wanted)
    return [each for each in parts if each.is_work and not each.is_idle]
