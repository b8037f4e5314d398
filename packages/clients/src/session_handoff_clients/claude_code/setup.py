"""What goes into Claude Code's settings."""

import os
from pathlib import Path

from ..settings import SERVER_NAME, TOOLS, HookGroup, Hooks, Permission, Server, SettingsFile, Setup, skill_in
from .folders import home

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


def describe() -> Setup:
    # The list of servers lies beside the default folder, but inside one that was moved.
    servers_folder = home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    return Setup(
        files=(
            SettingsFile(servers_folder / ".claude.json", "json", (_SERVER,)),
            SettingsFile(home() / "settings.json", "json", (_HOOKS, _PERMISSION)),
            skill_in(home()),
        )
    )
