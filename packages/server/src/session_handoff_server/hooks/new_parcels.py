"""Words the note on code that another machine sent while a session was idle."""

from pathlib import Path

from session_handoff_briefing import parcels as wording
from session_handoff_store.config import Config

from ..caller import Caller
from ..context import open_context, presentable
from ..gather.parcels import choose_parcel, fetched_parcels, waiting_among


def note_on_parcels(config: Config, root: Path, commits: set[str], now: float) -> str:
    """A line on the latest of these parcels whose code carries on from this worktree's, or nothing."""
    context = open_context(config, Caller("cli", root))
    fetched, _ = fetched_parcels(context)
    waiting = waiting_among(context, fetched)
    branch = context.workspace.branch
    new = (each for each in waiting if each.commit in commits)
    parcel = next((each for each in new if each.is_reply or each.branch == branch), None)
    if parcel is None:
        return ""
    offer = wording.offer(parcel.manifest, now, is_default=parcel is choose_parcel(context, waiting))
    more = " For the unsaved work behind it, call memory_resume." if parcel.manifest.tasks else ""
    return presentable([f"Session Handoff: {offer}{more}"])[0]
