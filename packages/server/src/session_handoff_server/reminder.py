"""Released names: the reminder to save, for a program that does not say which client it speaks for."""

from typing import Any

from session_handoff_clients.client import HookEvent
from session_handoff_clients.registry import client_of
from session_handoff_store.config import Config

from .hooks import reminder
from .hooks.reminder import forget_reminders

__all__ = ["forget_reminders", "remind"]


def remind(config: Config, *, session_id: str, transcript: str, window: int = 0) -> dict[str, Any] | None:
    """The Stop hook's answer, if a threshold is newly passed and the session has unsaved edits."""
    client = client_of(transcript)
    event = HookEvent("turn_ended", session_id, transcript=transcript, context_window=window)
    reply = reminder.remind(config, client, event)
    return client.dialect.write(event.kind, reply) if reply.for_model else None
