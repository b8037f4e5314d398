"""Looking back: one checkpoint, a project's checkpoints and sessions, and the list of projects."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice, takewhile

from session_handoff_briefing.render import whole
from session_handoff_briefing.tasks import named_anywhere, tasks_of
from session_handoff_briefing.text import names, one_line
from session_handoff_clients.session import Save, Session
from session_handoff_schema import (
    Checkpoint,
    HistoryArguments,
    HistoryEntry,
    HistoryResult,
    ResumeArguments,
    SessionEntry,
    thread_name,
)
from session_handoff_store.checkpoints import Store
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.search import Match, search, search_partly

from .caller import Caller
from .context import Context, open_context, presentable
from .gather.facts import gather
from .gather.past import Found, past_sessions

__all__ = ["history", "projects", "show", "whole"]

_MAX_MATCHES, _MAX_MATCHES_OF_A_SESSION = 10, 3
_MATCH_BYTES = 400
_LEAD_IN = 60
_OBJECTIVE_BYTES = 200
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def history(
    config: Config, arguments: HistoryArguments, caller: Caller, *, everywhere: bool = False
) -> HistoryResult:
    """List or search the project's checkpoints and sessions. Raises HandoffError.

    With `everywhere` the checkpoints are every project's, but the sessions are still only this one's.
    """
    now = time.time()
    since = _moment(arguments.since, now) if arguments.since else 0
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    project_id = None if everywhere else context.project().id
    thread = _known_thread(context, project_id, arguments.thread) if arguments.thread else None

    def first(found: Iterator[tuple[Checkpoint, list[Match]]]) -> list[HistoryEntry]:
        recent = (each for each in found if each[0].created_at.timestamp() >= since)
        return [_entry(*each) for each in islice(recent, arguments.limit + 1)]

    is_partial = False
    if not arguments.query:
        entries = first((each, []) for each in _checkpoints(context.store, project_id, thread, since))
    elif not (entries := first(search(context.store, project_id, arguments.query, thread=thread))):
        entries = first(search_partly(context.store, project_id, arguments.query, thread=thread))
        is_partial = bool(entries)
    sessions = _sessions(context, arguments, thread, since, now) if arguments.query or arguments.since else []
    return HistoryResult(
        project_id=project_id,
        checkpoints=entries[: arguments.limit],
        more=len(entries) > arguments.limit,
        warnings=context.warnings(),
        partial=is_partial,
        sessions=sessions,
    )


def projects(config: Config) -> tuple[list[HistoryEntry], list[str]]:
    """Each project's newest checkpoint, the latest first, and warnings."""
    store = Store(config.data_repo_path)
    newest = [each for name in store.project_ids() for each in islice(store.checkpoints(name), 1)]
    newest.sort(key=lambda checkpoint: checkpoint.id, reverse=True)
    return [_entry(checkpoint, []) for checkpoint in newest], presentable(store.warnings)


def show(config: Config, arguments: ResumeArguments, caller: Caller) -> tuple[Checkpoint, list[str]]:
    """One checkpoint, the project's newest by default, and warnings. Raises HandoffError."""
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    if arguments.checkpoint_id:
        return context.find(arguments.checkpoint_id), context.warnings()
    if checkpoint := next(context.store.checkpoints(context.project().id), None):
        return checkpoint, context.warnings()
    advice = "`session-handoff projects` lists those that do."
    raise HandoffError(
        " ".join([f"Project `{context.project().id}` has no checkpoint; {advice}", *context.warnings()])
    )


def _moment(since: str, now: float) -> float:
    """A date begins at the local midnight."""
    if span := re.fullmatch(r"(\d{1,6}) ?(h|hours?|d|days?|w|weeks?)", since.strip().lower()):
        return max(now - int(span[1]) * _SECONDS[span[2][0]], 0)
    try:
        return max(datetime.fromisoformat(since.strip()).timestamp(), 0)
    except (ValueError, OverflowError, OSError):
        advice = "Give hours, days or weeks, as in 12h, 7d or 2w, or a date such as 2026-03-01."
        raise HandoffError(f"`since` cannot be `{one_line(since, 40)}`. {advice}") from None


def _sessions(
    context: Context, arguments: HistoryArguments, thread: str | None, since: float, now: float
) -> list[SessionEntry]:
    if (past := past_sessions(context, now)) is None:
        return []
    is_wanted = _is_of_thread(context, thread, now) if thread else lambda *_: True
    return [_session_entry(each) for each in past.search(arguments.query, since, arguments.limit, is_wanted)]


def _is_of_thread(context: Context, thread: str, now: float) -> Callable[[str, Session], bool]:
    """A thread's sessions are those that saved to it, that a save covered, or that are its unsaved work."""
    checkpoints = list(_checkpoints(context.store, context.project().id, thread))
    saves = {each.id for each in checkpoints}
    ids = {each.session_id for each in checkpoints}
    ids |= {covered.partition(" ")[0] for each in checkpoints for covered in each.covers}
    for task in named_anywhere(tasks_of(gather(context, now)), thread):
        ids |= {each.session_id for each in task.sessions}
    return lambda session_id, session: (
        session_id in ids or any(each.checkpoint_id in saves for each in session.of(Save))
    )


def _session_entry(found: Found) -> SessionEntry:
    shown = [
        f"{remark.speaker} #{remark.number}: {_excerpt(Match(remark.speaker, remark.text, place))}"
        for remark, place in found.matches[:_MAX_MATCHES_OF_A_SESSION]
    ]
    if len(found.matches) > len(shown):
        shown.append(f"… and {len(found.matches) - len(shown)} more in this session")
    return SessionEntry(
        handle=found.handle,
        title=one_line(found.title, _OBJECTIVE_BYTES),
        source_client=found.client,
        last_active=datetime.fromtimestamp(found.last_active, UTC),
        matches=shown,
    )


def _known_thread(context: Context, project_id: str | None, name: str) -> str:
    project_ids = [project_id] if project_id else context.store.project_ids()
    known = [task.thread for each in project_ids for task in context.saved_tasks(each) if task.thread]
    if thread_name(name) not in known:
        advice = f"There are {names([f'`{each}`' for each in known])}." if known else "No save has named one."
        raise HandoffError(f"No thread is named `{one_line(name, 80)}`. {advice}")
    return thread_name(name)


def _checkpoints(
    store: Store, project_id: str | None, thread: str | None, since: float = 0
) -> Iterator[Checkpoint]:
    # An id starts with a time that is never before its checkpoint's.
    earliest_id = time.strftime("%Y%m%dT%H%M%S", time.gmtime(since))
    for entry in takewhile(lambda each: each.id >= earliest_id, store.entries(project_id)):
        heading = store.heading(entry, ("thread",)) if thread else None
        is_wanted = thread is None or (heading and heading.thread == thread)
        if is_wanted and (checkpoint := store.load(entry)):
            yield checkpoint


def _entry(checkpoint: Checkpoint, matches: list[Match]) -> HistoryEntry:
    shown = [f"{match.field}: {_excerpt(match)}" for match in matches[:_MAX_MATCHES]]
    if len(matches) > _MAX_MATCHES:
        shown.append(f"… and {len(matches) - _MAX_MATCHES} more in this checkpoint")
    return HistoryEntry(
        project_id=checkpoint.project_id,
        checkpoint_id=checkpoint.id,
        created_at=checkpoint.created_at,
        source_client=one_line(checkpoint.source_client, 60),
        branch=one_line(checkpoint.workspace.branch or "", 200) or None,
        objective=one_line(checkpoint.objective, _OBJECTIVE_BYTES),
        matches=shown,
        thread=one_line(checkpoint.thread or "", 100) or None,
    )


def _excerpt(match: Match) -> str:
    """The text, or of a long one the part from just before the match."""
    fits = len(match.text.encode()) <= _MATCH_BYTES
    if fits or match.position <= _LEAD_IN:
        return one_line(match.text, _MATCH_BYTES)
    return "…" + one_line(match.text[match.position - _LEAD_IN :], _MATCH_BYTES)
