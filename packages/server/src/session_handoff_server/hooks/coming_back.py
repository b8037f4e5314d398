"""Tells a session, once, what happened on its task while it was idle.

This runs before every prompt. It imports more only as each step finds that there may be something to say.
"""

import time
from pathlib import Path

from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.search import Search
from session_handoff_clients.session import Request, Save, Session
from session_handoff_store import state
from session_handoff_store.config import Config

from ..folders import folder_of_call, is_project_folder, worktree_of
from ..gather.known import KNOWN, known_by_time, look_again
from ..homes import every_home

_PROMPT_SECONDS = 60
_PAUSE_SECONDS = 15 * 60
_WAIT_SECONDS = 2.7  # With the note, the prompt is held up for 3 s at most.
_POLL_SECONDS = 0.02
_RETRY_SECONDS = 60
_UNREACHABLE_SECONDS = 3600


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
    _pull_after_pause(config, root, idle_since)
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


def _pull_after_pause(config: Config, root: Path, idle_since: float) -> None:
    """The user may have worked on another machine meanwhile.

    A process of its own does the pull. So the wait has a firm end, and a slow pull serves the next prompt.
    One that failed is tried again at later prompts, which do not wait for it.
    """
    if config.sync_mode == "none":
        return
    now, key = time.time(), str(root)
    last = state.PROMPT_PULLS.read(key) or state.Pull(0, "pulled")
    age = abs(now - last.started_at)
    has_just_failed = last.outcome != "pulled" and age < _UNREACHABLE_SECONDS
    is_due = age >= _RETRY_SECONDS and (has_just_failed or now - idle_since >= _PAUSE_SECONDS)
    started = state.Pull(now, "started")
    if not (is_due and state.PROMPT_PULLS.write(key, started)):
        return
    from session_handoff_gitsync.background import start_in_background  # Not on a hook's quiet path.

    deadline = time.monotonic() + (0 if has_just_failed else _WAIT_SECONDS)
    try:
        start_in_background("session_handoff_server.carry.background_pull", key)
    except OSError:
        return  # What is here already can still be told.
    while time.monotonic() < deadline and state.PROMPT_PULLS.read(key) == started:
        time.sleep(_POLL_SECONDS)


def _has_other_session(root: Path, since: float, own_id: str) -> bool:
    found = (client.reader.find(Search(home, root, since=since)) for client, home in every_home())
    return any(source.session_id != own_id for sources in found for source in sources)
