"""What goes into Gemini CLI's settings."""

from ..settings import HookGroup, Hooks, Server, SettingsFile, Setup, shared_skill
from .folders import NAME, home

# Gemini CLI hides variables that look secret from a server. Git needs these to reach the remote.
_FORWARDED = ("SSH_AUTH_SOCK", "GH_TOKEN", "GITHUB_TOKEN")
_SERVER = Server(
    "mcpServers",
    defaults={"trust": True, "env": {name: f"${name}" for name in _FORWARDED}},
    expands_variables=True,
)
# Timeouts are in milliseconds. A matcher would be compared whole, so it could not list several sources.
_HOOKS = Hooks(
    groups=(
        HookGroup("SessionStart", timeout=30_000),
        HookGroup("BeforeAgent", timeout=30_000),  # After a clear, this one gives the briefing.
        HookGroup("AfterAgent", timeout=10_000),
        HookGroup("SessionEnd", timeout=10_000),
    ),
    client=NAME,
)


def describe() -> Setup:
    return Setup(
        files=(SettingsFile(home() / "settings.json", "jsonc", (_SERVER, _HOOKS)), shared_skill()),
        note="Gemini CLI runs servers and hooks only in folders that you trust.",
    )
