"""Claude Code: its folder, its hooks and what goes into its settings. `CLIENT`, at the end, sums them up."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import hooks
from ..client import Client, Dialect, HookEvent, LazyReader, McpHabits
from ..settings import (
    SERVER_NAME,
    TOOLS,
    HookGroup,
    Hooks,
    Permission,
    Server,
    SettingsFile,
    Setup,
    skill_in,
)

_SERVER = Server("mcpServers", defaults={"type": "stdio"}, expands_variables=True)
_HOOKS = Hooks(
    groups=(
        HookGroup("SessionStart", timeout=30, matcher="startup|clear|compact"),
        HookGroup("Stop", timeout=10),
        HookGroup("SessionStart", timeout=30, matcher="resume"),
        HookGroup("UserPromptSubmit", timeout=10),
        HookGroup("StopFailure", timeout=10),
        HookGroup("SessionEnd", timeout=10),
    ),
    client=None,
    off_switch="disableAllHooks",
    takes_args=True,
)
_PERMISSION = Permission("permissions", "allow", tuple(f"mcp__{SERVER_NAME}__{tool}" for tool in TOOLS))


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def _read_hook(payload: Mapping[str, Any]) -> HookEvent | None:
    """The hook's variables tell a little more than its input does."""
    if payload.get("hook_event_name") == "SessionStart" and payload.get("source") == "new":
        # VS Code's agent runs these hooks too. It ignores matchers, so it runs both of those for a start.
        return hooks.event_of("started", payload)._replace(is_in_race=True)
    event = hooks.read_common(payload)
    if event is None:
        return None
    # `claude --bg` is unattended too, but a person comes back to it. Its entry point is the usual one.
    is_unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    is_scripted = is_unattended and os.environ.get("CLAUDE_CODE_ENTRYPOINT") != "cli"
    return event._replace(
        window=os.environ.get("CLAUDE_PID") or None, may_continue=event.may_continue and not is_scripted
    )


def _setup() -> Setup:
    servers, *hidden = (SettingsFile(path, "json", (_SERVER,)) for path in _lists_of_servers())
    settings = SettingsFile(home() / "settings.json", "json", (_HOOKS, _PERMISSION))
    return Setup(
        files=(servers, settings, skill_in(home())),
        other_files=tuple(hidden),
    )


def _lists_of_servers() -> list[Path]:
    """The file that Claude Code reads comes first. One from its early releases hides the usual one."""
    # The usual one lies beside the default folder, but inside one that was moved.
    usual = (home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    early = home() / ".config.json"
    return [early, usual] if os.path.exists(early) else [usual]


CLIENT = Client(
    name="claude-code",
    title="Claude Code",
    program="claude",
    home=home,
    reader=LazyReader(__name__),
    dialect=Dialect(_read_hook, hooks.write_common),
    setup=_setup,
    # The server's own CLAUDE_CODE_SESSION_ID goes stale at the first /clear, so a call is known by its id.
    mcp=McpHabits(
        call_key="claudecode/toolUseId",
        always_lists_roots=True,
        load_up_front_key="anthropic/alwaysLoad",
    ),
    session_variable="CLAUDE_CODE_SESSION_ID",
)
