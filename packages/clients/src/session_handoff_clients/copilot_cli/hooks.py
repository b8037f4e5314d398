"""Copilot CLI's hooks read like the common dialect, but it takes only bare context for an answer."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .. import disk, hooks
from ..client import HookEvent, HookKind, Reply
from ..jsonl import seconds
from .folders import EVENTS, SESSIONS, home

_POLLS, _POLL_SECONDS = 50, 0.01


def read(payload: Mapping[str, Any]) -> HookEvent | None:
    match payload:
        case {"agent_id": str()}:
            return None  # A subagent's.
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            # The prompt's hook follows at once, and tells what happened meanwhile.
            return _event("resumed", payload)._replace(transcript="")
        case {"hook_event_name": "SessionStart"}:
            return _event("started", payload)
        case {"hook_event_name": "UserPromptSubmit"}:
            event = _event("prompted", payload)
            return event._replace(
                compactions=disk.count_in(event.transcript, b'"type":"session.compaction_complete"')
            )
        case {"hook_event_name": "Stop"}:
            event = _event("turn_ended", payload)
            if not event.is_scripted:
                _wait_for_transcript(event.transcript, str(payload.get("timestamp")))
            return event
        case {"hook_event_name": "SessionEnd" | "ErrorOccurred"}:
            return hooks.event_of("stopped", payload)
    return None


def write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    """It has no way to show the user a line."""
    if not reply.for_model:
        return {}
    return hooks.keep_going(reply) if kind == "turn_ended" else {"additionalContext": reply.for_model}


def _event(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    event = hooks.event_of(kind, payload)
    transcript = event.transcript or str(home() / SESSIONS / (event.session_id or "") / EVENTS)
    # It calls every new session "new", whether or not it follows a clear.
    event = event._replace(transcript=transcript, after_clear=None)
    return hooks.with_process(event, "copilot")


def _wait_for_transcript(transcript: str, timestamp: str) -> None:
    """It writes about a tenth of a second late, so the turn's last tokens, edits or save may be missing.

    A write is sure to come, since it records the start of this hook too.
    """
    with suppress(OSError, ValueError, OverflowError):
        turn_ended = seconds(timestamp)
        for _ in range(_POLLS):
            if os.path.getmtime(transcript) >= turn_ended:
                return
            time.sleep(_POLL_SECONDS)
