"""Tells a session, once, what happened on its task while it was idle.

This runs before every prompt. It imports more only as each step finds that there may be something to say.
"""

import os
import time
from pathlib import Path

from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.disk import may_be_after
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search
from session_handoff_clients.session import Request, Session
from session_handoff_store import state
from session_handoff_store.config import Config

from ..folders import folder_of_call, is_project_folder, worktree_of
from ..homes import homes_of

_PROMPT_SECONDS = 60


def welcome_back(config: Config, client: Client, event: HookEvent) -> Reply:
    """The note, or nothing."""
    folder = folder_of_call(None, event.folder)
    if config.auto_resume == "none" or not event.session_id or not is_project_folder(folder):
        return Reply()
    idle_since = _idle_since(client.reader.glance(event.transcript))
    if not idle_since:
        return Reply()
    since, root = max(idle_since, state.TOLD_AT.read(event.session_id) or 0), worktree_of(folder) or folder
    projects = _projects_saved_to(config, since)
    if not (projects or (config.recover_unsaved and _has_other_session(root, since, event.session_id))):
        return Reply()
    from .meanwhile import Absence, tell_of

    return tell_of(config, Absence(client, event, root, idle_since, since, projects), time.time())


def _idle_since(session: Session) -> float:
    """The time of its last event, other than the prompt that is being sent, which may already be recorded."""
    events = list(session.events)
    if session.ending == "open" and events and isinstance(events[-1], Request):
        events = events[:-1] if events[-1].at > time.time() - _PROMPT_SECONDS else events
    return events[-1].at if events else 0


def _projects_saved_to(config: Config, since: float) -> list[str]:
    """A folder's time changes with each file that is added to it, by a save or by a pull."""
    projects = config.data_repo_path / "projects"
    changed = []
    for name in os.listdir(projects) if projects.is_dir() else ():
        folder = os.path.join(projects, name, "checkpoints")
        has_changed = os.path.isdir(folder) and may_be_after(os.path.getmtime(folder), since)
        if has_changed and _has_later_id(folder, since):
            changed.append(name)
    return changed


def _has_later_id(folder: str, since: float) -> bool:
    """An id starts with its time. A deletion, or a pull of older checkpoints, is no news."""
    return max(os.listdir(folder), default="") >= time.strftime("%Y%m%dT%H%M%S", time.gmtime(since))


def _has_other_session(root: Path, since: float, own_id: str) -> bool:
    searches = (
        (client, Search(home, root, since=since)) for client in CLIENTS.values() for home in homes_of(client)
    )
    return any(
        each.session_id != own_id for client, search in searches for each in client.reader.find(search)
    )
