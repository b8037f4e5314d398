"""Gemini CLI's hooks have the common shape, with their own names for the events."""

from collections.abc import Mapping
from typing import Any

from .. import _common_dialect, _disk
from .._hooks import HookEvent, HookKind, Reply
from .._process import with_process
from .folders import REPLY_TO_SUMMARY


def read(payload: Mapping[str, Any]) -> HookEvent | None:
    match payload:
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            # The transcript that it names here is not the one that it goes on with.
            return _event("resumed", payload)._replace(transcript="")
        case {"hook_event_name": "SessionStart", "source": "startup" | "clear"}:
            event = _event("started", payload)
            return event._replace(reaches_model=not event.after_clear)
        case {"hook_event_name": "BeforeAgent"}:
            event = _common_dialect.event_of("prompted", payload)
            return event._replace(
                compactions=_disk.count_in(event.transcript, f'"{REPLY_TO_SUMMARY}"'.encode())
            )
        case {"hook_event_name": "AfterAgent"}:
            return _event("turn_ended", payload)
    return None


def write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    if kind == "turn_ended":
        return _common_dialect.keep_going(reply)
    return _common_dialect.reply_to("BeforeAgent" if kind == "prompted" else "SessionStart", reply)


def _event(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    return with_process(_common_dialect.event_of(kind, payload), "gemini")
