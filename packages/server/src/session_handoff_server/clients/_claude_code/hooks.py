"""Claude Code's hooks follow the common dialect, and their variables tell a little more."""

import os
from collections.abc import Mapping
from typing import Any

from .. import _common_dialect
from .._hooks import Dialect, HookEvent


def _read(payload: Mapping[str, Any]) -> HookEvent | None:
    event = _common_dialect.read(payload)
    if event is None:
        return None
    is_scripted = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return event._replace(
        window=os.environ.get("CLAUDE_PID") or None, may_continue=event.may_continue and not is_scripted
    )


DIALECT = Dialect(_read, _common_dialect.write)
