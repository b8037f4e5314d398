"""Asks the agent to save while it still can. This runs after every turn, so it imports little."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from session_handoff_store.config import Config, app_folder

from ._transcripts.clients import reader_for
from ._transcripts.record import MAX_SUBAGENTS, Reader

__all__ = ["forget_reminders", "remind"]

_GLANCE_BYTES = 200_000
_KEEP_SECONDS = 30 * 86400
_REASONS = {
    "usage": "over 90% of the usage limit is used",
    "window": "the context window is over 80% full",
    "tokens": "the context has grown large",
}


def remind(config: Config, *, session_id: str, transcript: str, window: int = 0) -> dict[str, Any] | None:
    """The Stop hook's answer, if a threshold is newly passed and the session has unsaved edits."""
    client = reader_for(transcript) if config.remind_at_tokens else None
    if client is None:
        return None
    session = client(transcript, _GLANCE_BYTES)
    if session.unread_until > time.time():  # The glance fell inside one long record.
        session = client(transcript)
    levels = {
        "usage": int(session.usage_percent >= 90),
        "window": int(0 < 0.8 * (window or session.context_window) <= session.context_tokens),
        "tokens": session.context_tokens // config.remind_at_tokens,
    }
    state = _state_file(session_id)
    before = _asked(state)
    # A level that fell, as after a compaction or when a limit resets, may be asked about afresh.
    asked = {name: min(level, before.get(name, 0)) for name, level in levels.items()}
    due = [name for name in levels if levels[name] > asked[name]]
    if due and session.unread_until:
        session = client(transcript)
    if not due or session.in_plan_mode or not _has_unsaved_edits(session, transcript):
        if before and asked != before:
            _remember(state, asked)
        return None
    _remember(state, levels)  # If this fails, the error ends the hook: better silent than nagging.
    return client.continue_turn(
        f"Session Handoff: {_REASONS[due[0]]}, and your edits are in no checkpoint. Call memory_checkpoint "
        "now, for a reader who knows nothing of this session. Then say so in one line and stop."
    )


def forget_reminders(session_id: str) -> None:
    """Start afresh, as after a compaction."""
    with suppress(OSError):
        _state_file(session_id).unlink()


def _has_unsaved_edits(session: Reader, transcript: str) -> bool:
    saved_at, edited = 0.0, False
    for event in session.events:
        if event.kind == "save":
            saved_at, edited = event.at, False
        edited = edited or (event.kind == "edit" and event.at >= session.unread_until)
    if edited:
        return True
    subagents = session.subagents_of(transcript, saved_at)[:MAX_SUBAGENTS]
    return any(e.kind == "edit" and e.at > saved_at for path in subagents for e in type(session)(path).events)


def _state_file(session_id: str) -> Path:
    return app_folder() / "reminders" / f"{re.sub('[^A-Za-z0-9-]', '_', session_id)[:100]}.json"


def _asked(state: Path) -> dict[str, int]:
    try:
        return {name: int(level) for name, level in json.loads(state.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _remember(state: Path, levels: dict[str, int]) -> None:
    from session_handoff_store.files import replace_file  # Not on the quiet path: it loads tempfile.

    replace_file(state, json.dumps(levels).encode())
    for old in state.parent.iterdir():
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - _KEEP_SECONDS:
                old.unlink()
