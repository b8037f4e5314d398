"""What a session is told when it starts, or goes on after a compaction."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from session_handoff_briefing.text import count, one_line
from session_handoff_clients.client import Client
from session_handoff_clients.registry import CLIENTS, client_of
from session_handoff_clients.session import Opening, Save
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_schema import Checkpoint
from session_handoff_store import state
from session_handoff_store.config import Config
from session_handoff_store.errors import NoProjectError

from ._briefing.compose import brief, brief_after_compaction, origin
from ._handoff import Gatherer, Handoff
from ._last_save import last_save_of_session
from ._threads.board import Board
from ._threads.listing import task_of
from .caller import Caller
from .context import Context, open_context

__all__ = ["Injection", "after_compaction", "on_start"]

_MAX_TOKENS = 2450  # Clients cut a hook's context at 10,000 bytes.
_MAX_GIT_SECONDS = 5  # The user is waiting, and a client drops the output of a hook that times out.
_MAX_MESSAGE_BYTES = 800
_TASK_BYTES = 80


class Injection(NamedTuple):
    """Text for the model, and a line for the user. Either may be empty."""

    context: str = ""
    message: str = ""


def on_start(
    config: Config, caller: Caller, *, after_clear: bool = False, window: Sequence[str] | None = None
) -> Injection:
    """The briefing on the work that leads, or only a list when none is likely enough.

    Args:
        after_clear: The session takes the place of one that the user cleared.
        window: The earlier sessions of this window, the latest first. None when the client hides it.
    """
    if config.auto_resume == "none":
        return Injection()
    config = config._replace(git_timeout_seconds=min(config.git_timeout_seconds, _MAX_GIT_SECONDS))
    context = open_context(config, caller, will_compare=True)
    try:
        context.require_project()
    except NoProjectError:
        return Injection()
    context.keep_identity(time.time())
    handoff = Gatherer(context).for_start(
        after_clear=after_clear, window=None if window is None else [*window]
    )
    if handoff.lead and caller.session_id:
        state.BRIEFED_ON.write(caller.session_id, handoff.lead.last_id)
    injection = _injection(config, handoff)
    message = " ".join([injection.message, *context.warnings()])
    return Injection(injection.context, one_line(message, _MAX_MESSAGE_BYTES))


def after_compaction(config: Config, caller: Caller, transcript: str) -> Injection:
    """The name and rules of the thread that this session carries on. An old next step would derail it."""
    if config.auto_resume == "none":
        return Injection()
    client = CLIENTS.get(caller.client) or client_of(transcript)
    # The call is not told whose it is, since it would leave that session out.
    context = open_context(config, caller._replace(session_id=None))
    checkpoint, is_guess = _carried_on(context, client, transcript, caller.session_id)
    if checkpoint is None or checkpoint.done:
        return Injection()
    if not (checkpoint.thread or checkpoint.constraints or checkpoint.dead_ends or checkpoint.notes):
        return Injection()
    briefing = brief_after_compaction(checkpoint, min(config.max_tokens, _MAX_TOKENS), is_guess=is_guess)
    whose = f"the thread `{one_line(checkpoint.thread, 60)}`" if checkpoint.thread else "this session"
    return Injection(briefing.text, f"restored the rules of {whose}.")


def _injection(config: Config, handoff: Handoff) -> Injection:
    budget = min(config.max_tokens, _MAX_TOKENS)
    project = f"project `{one_line(handoff.project_id, 64)}`"
    if not (handoff.lead or handoff.others or handoff.question or handoff.offers):
        return (
            Injection(f"Session Handoff found no checkpoint here. {handoff.nearby}")
            if handoff.nearby
            else Injection()
        )
    found = _found(handoff)
    if config.auto_resume == "pointer":
        advice = "Call memory_resume if the user wants to continue that work."
        return Injection(f"Session Handoff: {project} has {found}. {advice}", f"found {found}.")
    if handoff.lead:
        return Injection(brief(handoff, budget, intro=f"Handoff for {project}.").text, f"loaded {found}.")
    advice = "If the user's request continues an entry below, open it with memory_resume."
    intro = f"Session Handoff loaded no task for {project}. {advice}"
    return Injection(brief(handoff, budget, intro=intro).text, f"loaded no task, but found {found}.")


def _found(handoff: Handoff) -> str:
    has_code = any(not manifest.code.is_empty for manifest, _ in handoff.offers)
    code = "code from another machine (`session-handoff apply` brings it)" if has_code else ""
    return ", and ".join(filter(None, [_work_found(handoff), code])) or "word of code on another machine"


def _work_found(handoff: Handoff) -> str:
    """It names the task, so that the user sees a wrong guess at once."""
    checkpoint = handoff.checkpoint
    if checkpoint:
        thread = f"`{one_line(checkpoint.thread, 60)}`: " if checkpoint.thread else ""
        task = f'{thread}"{one_line(checkpoint.objective, _TASK_BYTES)}"'
        since = ", and unsaved work since" if handoff.unsaved else ""
        return f"{task}, a checkpoint saved {origin(checkpoint, handoff.now)}{since}"
    if handoff.lead:
        return f'"{one_line(task_of(handoff.unsaved), _TASK_BYTES)}", unsaved work from an earlier session'
    if handoff.others:
        return count(len(handoff.others), "earlier task")
    return "an earlier question" if handoff.question else ""


def _carried_on(
    context: Context, client: Client, transcript: str, session_id: str | None
) -> tuple[Checkpoint | None, bool]:
    """The newest state of the session's task, and whether that is only a guess."""
    # Not every client tells the server its session's id, but the transcript holds the save's result.
    session = with_shell_effects(client.reader.read(client.reader.locate(transcript)))
    saves = session.of(Save)
    openings = [each for each in session.of(Opening) if all(save.at < each.at for save in saves)]
    entry = next(filter(None, (context.store.entry(save.checkpoint_id) for save in reversed(saves))), None)
    entry = entry or (last_save_of_session(context, session_id) if session_id else None)
    own = context.store.load(entry) if entry else None
    if context.place is None:
        return own, False
    board = Board(context)
    if opened := board.named(openings[-1].name) if openings else None:
        return opened.checkpoint, False
    if own:
        return board.work_of(own).checkpoint if own.thread else own, False
    work = board.work_of_session(session_id or "")
    if not (work and work.checkpoint and work.checkpoint.thread):
        return None, False
    return work.checkpoint, any(link.is_guess for link in work.links)
