"""Claude Code's hooks follow the common dialect, and their variables tell a little more."""

import os
from collections.abc import Mapping
from typing import Any

from .. import hooks
from ..client import Dialect, HookEvent


def _read(payload: Mapping[str, Any]) -> HookEvent | None:
    event = hooks.read_common(payload)
    if event is None:
        return None
    is_scripted = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return event._replace(
        window=os.environ.get("CLAUDE_PID") or None, may_continue=event.may_continue and not is_scripted
    )


DIALECT = Dialect(_read, hooks.write_common)
