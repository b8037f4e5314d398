"""Answers any client's hook. Whatever happens, it never fails the session."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.disk import real_path
from session_handoff_clients.registry import client_of
from session_handoff_store import state
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError

from ..caller import Caller
from ..carry.senders import is_carried, note_failure
from ..folders import is_ignored, working_folder, worktree_of
from ..quick_config import load_config_quickly
from .coming_back import welcome_back
from .failures import log_failure
from .reminder import forget_reminders, remind

_SESSIONS_OF_A_WINDOW = 10
_DELIVERY_SECONDS = 1.0  # Ample time for a hook to exit, and for its client to take the reply.


def answer(payload: Mapping[str, Any], client: Client | None = None) -> dict[str, Any] | None:
    """The JSON to print for a hook's input, if any. Without a client, its transcript tells which it is."""
    client = client or client_of(str(payload.get("transcript_path")))
    try:
        return _answer(client, payload)
    except Exception as error:  # noqa: BLE001 - Reading the event or spelling the reply failed.
        log_failure(client.name, error)
        return None


def _answer(client: Client, payload: Mapping[str, Any]) -> dict[str, Any] | None:
    event = client.dialect.read(payload)
    if event is None:
        return None
    try:
        reply = _reply(client, event)
    except HandoffError as error:
        reply = _fault(event, " ".join(str(error).split()))
    except Exception as error:  # noqa: BLE001 - The session must go on whatever went wrong.
        log_failure(client.name, error)
        reply = _fault(event, f"the hook failed with {type(error).__name__}. Run `session-handoff doctor`.")
    if reply.for_user:
        reply = reply._replace(for_user=f"Session Handoff: {reply.for_user}")
    return (client.dialect.write(event.kind, reply) or None) if any(reply) else None


def _reply(client: Client, event: HookEvent) -> Reply:
    config = load_config_quickly()
    folder = event.folder or working_folder()
    if folder and is_ignored(folder, config.ignore_folders):
        return Reply()
    match event.kind:
        case "started":
            return _on_start(config, client, event)
        case "resumed":
            _enter_window(client, event)
            if event.has_lost_briefing:  # The prompt's hook follows at once, and tells the news.
                return _restore_briefed_rules(config, client, event)
            return welcome_back(config, client, event)
        case "prompted":
            return _on_prompt(config, client, event)
        case "compacted":
            return _restore_rules(config, client, event)
        case "turn_ended":
            _send_in_background(config, folder, is_last_chance=_hit_a_limit(config, client, event))
            return remind(config, client, event)
        case "stopped":
            _send_in_background(config, folder, is_last_chance=True)
            return Reply()


def _send_in_background(config: Config, folder: Path | None, *, is_last_chance: bool) -> None:
    """After a turn, the process first lets a pause pass since the last send. On a last chance it does not."""
    root = worktree_of(real_path(folder)) if folder and config.carry_work and config.pushes else None
    if root is None or not is_carried(config, root):
        return
    from session_handoff_gitsync.background import start_in_background  # Not on a hook's quiet path.

    when = "at-once" if is_last_chance else "after-pause"
    try:
        start_in_background("session_handoff_server.carry.background", str(root), when)
    except OSError as error:
        note_failure(root, f"no process could be started ({error.strerror}).")


def _hit_a_limit(config: Config, client: Client, event: HookEvent) -> bool:
    """For a client that reports a limit as the end of a turn. It matters only where work is carried."""
    if not (config.carry_work and event.may_be_cut_off):
        return False
    return client.reader.glance(event.transcript).ending in ("limit", "error")


def _on_start(config: Config, client: Client, event: HookEvent) -> Reply:
    """The briefing, unless it has to wait for the first prompt, or that prompt's hook has given it."""
    earlier = _enter_window(client, event)
    if event.session_id and event.is_scripted:
        state.SCRIPTED.write(event.session_id, True)
    if event.session_id and not event.reaches_model:
        state.BRIEFING_OWED.write(event.session_id, {"earlier": earlier})
        return Reply()
    # When the client does not say, a window that has held another session must have been cleared.
    after_clear = bool(earlier) if event.after_clear is None else event.after_clear
    reply = _brief(config, client, event._replace(after_clear=after_clear), earlier)
    # The first prompt's hook may overtake this one while it makes the briefing, so that is checked last.
    if event.session_id and event.is_in_race:
        # A claim also fails on a full disk. The other hook then has none, so this one still briefs.
        has_lost_race = not _claim_briefing(event.session_id) and state.BRIEFING_CLAIMED_AT.read(
            event.session_id
        )
        if has_lost_race:
            return Reply()
    return reply


def _on_prompt(config: Config, client: Client, event: HookEvent) -> Reply:
    """A briefing that the start hook could not give, or else what the session has lost or missed.

    For some clients, a prompt is the first chance to be heard after a clear or a compaction.
    """
    session_id = event.session_id or ""
    # An owed briefing needs the claim too, or a second prompt before any answer would be briefed again.
    has_won_race = False
    if session_id and event.is_in_race:
        has_won_race = _claim_briefing(session_id)
        if not has_won_race:
            _wait_for_delivery(session_id)
    if owed := state.BRIEFING_OWED.read(session_id):
        state.BRIEFING_OWED.remove(session_id)
        return _brief(config, client, event._replace(after_clear=True), owed["earlier"])
    if has_won_race:
        return _brief(config, client, event, None)
    was_compacted = event.compactions and _is_new_compaction(session_id, event.compactions)
    rules = _restore_rules(config, client, event) if was_compacted else Reply()
    news = welcome_back(config, client, event)
    return Reply(f"{rules.for_model}\n\n{news.for_model}".strip(), news.for_user or rules.for_user)


def _claim_briefing(session_id: str) -> bool:
    """Tell the other hook in the race to stay silent. False if it came first, or the disk took no note."""
    if state.BRIEFING_CLAIMED_AT.read(session_id):
        return False
    return state.BRIEFING_CLAIMED_AT.write(session_id, time.time(), only_if_new=True)


def _is_new_compaction(session_id: str, compactions: int) -> bool:
    """True once for each count. If the disk does not take the note, silence beats repeating."""
    is_new = compactions > (state.COMPACTIONS.read(session_id) or 0)
    return is_new and state.COMPACTIONS.write(session_id, compactions)


def _wait_for_delivery(session_id: str) -> None:
    """Hold the prompt back while the start hook's briefing may still be on its way to the client."""
    age = time.time() - (state.BRIEFING_CLAIMED_AT.read(session_id) or 0)
    if 0 <= age < _DELIVERY_SECONDS:
        time.sleep(_DELIVERY_SECONDS - age)


def _brief(config: Config, client: Client, event: HookEvent, earlier: list[str] | None) -> Reply:
    from ..session_start import on_start  # The hooks of every turn must not pay for pydantic.

    caller = Caller(client.name, event.folder, event.session_id)
    return Reply(*on_start(config, caller, after_clear=bool(event.after_clear), window=earlier))


def _restore_rules(config: Config, client: Client, event: HookEvent) -> Reply:
    from ..session_start import after_compaction  # The hooks of every turn must not pay for pydantic.

    forget_reminders(event.session_id or "")
    caller = Caller(client.name, event.folder, event.session_id)
    return Reply(*after_compaction(config, caller, event.transcript))


def _restore_briefed_rules(config: Config, client: Client, event: HookEvent) -> Reply:
    if event.compactions > (state.COMPACTIONS.read(event.session_id or "") or 0):
        return Reply()  # The prompt's hook is about to restore them.
    from ..session_start import restore  # The hooks of every turn must not pay for pydantic.

    caller = Caller(client.name, event.folder, event.session_id)
    return Reply(*restore(config, caller, event.transcript, with_words=False))


def _enter_window(client: Client, event: HookEvent) -> list[str] | None:
    """Note a window's new session. Returns the sessions that it held before, if they are known."""
    if not (event.window and event.session_id):
        return None
    window = f"{client.name} {event.window}"
    earlier = state.WINDOWS.read(window) or []
    # Without a clear it is a new window, even if an old one had the same process id.
    kept = [] if event.after_clear is False else earlier
    state.WINDOWS.write(window, [event.session_id, *kept][:_SESSIONS_OF_A_WINDOW])
    return earlier or None


def _fault(event: HookEvent, message: str) -> Reply:
    """A fault is reported when a session starts. At every turn it would only nag."""
    return Reply(for_user=message) if event.kind in ("started", "compacted") else Reply()
