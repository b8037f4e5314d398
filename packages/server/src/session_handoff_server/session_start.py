"""What a session is told when it starts, or goes on after a compaction."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from session_handoff_briefing.backlog import tasks_with_sure_lead, with_last_hour
from session_handoff_briefing.budget import Fitted
from session_handoff_briefing.compose import Briefing, compose
from session_handoff_briefing.excerpt import said_in
from session_handoff_briefing.lead import choose, only_window
from session_handoff_briefing.render import found_in, render, render_record, render_rules
from session_handoff_briefing.tasks import tasks_of
from session_handoff_briefing.text import one_line
from session_handoff_clients.client import Client
from session_handoff_clients.registry import CLIENTS, client_of
from session_handoff_clients.search import Source
from session_handoff_clients.session import Request, Save, Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_schema import Checkpoint
from session_handoff_store import state
from session_handoff_store.config import Config
from session_handoff_store.threads import rules_of

from .caller import Caller
from .carry.fetch import pull
from .context import Context, open_context
from .folders import worked_in
from .gather.facts import gather
from .gather.known import KNOWN, known_at_start
from .gather.sessions import quoting_in
from .next_start import take_note

__all__ = ["Injection", "after_compaction", "on_start"]

_MAX_TOKENS = 2450  # Clients cut a hook's context at 10,000 bytes.
_RECORD_TOKENS, _LEAST_RECORD_TOKENS = 1500, 450
_MAX_GIT_SECONDS = 5  # The user is waiting, and a client drops the output of a hook that times out.
_MAX_MESSAGE_BYTES = 800
_READING_SECONDS = 0.3  # For sessions that only give lines in a list. The last may take it to half a second.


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
        window: The earlier sessions of this client window, the latest first. None when the client hides it.
    """
    named_task = None if after_clear else take_note(caller)
    if named_task:  # The user has asked for this briefing, with `session-handoff continue`.
        config = config._replace(auto_resume="full")
    if config.auto_resume == "none":
        return Injection()
    config = config._replace(git_timeout_seconds=min(config.git_timeout_seconds, _MAX_GIT_SECONDS))
    context = open_context(config, caller, will_compare=True)
    if context.place is None:
        return Injection()
    context.keep_identity(time.time())
    pull(context)
    if caller.session_id:
        KNOWN.write(caller.session_id, known_at_start(config.data_repo_path, context.project().id))
    facts = gather(context, time.time(), seconds=math.inf if named_task else _READING_SECONDS)
    if not after_clear:
        window = ()
    elif window is None:
        facts = with_last_hour(facts)
        window = only_window(facts, caller.client)
    tasks = tasks_with_sure_lead(facts, window)
    lead = (tasks.named(named_task) if named_task else None) or choose(tasks, window=window)
    if caller.session_id:
        state.BRIEFED_ON.write(caller.session_id, lead.id if lead else "")
    injection = _injection(config, compose(lead, tasks))
    message = " ".join([injection.message, *context.warnings()])
    return Injection(injection.context, one_line(message, _MAX_MESSAGE_BYTES))


def after_compaction(config: Config, caller: Caller, transcript: str) -> Injection:
    """The rules of the session's thread, and then the user's words. An old next step would derail it."""
    return restore(config, caller, transcript, with_words=True)


def restore(config: Config, caller: Caller, transcript: str, *, with_words: bool) -> Injection:
    """The rules of the session's thread, with the user's words if the session has lost those too."""
    if config.auto_resume == "none":
        return Injection()
    client = CLIENTS.get(caller.client) or client_of(transcript)
    source = client.reader.locate(transcript)
    as_read = client.reader.read(source)
    # A transcript that has been compacted is long, so the look at its task must not read it again.
    caller = caller._replace(read_ahead=lambda each: as_read if each == source else None)
    context, session = open_context(config, caller), with_shell_effects(as_read)
    may_quote = config.recover_unsaved and not worked_in(session, config.ignore_folders)
    typed_bytes = sum(len(each.text.encode(errors="replace")) for each in session.of(Request))
    may_be_lost = with_words and typed_bytes > client.kept_words_bytes
    said = said_in(session, quoting_in(None)) if may_quote and may_be_lost else ()
    budget = min(config.max_tokens, _MAX_TOKENS - (_LEAST_RECORD_TOKENS if said else 0))
    rules, restored = Fitted("", []), []
    checkpoint, comes_after = _thread_of_session(context, client, source, session)
    if checkpoint and not checkpoint.done and (checkpoint.thread or any(rules_of(checkpoint).values())):
        rules = render_rules(checkpoint, budget, comes_after=comes_after)
        whose = f"the thread `{one_line(checkpoint.thread, 60)}`" if checkpoint.thread else "this session"
        restored.append(f"the rules of {whose}")
    record = render_record(
        said,
        min(config.max_tokens, _RECORD_TOKENS, _MAX_TOKENS - rules.tokens),
        left_out=len(session.of(Request)) - len(said),
    )
    restored += ["your earlier messages"] if record else []
    message = f"restored {', and '.join(restored)}." if restored else ""
    return Injection(f"{rules.text}\n\n{record}".strip(), message)


def _injection(config: Config, briefing: Briefing) -> Injection:
    budget = min(config.max_tokens, _MAX_TOKENS)
    project = f"project `{one_line(briefing.project_id, 64)}`"
    has_lead = briefing.checkpoint or briefing.unsaved
    if not (has_lead or briefing.others or briefing.has_question or briefing.offers):
        return (
            Injection(f"Session Handoff found no checkpoint here. {briefing.nearby_project}")
            if briefing.nearby_project
            else Injection()
        )
    found = found_in(briefing)
    if config.auto_resume == "pointer":
        advice = "Call memory_resume if the user wants to continue that work."
        return Injection(f"Session Handoff: {project} has {found}. {advice}", f"found {found}.")
    if has_lead:
        return Injection(render(briefing, budget, intro=f"Handoff for {project}.").text, f"loaded {found}.")
    advice = "If the user's request continues an entry below, open it with memory_resume."
    intro = f"Session Handoff loaded no task for {project}. {advice}"
    return Injection(render(briefing, budget, intro=intro).text, f"loaded no task, but found {found}.")


def _thread_of_session(
    context: Context, client: Client, source: Source, session: Session
) -> tuple[Checkpoint | None, bool]:
    """The checkpoint of the session's task, or else of the one that it comes after, and which it is."""
    checkpoint = None
    if context.place:
        facts = gather(context, time.time(), with_own=True, transcript=(client, source))
        tasks = tasks_of(facts)
        task = tasks.of_session(facts.own_id or "")
        if task and task.checkpoint is None:
            earlier = next(tasks.before(task), None)
            checkpoint = earlier.checkpoint if earlier else None
            return checkpoint if checkpoint and checkpoint.thread else None, True
        checkpoint = task.checkpoint if task else None
        if checkpoint is None or checkpoint.thread or checkpoint.done:
            return checkpoint, False
    # Without a thread no rules are handed on, so another session's later save would lack this one's.
    saves = session.of(Save)
    entry = next(filter(None, (context.store.entry(each.checkpoint_id) for each in reversed(saves))), None)
    return context.store.load(entry) if entry else checkpoint, False
