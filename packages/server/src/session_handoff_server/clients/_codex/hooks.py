"""Codex's hooks follow the common dialect, except at the end of a turn."""

import os
from collections.abc import Mapping
from typing import Any

from .. import _common_dialect, _disk
from .._hooks import Dialect, HookEvent, HookKind, Reply


def _read(payload: Mapping[str, Any]) -> HookEvent | None:
    event = _common_dialect.read(payload)
    return event._replace(window=_window()) if event and event.kind in ("started", "resumed") else event


def _window() -> str | None:
    """The hook's parent, unless that is the daemon that serves every window. Only Linux shows which it is."""
    parent = os.getppid()
    program, *arguments = _disk.peek(f"/proc/{parent}/cmdline", 4096).split(b"\0")
    is_shared = any(argument in (b"app-server", b"daemon") for argument in arguments)
    return str(parent) if os.path.basename(program).startswith(b"codex") and not is_shared else None


def _write(kind: HookKind, reply: Reply) -> dict[str, Any]:
    if kind == "turn_ended":
        # Codex counts added context as a failure here. Only blocking the stop reaches the model.
        return {"decision": "block", "reason": reply.for_model}
    return _common_dialect.write(kind, reply)


DIALECT = Dialect(_read, _write)
