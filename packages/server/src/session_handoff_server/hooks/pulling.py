"""Pulls before a prompt that follows a pause, since the user may have worked on another machine meanwhile.

A process of its own does the pull. So the wait has a firm end, and a slow pull still serves the next prompt.
"""

import time
from pathlib import Path

from session_handoff_store import state
from session_handoff_store.config import Config

_PAUSE_SECONDS = 15 * 60
_WAIT_SECONDS = 2.7  # With the note, the prompt is held up for 3 s at most.
_POLL_SECONDS = 0.02
_RETRY_SECONDS = 60
_UNREACHABLE_SECONDS = 3600


def pull_after_pause(config: Config, root: Path, idle_since: float) -> None:
    """A pull that failed is tried again at later prompts, which do not wait for it."""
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
