"""Codex's hooks follow the common dialect, except at the end of a turn."""

import os
from collections.abc import Mapping
from typing import Any

from .. import hooks
from ..client import HookEvent, HookKind, Reply


def read(payload: Mapping[str, Any]) -> HookEvent | None:
    event = hooks.read_common(payload)
    return event._replace(window=_window()) if event and event.kind in ("started", "resumed") else event


def write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    return hooks.keep_going(reply) if kind == "turn_ended" else hooks.write_common(kind, reply)


def _window() -> str | None:
    """Codex's process, unless that is the daemon that serves every window."""
    process = hooks.client_process()
    if process is None or process.has_option("app-server", "daemon"):
        return None
    return process.id if os.path.basename(process.words[0]).startswith("codex") else None
