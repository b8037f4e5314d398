"""The hook that both clients run. Whatever happens, it never fails the session."""

import gc
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

_MAX_INPUT_BYTES = 16_000_000


def run_hook() -> None:
    """Read a hook's JSON on stdin, and print the answer if there is one."""
    if os.environ.get("SESSION_HANDOFF_HOOKS", "").strip().lower() == "off":
        return
    gc.disable()  # The process is about to end, and collecting only slows its imports.
    try:
        payload = json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
    except (ValueError, RecursionError, OSError, AttributeError):
        return
    answer = None
    match payload:
        case {"hook_event_name": "SessionStart", "source": "startup" | "clear" | "compact"}:
            answer = _session_start(payload)
        case {"hook_event_name": "Stop", "session_id": str(), "transcript_path": str()}:
            with suppress(Exception):  # SessionStart reports a fault once; this would after every turn.
                answer = _stop(payload)
    if answer:
        with suppress(OSError):
            print(json.dumps(answer), flush=True)


def _session_start(payload: dict[str, Any]) -> dict[str, Any]:
    try:
        context, message = _injection(payload)
    except HandoffError as error:
        context, message = "", " ".join(str(error).split())
    except Exception as error:  # noqa: BLE001 - The session must start whatever went wrong.
        context, message = "", f"the hook failed with {type(error).__name__}. Run `session-handoff doctor`."
    answer: dict[str, Any] = {"systemMessage": f"Session Handoff: {message}"} if message else {}
    if context:
        answer["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": context}
    return answer


def _injection(payload: dict[str, Any]) -> tuple[str, str]:
    config = load_config()
    # Imported here, since the Stop hook must not pay for pydantic.
    from session_handoff_server.caller import Caller
    from session_handoff_server.reminder import forget_reminders
    from session_handoff_server.session_start import after_compaction, on_start

    texts = {key: value for key, value in payload.items() if isinstance(value, str) and value}
    caller = Caller("hook", Path(texts["cwd"]) if "cwd" in texts else None, texts.get("session_id"))
    if payload["source"] != "compact":
        return on_start(config, caller)
    forget_reminders(caller.session_id or "")
    return after_compaction(config, caller, texts.get("transcript_path", ""))


def _stop(payload: dict[str, Any]) -> dict[str, Any] | None:
    # A turn that a hook already continued is never continued again. In plan mode a save is refused.
    if payload.get("stop_hook_active") or payload.get("permission_mode") == "plan":
        return None
    from session_handoff_server.reminder import remind

    window = (payload.get("context_window") or {}).get("context_window_size") or 0
    return remind(
        load_config(), session_id=payload["session_id"], transcript=payload["transcript_path"], window=window
    )
