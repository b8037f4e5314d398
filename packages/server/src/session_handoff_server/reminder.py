"""Asks the agent to save while it still can. This runs after every turn, so it imports little."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from session_handoff_gitsync.roots import find_root
from session_handoff_store.config import Config, app_folder

from ._transcripts.clients import reader_for
from ._transcripts.record import MAX_SUBAGENTS, Event, Reader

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
    session = client.read(transcript, tail_bytes=_GLANCE_BYTES, skim_bytes=0)
    if session.has_gap and not any(event.kind in ("answer", "command") for event in session.events):
        session = client.read(transcript)  # The glance fell inside one long record.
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
    if due and session.has_gap:
        session = client.read(transcript)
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
    saves = [number for number, event in enumerate(session.events) if event.kind == "save"]
    unsaved = session.events[max(saves, default=0) :]
    if any(map(_is_project_edit, unsaved)):
        return True
    since = unsaved[0].at if unsaved else time.time()
    subagents = map(session.read, session.subagents_of(transcript, since)[:MAX_SUBAGENTS])
    return any(event.at > since and _is_project_edit(event) for each in subagents for event in each.events)


def _is_project_edit(event: Event) -> bool:
    """Scratch files, and the plans that a client keeps for itself, are not the user's work."""
    folder = Path(event.cwd)
    return event.kind == "edit" and Path(event.text).is_relative_to(find_root(folder) or folder)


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
