"""Tells a session, once, what happened on its task while it was idle.

This runs before every prompt. It imports more only as each step finds that there may be something to say.
"""

import time
from pathlib import Path

from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search
from session_handoff_clients.session import Request, Save, Session
from session_handoff_store import state
from session_handoff_store.config import Config

from ..folders import folder_of_call, is_project_folder, worktree_of
from ..gather.known import KNOWN, known_by_time, look_again
from ..homes import homes_of
from .pulling import pull_after_pause

_PROMPT_SECONDS = 60


def welcome_back(config: Config, client: Client, event: HookEvent) -> Reply:
    """The note, or nothing."""
    folder = folder_of_call(None, event.folder)
    if config.auto_resume == "none" or not event.session_id or not is_project_folder(folder):
        return Reply()
    latest = client.reader.glance(event.transcript)
    idle_since = _idle_since(latest)
    if not idle_since:
        return Reply()
    since, root = max(idle_since, state.TOLD_AT.read(event.session_id) or 0), worktree_of(folder) or folder
    recorded = KNOWN.read(event.session_id)
    known = recorded or known_by_time(config.data_repo_path, since)
    pull_after_pause(config, root, idle_since)
    here, checkpoints = look_again(config.data_repo_path, known)
    # If the disk does not take the note of what is known, silence is better than news at every prompt.
    if here != recorded and not KNOWN.write(event.session_id, here):
        return Reply()
    for save in latest.of(Save):
        checkpoints.pop(save.checkpoint_id, None)

    notes = []
    if checkpoints or (config.recover_unsaved and _has_other_session(root, since, event.session_id)):
        from .meanwhile import Absence, note_on_task

        absence = Absence(client, event, root, known.project_id, idle_since, since, checkpoints)
        notes.append(note_on_task(config, absence, time.time()))
    if parcels := {*here.parcels} - {*known.parcels}:
        from .new_parcels import note_on_parcels

        notes.append(note_on_parcels(config, root, parcels, time.time()))
    note = "\n\n".join(filter(None, notes))
    return Reply(note, "told this session what was done elsewhere meanwhile.") if note else Reply()


def _idle_since(session: Session) -> float:
    """The time of its last event, other than the prompt that is being sent, which may already be recorded."""
    events = list(session.events)
    if session.ending == "open" and events and isinstance(events[-1], Request):
        events = events[:-1] if events[-1].at > time.time() - _PROMPT_SECONDS else events
    return events[-1].at if events else 0


def _has_other_session(root: Path, since: float, own_id: str) -> bool:
    searches = (
        (client, Search(home, root, since=since)) for client in CLIENTS.values() for home in homes_of(client)
    )
    return any(
        each.session_id != own_id for client, search in searches for each in client.reader.find(search)
    )
