"""What the clients' hook dialects are built from.

Most follow the JSON that Claude Code introduced. What that leaves out, the client's process may show.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .client import HookEvent, HookKind, Reply

_EVENT_NAMES: dict[HookKind, str] = {
    "started": "SessionStart",
    "resumed": "SessionStart",
    "prompted": "UserPromptSubmit",
    "compacted": "SessionStart",
    "turn_ended": "Stop",
}
_SHELLS = ("sh", "bash", "dash", "zsh", "fish")
_MAX_SHELLS = 3


def read_common(payload: Mapping[str, Any]) -> HookEvent | None:
    """The event in an input that is spelt as Claude Code spells it."""
    kind = _kind(payload)
    return event_of(kind, payload) if kind else None


def event_of(kind: HookKind, payload: Mapping[str, Any]) -> HookEvent:
    """The event's details, for a client that has its own names for the events."""
    texts = {key: value for key, value in payload.items() if isinstance(value, str) and value}
    was_continued = bool(payload.get("stop_hook_active"))
    refuses_saves = payload.get("permission_mode") == "plan"
    return HookEvent(
        kind,
        session_id=texts.get("session_id"),
        folder=Path(texts["cwd"]) if "cwd" in texts else None,
        transcript=texts.get("transcript_path", ""),
        context_window=_context_window(payload),
        may_continue=not (was_continued or refuses_saves),
        after_clear=payload.get("source") == "clear",
    )


def _kind(payload: Mapping[str, Any]) -> HookKind | None:
    match payload:
        case {"hook_event_name": "SessionStart", "source": "startup" | "clear"}:
            return "started"
        case {"hook_event_name": "SessionStart", "source": "compact"}:
            return "compacted"
        case {"hook_event_name": "SessionStart", "source": "resume"}:
            return "resumed"
        case {"hook_event_name": "UserPromptSubmit"}:
            return "prompted"
        case {"hook_event_name": "Stop"}:
            return "turn_ended"
        case {"hook_event_name": "StopFailure" | "SessionEnd"}:
            return "stopped"
    return None


def _context_window(payload: Mapping[str, Any]) -> int:
    match payload:
        case {"context_window": {"context_window_size": int(tokens)}}:
            return tokens
    return 0


def write_common(kind: HookKind, reply: Reply) -> dict[str, Any]:
    """The reply, as Claude Code wants it printed."""
    return reply_to(_EVENT_NAMES[kind], reply)


def reply_to(event_name: str, reply: Reply) -> dict[str, Any]:
    """The same, for a client that has its own names for the events."""
    answer: dict[str, Any] = {}
    if reply.for_user:
        answer["systemMessage"] = reply.for_user
    if reply.for_model:
        answer["hookSpecificOutput"] = {
            "hookEventName": event_name,
            "additionalContext": reply.for_model,
        }
    return answer


def keep_going(reply: Reply) -> dict[str, Any]:
    """At the end of a turn, most clients pass text to the model only as the reason not to stop."""
    return {"decision": "block", "reason": reply.for_model}


class Process(NamedTuple):
    """A running program."""

    id: str
    """With its start time, since the system gives a process id out again."""
    words: list[str]
    """Its command line."""
    has_terminal: bool
    """It was started from a terminal, though its input may still be a pipe."""

    def has_option(self, *options: str) -> bool:
        return any(word.partition("=")[0] in options for word in self.words[1:])


def client_process() -> Process | None:
    """The hook's nearest ancestor that is no shell. None if it has ended, or may not be looked at."""
    if sys.platform == "win32":
        return None  # Launchers stand between a client and its hook there, and no process has a terminal.
    import psutil  # Only the hooks that ask about a process pay for the import.

    with suppress(psutil.Error, OSError):
        process = psutil.Process(os.getppid())
        for _ in range(_MAX_SHELLS + 1):
            words = process.cmdline()
            if not words:
                return None
            if os.path.basename(words[0]) not in _SHELLS:
                # The hash stands for the start time. Unlike `create_time`, it stays when the clock is set.
                return Process(f"{process.pid} {hash(process)}", words, process.terminal() is not None)
            process = psutil.Process(process.ppid())
    return None


def with_process(event: HookEvent, program: str) -> HookEvent:
    """Add the window and whether a person is there, for a client that tells its hook neither."""
    process = client_process()
    if process is None or not any(program in word for word in process.words[:5]):
        return event
    is_attended = process.has_terminal or process.has_option("--acp")  # An editor talks through a pipe.
    return event._replace(
        window=process.id, is_scripted=process.has_option("-p", "--prompt") or not is_attended
    )
