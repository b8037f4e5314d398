"""Gemini CLI's hooks have the common shape, with their own names for the events."""

import re
from collections.abc import Mapping
from typing import Any

from .. import disk, hooks
from ..client import HookEvent, HookKind, Reply
from .folders import REPLY_TO_SUMMARY

_UNANSWERED_BYTES = 1_000_000  # At most. Such a transcript holds little more than the instruction files.


def read(payload: Mapping[str, Any]) -> HookEvent | None:
    match payload:
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            # The transcript that it names here is not the one that it goes on with.
            return _event("resumed", payload)._replace(transcript="")
        case {"hook_event_name": "SessionStart", "source": "startup" | "clear"}:
            event = _event("started", payload)
            # A prompt from `gemini -i`, or one typed early, does not wait for this hook. A late briefing
            # would land in mid-turn, where Gemini CLI then reports the running tool call as lost.
            return event._replace(reaches_model=not event.after_clear, is_in_race=True)
        case {"hook_event_name": "BeforeAgent"}:
            event = hooks.event_of("prompted", payload)
            return event._replace(
                compactions=disk.count_in(event.transcript, f'"{REPLY_TO_SUMMARY}"'.encode()),
                is_in_race=_is_unanswered(event.transcript),
            )
        case {"hook_event_name": "AfterAgent"}:
            return _event("turn_ended", payload)._replace(may_be_cut_off=True)
        case {"hook_event_name": "SessionEnd"}:
            return hooks.event_of("stopped", payload)
    return None


def write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    if kind == "turn_ended":
        return hooks.keep_going(reply)
    return hooks.reply_to("BeforeAgent" if kind == "prompted" else "SessionStart", reply)


def _is_unanswered(transcript: str) -> bool:
    """Whether the model has yet to say anything in the session."""
    head = disk.peek(transcript, _UNANSWERED_BYTES)
    return 0 < len(head) < _UNANSWERED_BYTES and not re.search(rb'"type": ?"gemini"', head)


def _event(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    return hooks.with_process(hooks.event_of(kind, payload), "gemini")
