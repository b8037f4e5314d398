"""The hook JSON that Claude Code introduced, and that other clients follow for the most part."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .client import HookEvent, HookKind, Reply

_EVENT_NAMES: dict[HookKind, str] = {
    "started": "SessionStart",
    "resumed": "SessionStart",
    "prompted": "UserPromptSubmit",
    "compacted": "SessionStart",
    "turn_ended": "Stop",
}


def read(payload: Mapping[str, Any]) -> HookEvent | None:
    """The event in the hook's input."""
    kind = _kind(payload)
    return event_of(kind, payload) if kind else None


def event_of(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    """The event's details, for a client that has its own names for the events."""
    texts = {key: value for key, value in payload.items() if isinstance(value, str) and value}
    was_continued = bool(payload.get("stop_hook_active"))
    refuses_saves = payload.get("permission_mode") == "plan"
    return HookEvent(
        kind,
        session_id=texts.get("session_id"),
        folder=Path(texts["cwd"]) if "cwd" in texts else None,
        transcript=texts.get("transcript_path", ""),
        context_window=_context_window(payload),
        may_continue=not (was_continued or refuses_saves),
        after_clear=payload.get("source") == "clear",
    )


def write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    """The reply, as the client wants it printed."""
    return reply_to(_EVENT_NAMES[kind], reply)


def reply_to(event_name: str, reply: Reply) -> dict[str, Any]:
    """The same, for a client that has its own names for the events."""
    answer: dict[str, Any] = {}
    if reply.for_user:
        answer["systemMessage"] = reply.for_user
    if reply.for_model:
        answer["hookSpecificOutput"] = {
            "hookEventName": event_name,
            "additionalContext": reply.for_model,
        }
    return answer


def _kind(payload: Mapping[str, Any]) -> HookKind | None:
    match payload:
        case {"hook_event_name": "SessionStart", "source": "startup" | "clear"}:
            return "started"
        case {"hook_event_name": "SessionStart", "source": "compact"}:
            return "compacted"
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            return "resumed"
        case {"hook_event_name": "UserPromptSubmit"}:
            return "prompted"
        case {"hook_event_name": "Stop"}:
            return "turn_ended"
        case {"hook_event_name": "StopFailure" | "SessionEnd"}:
            return "stopped"
    return None


def _context_window(payload: Mapping[str, Any]) -> int:
    match payload:
        case {"context_window": {"context_window_size": int(tokens)}}:
            return tokens
    return 0


def keep_going(reply: Reply) -> dict[str, Any]:
    """At the end of a turn, most clients pass text to the model only as the reason not to stop."""
    return {"decision": "block", "reason": reply.for_model}
