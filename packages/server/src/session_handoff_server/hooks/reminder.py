"""Asks the agent to save while it still can. This runs after every turn, so it imports little."""

from pathlib import Path

from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.session import Edit, Save, Session
from session_handoff_gitsync.roots import find_root
from session_handoff_store import state
from session_handoff_store.config import Config

_NEAR_LIMIT_PERCENT = 90
_FULL_WINDOW_SHARE = 0.8
_REASONS = {
    "usage": "over 90% of the usage limit is used",
    "window": "the context window is over 80% full",
    "tokens": "the context has grown large",
}


def remind(config: Config, client: Client, event: HookEvent) -> Reply:
    """A request to save, if a threshold is newly passed and the session has unsaved edits."""
    if event.is_scripted or not (config.remind_at_tokens and event.may_continue and event.session_id):
        return Reply()
    latest = client.reader.glance(event.transcript)
    if latest.is_scripted:
        return Reply()  # The reply to a reminder would replace the answer that the script waits for.
    if event.may_be_cut_off and latest.ending != "finished":
        return Reply()  # It would hit the same limit, or restart an agent that the user has stopped.
    levels = _levels(config, latest, event.context_window)
    before = state.REMINDERS.read(event.session_id) or {}
    # A level that fell, as after a compaction or when a limit resets, may be asked about afresh.
    asked = {name: min(level, before.get(name, 0)) for name, level in levels.items()}
    due = [name for name in levels if levels[name] > asked[name]]
    # If the disk does not take the note that we asked, silence is better than asking at every turn.
    if due and _is_worth_saving(client, event.transcript) and state.REMINDERS.write(event.session_id, levels):
        return Reply(
            f"Session Handoff: {_REASONS[due[0]]}, and your edits are in no checkpoint. "
            "Call memory_checkpoint now, for a reader who knows nothing of this session. "
            "Then say so in one line and stop. If you had just asked the user a question, repeat it last."
        )
    if before and asked != before:
        state.REMINDERS.write(event.session_id, asked)
    return Reply()


def forget_reminders(session_id: str) -> None:
    """Start afresh, as after a compaction."""
    state.REMINDERS.remove(session_id)


def _levels(config: Config, session: Session, context_window: int) -> dict[str, int]:
    """For each reason to save, how many of its thresholds the session has passed."""
    usage = session.usage
    window = context_window or usage.context_window
    is_window_full = window > 0 and usage.context_tokens >= _FULL_WINDOW_SHARE * window
    return {
        "usage": int(usage.limit_percent >= _NEAR_LIMIT_PERCENT),
        "window": int(is_window_full),
        "tokens": usage.context_tokens // config.remind_at_tokens,
    }


def _is_worth_saving(client: Client, transcript: str) -> bool:
    from session_handoff_clients.shell.effects import with_shell_effects

    session = with_shell_effects(client.reader.read(client.reader.locate(transcript)))
    if session.in_plan_mode:
        return False  # The client would refuse the save.
    saved_at = max((save.at for save in session.of(Save)), default=0)
    return any(edit.at > saved_at and _is_project_edit(edit) for edit in session.of(Edit))


def _is_project_edit(edit: Edit) -> bool:
    """Scratch files, and the plans that a client keeps for itself, are not the user's work."""
    folder = Path(edit.cwd)
    return Path(edit.path or folder).is_relative_to(find_root(folder) or folder)
