"""Asks the agent to save while it still can. This runs after every turn, so it imports little."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path

from session_handoff_gitsync.roots import find_root
from session_handoff_store.config import Config, app_folder

from .clients import Client, Event, HookEvent, Reply, Session

_KEEP_SECONDS = 30 * 86400
_NEAR_LIMIT_PERCENT = 90
_FULL_WINDOW_SHARE = 0.8
_REASONS = {
    "usage": "over 90% of the usage limit is used",
    "window": "the context window is over 80% full",
    "tokens": "the context has grown large",
}


def remind(config: Config, client: Client, event: HookEvent) -> Reply:
    """A request to save, if a threshold is newly passed and the session has unsaved edits."""
    if not (config.remind_at_tokens and event.may_continue and event.session_id):
        return Reply()
    latest = client.reader.glance(event.transcript)
    levels = _levels(config, latest, event.context_window)
    state = _state_file(event.session_id)
    before = _asked(state)
    # A level that fell, as after a compaction or when a limit resets, may be asked about afresh.
    asked = {name: min(level, before.get(name, 0)) for name, level in levels.items()}
    due = [name for name in levels if levels[name] > asked[name]]
    if due and _is_worth_saving(client.reader.read(client.reader.locate(event.transcript))):
        _remember(state, levels)  # If this fails, the error ends the hook: better silent than nagging.
        return Reply(
            f"Session Handoff: {_REASONS[due[0]]}, and your edits are in no checkpoint. "
            "Call memory_checkpoint now, for a reader who knows nothing of this session. "
            "Then say so in one line and stop."
        )
    if before and asked != before:
        _remember(state, asked)
    return Reply()


def forget_reminders(session_id: str) -> None:
    """Start afresh, as after a compaction."""
    with suppress(OSError):
        _state_file(session_id).unlink()


def _levels(config: Config, session: Session, context_window: int) -> dict[str, int]:
    """For each reason to save, how many of its thresholds the session has passed."""
    usage = session.usage
    window = context_window or usage.context_window
    is_window_full = window > 0 and usage.context_tokens >= _FULL_WINDOW_SHARE * window
    return {
        "usage": int(usage.limit_percent >= _NEAR_LIMIT_PERCENT),
        "window": int(is_window_full),
        "tokens": usage.context_tokens // config.remind_at_tokens,
    }


def _is_worth_saving(session: Session) -> bool:
    if session.in_plan_mode:
        return False  # The client would refuse the save.
    saved_at = max((event.at for event in session.events if event.kind == "save"), default=0)
    events = (*session.events, *session.delegated_edits)
    return any(event.at > saved_at and _is_project_edit(event) for event in events)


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
