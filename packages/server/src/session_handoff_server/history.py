"""Looking back: one checkpoint, a project's history, and the list of projects."""

from collections.abc import Iterator
from itertools import islice

from session_handoff_briefing.render import whole
from session_handoff_briefing.text import names, one_line
from session_handoff_schema import (
    Checkpoint,
    HistoryArguments,
    HistoryEntry,
    HistoryResult,
    ResumeArguments,
    thread_name,
)
from session_handoff_store.checkpoints import Store
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.search import Match, search, search_partly

from .caller import Caller
from .context import Context, open_context, presentable

__all__ = ["history", "projects", "show", "whole"]

_MAX_MATCHES = 10
_MATCH_BYTES = 400
_LEAD_IN = 60
_OBJECTIVE_BYTES = 200


def history(
    config: Config, arguments: HistoryArguments, caller: Caller, *, everywhere: bool = False
) -> HistoryResult:
    """List or search the project's checkpoints, or every project's. Raises HandoffError."""
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    project_id = None if everywhere else context.project().id
    thread = _known_thread(context, project_id, arguments.thread) if arguments.thread else None

    def first(found: Iterator[tuple[Checkpoint, list[Match]]]) -> list[HistoryEntry]:
        return [_entry(*each) for each in islice(found, arguments.limit + 1)]

    is_partial = False
    if not arguments.query:
        entries = first((each, []) for each in _checkpoints(context.store, project_id, thread))
    elif not (entries := first(search(context.store, project_id, arguments.query, thread=thread))):
        entries = first(search_partly(context.store, project_id, arguments.query, thread=thread))
        is_partial = bool(entries)
    return HistoryResult(
        project_id=project_id,
        checkpoints=entries[: arguments.limit],
        more=len(entries) > arguments.limit,
        warnings=context.warnings(),
        partial=is_partial,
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


def _known_thread(context: Context, project_id: str | None, name: str) -> str:
    project_ids = [project_id] if project_id else context.store.project_ids()
    known = [task.thread for each in project_ids for task in context.saved_tasks(each) if task.thread]
    if thread_name(name) not in known:
        advice = f"There are {names([f'`{each}`' for each in known])}." if known else "No save has named one."
        raise HandoffError(f"No thread is named `{one_line(name, 80)}`. {advice}")
    return thread_name(name)


def _checkpoints(store: Store, project_id: str | None, thread: str | None) -> Iterator[Checkpoint]:
    for entry in store.entries(project_id):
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
