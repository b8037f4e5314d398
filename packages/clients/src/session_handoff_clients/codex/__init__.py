"""Codex: its folder, its hooks and what goes into its settings. `CLIENT`, at the end, sums them up."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import disk, hooks
from ..client import Client, Dialect, HookEvent, HookKind, LazyReader, McpHabits, Reply
from ..settings import (
    HookGroup,
    Hooks,
    HookTrust,
    OffSwitch,
    Server,
    SettingsFile,
    Setup,
    instructions_in,
    shared_skill,
    skill_in,
)

# Codex sends its working directory with each call to a server that declares this capability.
_SANDBOX_STATE = "codex/sandbox-state-meta"

# Codex starts a server with a short list of variables, so we name the others that it needs.
# Without these, the server and the hook would look at different configurations and transcripts.
_FOLDERS = "XDG_CONFIG_HOME SESSION_HANDOFF_CONFIG SESSION_HANDOFF_DATA_REPO CLAUDE_CONFIG_DIR CODEX_HOME"
_OTHER_CLIENTS = "GEMINI_CLI_HOME COPILOT_HOME XDG_DATA_HOME OPENCODE_DB"
# Without these, Git could reach the remote from the user's shell but not from the server.
_GIT = "SSH_AUTH_SOCK GIT_SSH_COMMAND GIT_SSH GIT_CONFIG_GLOBAL GIT_SSL_CAINFO"
_PROXIES = "HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy NO_PROXY no_proxy"
_CREDENTIALS = "GH_TOKEN GITHUB_TOKEN GH_CONFIG_DIR GCM_CREDENTIAL_STORE GNUPGHOME KRB5CCNAME AWS_PROFILE"
_KEYRINGS = "DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR REMOTE_CONTAINERS_IPC WSL_INTEROP"
_FORWARDED = f"{_FOLDERS} {_OTHER_CLIENTS} {_GIT} {_PROXIES} {_CREDENTIALS} {_KEYRINGS}".split()
_SERVER = Server("mcp_servers", defaults={"env_vars": _FORWARDED, "default_tools_approval_mode": "approve"})
_HOOKS = Hooks(
    groups=(
        HookGroup("SessionStart", timeout=30, matcher="startup|clear|compact"),
        HookGroup("Stop", timeout=10),
        HookGroup("SessionStart", timeout=30, matcher="resume"),
        HookGroup("UserPromptSubmit", timeout=10),
        HookGroup("SessionEnd", timeout=3),  # Codex allows no more.
    ),
    client=None,
)
_BLANK_LINE_BYTES = len("\r\n")


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def is_rollout(path: str) -> bool:
    """Whether the file is one of Codex's transcripts, which it calls rollouts."""
    return os.path.basename(path).startswith("rollout-") or b'"session_meta"' in disk.peek(path, 200)


def _read_hook(payload: Mapping[str, Any]) -> HookEvent | None:
    event = hooks.read_common(payload)
    return event._replace(window=_window()) if event and event.kind in ("started", "resumed") else event


def _write_reply(kind: HookKind, reply: Reply) -> dict[str, Any]:
    return hooks.keep_going(reply) if kind == "turn_ended" else hooks.write_common(kind, reply)


def _window() -> str | None:
    """Codex's process, unless that is the daemon that serves every window."""
    process = hooks.client_process()
    if process is None or process.has_option("app-server", "daemon"):
        return None
    return process.id if os.path.basename(process.words[0]).startswith("codex") else None


def _folder_in(meta: Mapping[str, Any]) -> str | None:
    match meta:
        case {"codex/sandbox-state-meta": {"sandboxCwd": str(uri)}}:
            return uri
        case {"x-codex-turn-metadata": {"workspaces": dict(workspaces)}}:
            return next((root for root in workspaces if os.path.isdir(root)), None)
    return None


def _setup() -> Setup:
    skill, other_skill = _skills()
    instructions, other_instructions = _instructions()
    config = SettingsFile(home() / "config.toml", "toml", (_SERVER,))
    return Setup(
        files=(
            config,
            SettingsFile(home() / "hooks.json", "json", (_HOOKS,)),
            skill,
            instructions,
        ),
        other_files=(other_skill, other_instructions),
        hook_note="Codex runs new hooks only once you trust them: open `codex` and accept its review.",
        hook_trust=HookTrust(config, _is_trust_recorded),
        off_switches=(OffSwitch(config, "hooks", _hooks_switch),),
        # The transcript's name tells the hook that this is Codex.
        start_event={"hook_event_name": "SessionStart", "source": "startup", "transcript_path": "rollout-0"},
    )


def _hooks_switch(config: dict[str, Any]) -> str | None:
    match config:
        case {"features": {"hooks": False}}:
            return "`[features]` has `hooks = false`. Remove that line"
    return None


def _is_trust_recorded(config: dict[str, Any], event: str, group: int, position: int) -> bool:
    """Whether the hook in this place was ever trusted. Only Codex can tell if it has changed since."""
    snake_case_event = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    place = f"{snake_case_event}:{group}:{position}"
    keys = [f"{folder / 'hooks.json'}:{place}" for folder in (home(), home().resolve())]
    try:
        state = config["hooks"]["state"]
        return any("trusted_hash" in state[key] for key in keys if key in state)
    except (KeyError, TypeError):
        return False


def _skills() -> tuple[SettingsFile, SettingsFile]:
    """The skill file to use, and the other. A `handoff` skill in Codex's own folder must not get a twin."""
    own = skill_in(home())
    shared = shared_skill()
    return (own, shared) if os.path.exists(own.path) else (shared, own)


def _instructions() -> tuple[SettingsFile, SettingsFile]:
    """The file that Codex reads, and the other. An override hides AGENTS.md unless it is empty."""
    usual = instructions_in(home() / "AGENTS.md")
    override = instructions_in(home() / "AGENTS.override.md")
    is_overridden = os.path.isfile(override.path) and os.path.getsize(override.path) > _BLANK_LINE_BYTES
    return (override, usual) if is_overridden else (usual, override)


CLIENT = Client(
    name="codex",
    title="Codex",
    program="codex",
    home=home,
    reader=LazyReader(__name__),
    dialect=Dialect(_read_hook, _write_reply),
    setup=_setup,
    mcp=McpHabits(
        alias="codex-mcp-client",
        session_key="sessionId",
        folder_in=_folder_in,
        capabilities=(_SANDBOX_STATE,),
    ),
    kept_words_bytes=60_000,  # It keeps the latest 80,000, but counts text that our reader leaves out.
    session_variable="CODEX_THREAD_ID",
)
