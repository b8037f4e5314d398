"""Answers any client's hook. Whatever happens, it never fails the session."""

from collections.abc import Mapping
from typing import Any

from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

from ._coming_back import welcome_back
from ._folders import working_folder
from ._ignoring import is_ignored
from ._reminder import forget_reminders, remind
from ._windows import enter_window, sessions_of_window
from .caller import Caller
from .clients import Client, HookEvent, Reply, client_of

__all__ = ["answer"]


def answer(payload: Mapping[str, Any], client: Client | None = None) -> dict[str, Any] | None:
    """The JSON to print for a hook's input, if any. Without a client, its transcript tells which it is."""
    client = client or client_of(str(payload.get("transcript_path")))
    event = client.dialect.read(payload)
    if event is None:
        return None
    try:
        reply = _reply(client, event)
    except HandoffError as error:
        reply = _fault(event, " ".join(str(error).split()))
    except Exception as error:  # noqa: BLE001 - The session must go on whatever went wrong.
        reply = _fault(event, f"the hook failed with {type(error).__name__}. Run `session-handoff doctor`.")
    if reply.for_user:
        reply = reply._replace(for_user=f"Session Handoff: {reply.for_user}")
    return client.dialect.write(event.kind, reply) if any(reply) else None


def _reply(client: Client, event: HookEvent) -> Reply:
    config = load_config()
    folder = event.folder or working_folder()
    if folder and is_ignored(folder, config.ignore_folders):
        return Reply()
    if event.kind == "turn_ended":
        return remind(config, client, event)
    window = _enter_window(client, event)
    if event.kind in ("prompted", "resumed"):
        return welcome_back(config, client, event)
    # Imported here, since the hooks of every turn must not pay for pydantic.
    from .session_start import after_compaction, on_start

    caller = Caller(client.name, event.folder, event.session_id)
    if event.kind == "started":
        return Reply(*on_start(config, caller, after_clear=event.after_clear, window=window))
    forget_reminders(event.session_id or "")
    return Reply(*after_compaction(config, caller, event.transcript))


def _enter_window(client: Client, event: HookEvent) -> list[str] | None:
    """Note a window's new session. Returns the sessions that it held before, if they are known."""
    if not (event.window and event.session_id and event.kind in ("started", "resumed")):
        return None
    window = f"{client.name} {event.window}"
    earlier = sessions_of_window(window)
    enter_window(window, event.session_id, after_clear=event.after_clear)
    return earlier or None


def _fault(event: HookEvent, message: str) -> Reply:
    """A fault is reported when a session starts. At every turn it would only nag."""
    return Reply(for_user=message) if event.kind in ("started", "compacted") else Reply()
