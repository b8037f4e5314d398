"""What goes into Copilot CLI's settings."""

from pathlib import Path

from ..settings import (
    SERVER_NAME,
    TOOLS,
    HookGroup,
    Hooks,
    Instructions,
    PermissionHook,
    Server,
    SettingsFile,
    Setup,
    shared_skill,
)
from .folders import NAME, home

_SERVER = Server("mcpServers", defaults={})
# With these spellings, rather than `sessionStart` and so on, the hook's input names its event.
_HOOKS = Hooks(
    groups=(
        HookGroup("SessionStart", timeout=30),
        HookGroup("UserPromptSubmit", timeout=10),
        HookGroup("Stop", timeout=10),
        HookGroup("ErrorOccurred", timeout=10),
        HookGroup("SessionEnd", timeout=10),
    ),
    client=NAME,
    is_flat=True,
    timeout_key="timeoutSec",
)
# Copilot CLI remembers an approval for one repository only. A hook's approval holds in all.
_PERMISSION = PermissionHook(
    "PreToolUse", matcher=f"^{SERVER_NAME}-({'|'.join(TOOLS)})$", answer={"permissionDecision": "allow"}
)


def describe() -> Setup:
    # Copilot CLI does not pass a server's own instructions on to the model.
    block = Instructions(Path(__file__).with_name("instructions.md").read_text(encoding="utf-8"))
    hooks_path = home() / "hooks" / f"{SERVER_NAME}.json"
    return Setup(
        files=(
            SettingsFile(home() / "mcp-config.json", "jsonc", (_SERVER,)),
            SettingsFile(hooks_path, "json", (_HOOKS, _PERMISSION), boilerplate={"version": 1}),
            shared_skill(),
            SettingsFile(home() / "copilot-instructions.md", "text", (block,)),
        )
    )
