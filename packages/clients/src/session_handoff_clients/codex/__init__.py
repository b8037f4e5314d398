"""Codex."""

import os
from collections.abc import Mapping
from typing import Any

from ..client import Client, McpHabits
from ..lazy import Lazy, lazy_dialect
from .folders import NAME, home

# Codex sends its working directory with each call to a server that declares this capability.
_SANDBOX_STATE = "codex/sandbox-state-meta"


def _folder_in(meta: Mapping[str, Any]) -> str | None:
    match meta:
        case {"codex/sandbox-state-meta": {"sandboxCwd": str(uri)}}:
            return uri
        case {"x-codex-turn-metadata": {"workspaces": dict(workspaces)}}:
            return next((root for root in workspaces if os.path.isdir(root)), None)
    return None


CLIENT = Client(
    name=NAME,
    title="Codex",
    program="codex",
    home=home,
    reader=Lazy(__name__, "transcript"),
    dialect=lazy_dialect(__name__),
    setup=lambda: Lazy(__name__, "setup").describe(),
    mcp=McpHabits(
        alias="codex-mcp-client",
        session_key="sessionId",
        folder_in=_folder_in,
        capabilities=(_SANDBOX_STATE,),
    ),
    session_variable="CODEX_THREAD_ID",
)
