"""OpenCode's hook is run by our own `plugin.js`, so it speaks in our own terms."""

from collections.abc import Mapping
from typing import Any, get_args

from .. import hooks
from ..client import HookEvent, HookKind, Reply


def read(payload: Mapping[str, Any]) -> HookEvent | None:
    if payload.get("event") not in get_args(HookKind):
        return None
    event = hooks.event_of(payload["event"], payload)
    # All sessions share one database, so the id stands for the transcript.
    window = str(payload.get("window") or "") or None
    return event._replace(
        transcript=event.session_id or "", window=window, after_clear=None, may_be_cut_off=True
    )


def write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    return reply._asdict()
