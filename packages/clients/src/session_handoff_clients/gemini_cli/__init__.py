"""Gemini CLI: its folder, its hooks and what goes into its settings. `CLIENT`, at the end, sums them up."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import disk, hooks
from ..client import Client, Dialect, HookEvent, HookKind, LazyReader, McpHabits, Reply
from ..settings import SERVER_NAME, HookGroup, Hooks, OffSwitch, Server, SettingsFile, Setup, skill_in

_NAME = "gemini-cli"
# Gemini CLI puts these words into the model's mouth after each summary. Nothing else marks a compaction.
REPLY_TO_SUMMARY = "Got it. Thanks for the additional context!"
_UNANSWERED_BYTES = 1_000_000  # At most. Such a transcript holds little more than the instruction files.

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
    client=_NAME,
)


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"


def _read_hook(payload: Mapping[str, Any]) -> HookEvent | None:
    """The input has the common shape, with Gemini CLI's own names for the events."""
    match payload:
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            # The transcript that it names here is not the one that it goes on with.
            return _event("resumed", payload)._replace(transcript="")
        case {"hook_event_name": "SessionStart", "source": "startup" | "clear"}:
            event = _event("started", payload)
            # A prompt from `gemini -i`, or one typed early, does not wait for this hook. A late briefing
            # would land in mid-turn, where Gemini CLI then reports the running tool call as lost.
            return event._replace(reaches_model=not event.after_clear, is_in_race=True)
        case {"hook_event_name": "BeforeAgent"}:
            event = hooks.event_of("prompted", payload)
            return event._replace(
                compactions=disk.count_in(event.transcript, f'"{REPLY_TO_SUMMARY}"'.encode()),
                is_in_race=_is_unanswered(event.transcript),
            )
        case {"hook_event_name": "AfterAgent"}:
            return _event("turn_ended", payload)._replace(may_be_cut_off=True)
        case {"hook_event_name": "SessionEnd"}:
            return hooks.event_of("stopped", payload)
    return None


def _write_reply(kind: HookKind, reply: Reply) -> dict[str, Any]:
    if kind == "turn_ended":
        return hooks.keep_going(reply)
    return hooks.reply_to("BeforeAgent" if kind == "prompted" else "SessionStart", reply)


def _is_unanswered(transcript: str) -> bool:
    """Whether the model has yet to say anything in the session."""
    head = disk.peek(transcript, _UNANSWERED_BYTES)
    return 0 < len(head) < _UNANSWERED_BYTES and not re.search(rb'"type": ?"gemini"', head)


def _event(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    return hooks.with_process(hooks.event_of(kind, payload), "gemini")


def _setup() -> Setup:
    settings = SettingsFile(home() / "settings.json", "jsonc", (_SERVER, _HOOKS))
    skill = skill_in(home().parent / ".agents")  # GEMINI_CLI_HOME moves the shared skills too.
    return Setup(
        files=(settings, skill),
        note="Gemini CLI runs servers and hooks only in folders that you trust.",
        off_switches=(
            OffSwitch(settings, "hooks", _hooks_switch),
            OffSwitch(settings, "server", _server_switch),
        ),
    )


def _hooks_switch(settings: dict[str, Any]) -> str | None:
    match settings:
        case {"hooksConfig": {"enabled": False}}:
            return "`hooksConfig.enabled` is false. Remove it"
        case {"hooksConfig": {"disabled": list(hooks_off)}} if SERVER_NAME in str(hooks_off):
            return "`hooksConfig.disabled` lists our hook. Take it off that list"
    return None


def _server_switch(settings: dict[str, Any]) -> str | None:
    match settings:
        case {"mcp": {"excluded": list(names)}} if SERVER_NAME in names:
            return f"`mcp.excluded` lists `{SERVER_NAME}`. Take it off that list"
        case {"mcp": {"allowed": [_, *_] as names}} if SERVER_NAME not in names:
            return f"`mcp.allowed` lacks `{SERVER_NAME}`. Add it to that list"
    return None


CLIENT = Client(
    name=_NAME,
    title="Gemini CLI",
    program="gemini",
    prompt_option="--prompt-interactive",
    home=home,
    reader=LazyReader(__name__),
    dialect=Dialect(_read_hook, _write_reply),
    setup=_setup,
    # It adds `wait_for_previous` to every tool, to order the calls of a turn.
    mcp=McpHabits(
        alias="gemini-cli-mcp-client", added_arguments=("wait_for_previous",), is_known_by_pending_call=True
    ),
    shell_variable="GEMINI_CLI",
)
