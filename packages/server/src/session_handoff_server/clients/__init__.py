"""The coding agents that Session Handoff works with. Each has one folder here, and one line in `CLIENTS`.

Hooks load this package after every turn, so it imports little.
"""

from . import _claude_code, _codex, _copilot_cli, _gemini_cli, _opencode
from ._client import Client, McpHabits, Reader
from ._hooks import Dialect, HookEvent, Reply
from ._recorder import PENDING_CALL, checkpoint_id_in
from ._search import Search, Source
from ._session import (
    Command,
    Edit,
    Ending,
    Event,
    Message,
    Opening,
    Plan,
    Request,
    Save,
    Session,
    Summary,
    Todo,
    Todos,
)
from ._setup import (
    SERVER_NAME,
    Entry,
    Exemption,
    HookGroup,
    Hooks,
    Instructions,
    Permission,
    PermissionHook,
    Plugin,
    Server,
    SettingsFile,
    Setup,
    Skill,
)

__all__ = [
    "CLIENTS",
    "PENDING_CALL",
    "SERVER_NAME",
    "Client",
    "Command",
    "Dialect",
    "Edit",
    "Ending",
    "Entry",
    "Event",
    "Exemption",
    "HookEvent",
    "HookGroup",
    "Hooks",
    "Instructions",
    "McpHabits",
    "Message",
    "Opening",
    "Permission",
    "PermissionHook",
    "Plan",
    "Plugin",
    "Reader",
    "Reply",
    "Request",
    "Save",
    "Search",
    "Server",
    "Session",
    "SettingsFile",
    "Setup",
    "Skill",
    "Source",
    "Summary",
    "Todo",
    "Todos",
    "checkpoint_id_in",
    "client_of",
]

CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        _claude_code.CLIENT,
        _codex.CLIENT,
        _gemini_cli.CLIENT,
        _opencode.CLIENT,
        _copilot_cli.CLIENT,
    )
}


def client_of(transcript: str) -> Client:
    """The client of a hook that does not name one, going by its transcript.

    Only two clients run such hooks. Claude Code's files have no mark of their own, so it is the default.
    """
    return _codex.CLIENT if _codex.wrote(transcript) else _claude_code.CLIENT
