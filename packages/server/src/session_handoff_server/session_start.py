"""What a session is told when it starts, or goes on after a compaction."""

from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import Checkpoint
from session_handoff_store.config import Config
from session_handoff_store.errors import NoProjectError

from ._briefing.compose import brief, brief_after_compaction, origin
from ._call import Call
from ._handoff import Handoff, gather
from ._shell.effects import with_shell_effects
from .caller import Caller
from .clients import CLIENTS, Client, Save, client_of
from .text import one_line

__all__ = ["Injection", "after_compaction", "on_start"]

_MAX_TOKENS = 2450  # Clients cut a hook's context at 10,000 bytes.
_MAX_GIT_SECONDS = 5  # The user is waiting, and a client drops the output of a hook that times out.
_MAX_MESSAGE_BYTES = 800
_STALE = timedelta(days=14)
_SEARCHED_CHECKPOINTS = 100


class Injection(NamedTuple):
    """Text for the model, and a line for the user. Either may be empty."""

    context: str = ""
    message: str = ""


def on_start(config: Config, caller: Caller) -> Injection:
    """The briefing, or a pointer to it when the checkpoint may not be what this session is for."""
    if config.auto_resume == "none":
        return Injection()
    config = config._replace(git_timeout_seconds=min(config.git_timeout_seconds, _MAX_GIT_SECONDS))
    call = Call(config, caller)
    try:
        handoff = gather(call)
    except NoProjectError:
        return Injection()
    injection = _injection(call, handoff)
    message = " ".join([injection.message, *call.warnings()])
    return Injection(injection.context, one_line(message, _MAX_MESSAGE_BYTES))


def after_compaction(config: Config, caller: Caller, transcript: str) -> Injection:
    """The constraints and dead ends of this session's last save. An old next step would derail it."""
    client = CLIENTS.get(caller.client) or client_of(transcript)
    if config.auto_resume == "none":
        return Injection()
    checkpoint = _own_last_save(Call(config, caller), client, transcript)
    if checkpoint is None or not (checkpoint.constraints or checkpoint.dead_ends):
        return Injection()
    briefing = brief_after_compaction(checkpoint, min(config.max_tokens, _MAX_TOKENS))
    return Injection(briefing.text, "restored this session's constraints and dead ends.")


def _injection(call: Call, handoff: Handoff) -> Injection:
    checkpoint, budget = handoff.checkpoint, min(call.config.max_tokens, _MAX_TOKENS)
    saved = f"a checkpoint saved {origin(checkpoint, handoff.now)}" if checkpoint else ""
    unsaved = "unsaved work from an earlier session" if handoff.has_unsaved_work else ""
    found = " and ".join(filter(None, (saved, unsaved)))
    if not found:
        return Injection()
    if call.config.auto_resume == "pointer":
        return Injection(_pointer(handoff, found), f"found {found}.")
    if checkpoint and _may_be_unwanted(call, handoff, checkpoint):
        text = _pointer(handoff, saved)
        if unsaved:
            text = brief(replace(handoff, checkpoint=None), budget, intro=text).text
        return Injection(text, f"found {found}. Ask to resume to load the checkpoint.")
    return Injection(brief(handoff, budget).text, f"loaded {found}.")


def _pointer(handoff: Handoff, found: str) -> str:
    return (
        f"Session Handoff: project `{one_line(handoff.project_id, 64)}` has {found}. "
        "Call memory_resume if the user wants to continue that work."
    )


def _may_be_unwanted(call: Call, handoff: Handoff, checkpoint: Checkpoint) -> bool:
    if handoff.now - checkpoint.created_at > _STALE:
        return True
    branch = checkpoint.workspace.branch
    try:
        return bool(branch and call.checkout and call.checkout.is_checked_out_elsewhere(branch))
    except GitError:
        return False


def _own_last_save(call: Call, client: Client, transcript: str) -> Checkpoint | None:
    # Not every client tells the server its session's id, but the transcript holds the save's result.
    if saved_id := _last_saved_id(client, transcript):
        return next(call.store.checkpoints(tag=saved_id), None)
    session_id = call.caller.session_id
    if not session_id:
        return None
    recent = islice(call.store.checkpoints(tag=call.tags.worktree), _SEARCHED_CHECKPOINTS)
    return next((each for each in recent if each.session_id == session_id), None)


def _last_saved_id(client: Client, transcript: str) -> str | None:
    session = with_shell_effects(client.reader.read(client.reader.locate(transcript)))
    return next((save.checkpoint_id for save in reversed(session.of(Save)) if save.checkpoint_id), None)
