"""Starts a send from a hook, which does not wait for it."""

import time
from pathlib import Path

from session_handoff_store.config import Config

from ..carry.senders import is_carried, note_failure, sender_of
from ..folders import worktree_of

_PAUSE_SECONDS = 180


def send_in_background(config: Config, folder: Path | None, *, is_last_chance: bool) -> None:
    """After a turn, that happens every few minutes at most. At a limit or a session's end, always."""
    root = worktree_of(folder.resolve()) if folder and config.carry_work and config.pushes else None
    if root is None or not is_carried(config, root):
        return
    if not is_last_chance and 0 <= time.time() - sender_of(root).get("background_at", 0) < _PAUSE_SECONDS:
        return
    from session_handoff_gitsync.background import start_in_background  # Not on a hook's quiet path.

    try:
        start_in_background("session_handoff_server.carry.background", str(root))
    except OSError as error:
        note_failure(root, f"no process could be started ({error.strerror}).")
