"""Starts a send from a hook, which does not wait for it."""

from pathlib import Path

from session_handoff_clients.disk import real_path
from session_handoff_store.config import Config

from ..carry.senders import is_carried, note_failure
from ..folders import worktree_of


def send_in_background(config: Config, folder: Path | None, *, is_last_chance: bool) -> None:
    """After a turn, the process first lets a pause pass since the last send. On a last chance it does not."""
    root = worktree_of(real_path(folder)) if folder and config.carry_work and config.pushes else None
    if root is None or not is_carried(config, root):
        return
    from session_handoff_gitsync.background import start_in_background  # Not on a hook's quiet path.

    when = "at-once" if is_last_chance else "after-pause"
    try:
        start_in_background("session_handoff_server.carry.background", str(root), when)
    except OSError as error:
        note_failure(root, f"no process could be started ({error.strerror}).")
