"""The note by which `continue` tells the start hook what to brief on.

A variable would not do, since a client may run its hooks in a daemon.
"""

import time
from pathlib import Path

from session_handoff_store.config import app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.state import NEXT_START, OPENED, NextStart

from .caller import Caller
from .folders import folder_of_call, worktree_of

_NOTE_SECONDS = 120  # A client may first ask the user to trust the folder, or the hooks.


def leave_note(client: str, folder: Path, name: str) -> None:
    """Raises HandoffError."""
    if not NEXT_START.write(_key(client, folder), NextStart(name, time.time())):
        raise HandoffError(f"Cannot write in {app_folder()}. Free some space, or make it writable.")


def drop_note(client: str, folder: Path) -> None:
    NEXT_START.remove(_key(client, folder))


def take_note(caller: Caller) -> str | None:
    """The name of the task on which the session was started. A note serves one session."""
    folder, session_id = folder_of_call(None, caller.folder), caller.session_id
    if folder is None or session_id is None:
        return None
    # Two hooks may race to brief one session, so the note goes only once the record stands.
    if note := NEXT_START.read(_key(caller.client, folder)):
        if time.time() - note.at < _NOTE_SECONDS:
            OPENED.write(session_id, note.name)
        drop_note(caller.client, folder)
    return OPENED.read(session_id)


def _key(client: str, folder: Path) -> str:
    return f"{client} {worktree_of(folder) or folder}"
