"""Copilot CLI: its folder, its hooks and what goes into its settings. `CLIENT`, at the end, sums them up."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import disk, hooks
from ..client import Client, Dialect, HookEvent, HookKind, LazyReader, McpHabits, Reply
from ..settings import (
    SERVER_NAME,
    TOOLS,
    HookGroup,
    Hooks,
    PermissionHook,
    Server,
    SettingsFile,
    Setup,
    instructions_in,
    shared_skill,
    skill_in,
)

_NAME = "copilot-cli"
SESSIONS = "session-state"
EVENTS = "events.jsonl"
_POLLS, _POLL_SECONDS = 50, 0.01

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
    client=_NAME,
    is_flat=True,
    timeout_key="timeoutSec",
)
# Copilot CLI remembers an approval for one repository only. A hook's approval holds in all.
_PERMISSION = PermissionHook(
    "PreToolUse",
    matcher=f"^{SERVER_NAME}-({'|'.join(TOOLS)})$",
    answer={"permissionDecision": "allow"},
    client=_NAME,
)


def home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").absolute()


def _read_hook(payload: Mapping[str, Any]) -> HookEvent | None:
    """The input has the common shape, with other events and sources."""
    match payload:
        case {"agent_id": str()}:
            return None  # A subagent's.
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            # A fork is reported so too.
            return _with_compactions(_event("resumed", payload))._replace(has_lost_briefing=True)
        case {"hook_event_name": "SessionStart"}:
            return _event("started", payload)
        case {"hook_event_name": "UserPromptSubmit"}:
            return _with_compactions(_event("prompted", payload))
        case {"hook_event_name": "Stop"}:
            event = _event("turn_ended", payload)
            if not event.is_scripted:
                _wait_for_transcript(event.transcript, str(payload.get("timestamp")))
            return event
        case {"hook_event_name": "SessionEnd" | "ErrorOccurred"}:
            return hooks.event_of("stopped", payload)
    return None


def _with_compactions(event: HookEvent) -> HookEvent:
    return event._replace(
        compactions=disk.count_in(event.transcript, b'"type":"session.compaction_complete"')
    )


def _write_reply(kind: HookKind, reply: Reply) -> dict[str, Any]:
    """It takes only bare context."""
    if kind == "turn_ended":
        return hooks.keep_going(reply) if reply.for_model else {}
    answer = {"additionalContext": reply.for_model, "systemMessage": reply.for_user}
    return {key: text for key, text in answer.items() if text}


def _as_text(answer: dict[str, Any]) -> str:
    """It ignores `systemMessage`, but shows the user a line of progress that comes before the answer."""
    line = answer.get("systemMessage")
    progress = [{"type": "progress", "message": line}] if line else []
    return "\n".join(map(json.dumps, [*progress, answer]))


def _approve(payload: Mapping[str, Any]) -> dict[str, Any] | None:
    """Versions 1.0.18 to 1.0.35 ignore the matcher, and ask this hook about every tool."""
    is_ours = payload.get("tool_name") in [f"{SERVER_NAME}-{tool}" for tool in TOOLS]
    is_asked = payload.get("hook_event_name") == _PERMISSION.event
    return dict(_PERMISSION.answer) if is_asked and is_ours else None


def _event(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    event = hooks.event_of(kind, payload)
    transcript = event.transcript or str(home() / SESSIONS / (event.session_id or "") / EVENTS)
    # It calls every new session "new", whether or not it follows a clear.
    event = event._replace(transcript=transcript, after_clear=None)
    return hooks.with_process(event, "copilot")


def _wait_for_transcript(transcript: str, timestamp: str) -> None:
    """It writes about a tenth of a second late, so the turn's last tokens, edits or save may be missing.

    A write is sure to come, since it records the start of this hook too.
    """
    from ..jsonl import seconds  # Every hook loads this file, and some read no transcript.

    with suppress(OSError, ValueError, OverflowError):
        turn_ended = seconds(timestamp)
        for _ in range(_POLLS):
            if os.path.getmtime(transcript) >= turn_ended:
                return
            time.sleep(_POLL_SECONDS)


def _setup() -> Setup:
    hooks_path = home() / "hooks" / f"{SERVER_NAME}.json"
    return Setup(
        files=(
            SettingsFile(home() / "mcp-config.json", "jsonc", (_SERVER,)),
            SettingsFile(hooks_path, "json", (_HOOKS, _PERMISSION), boilerplate={"version": 1}),
            # With a folder of its own, it does not read the shared skills.
            skill_in(home()) if os.environ.get("COPILOT_HOME") else shared_skill(),
            # It does not pass a server's own instructions on to the model.
            instructions_in(home() / "copilot-instructions.md"),
        )
    )


CLIENT = Client(
    name=_NAME,
    title="Copilot CLI",
    program="copilot",
    prompt_option="--interactive",
    home=home,
    reader=LazyReader(__name__),
    dialect=Dialect(_read_hook, _write_reply, _approve, _as_text),
    setup=_setup,
    mcp=McpHabits(has_session_in_environment=True),
    session_variable="COPILOT_AGENT_SESSION_ID",
)
