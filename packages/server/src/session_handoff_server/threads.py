"""Listing a project's threads, and closing one."""

import time
from typing import NamedTuple

from session_handoff_briefing.activity import Activity, handle_of
from session_handoff_schema import Checkpoint, CheckpointArguments, ResumeArguments, Snapshot, ThreadEntry
from session_handoff_store import state
from session_handoff_store.config import Config, app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.rules import rules_of

from ._handoff import Gatherer
from ._threads.joining import join
from ._threads.listing import listed
from ._threads.work import Work
from .caller import Caller
from .context import Context, open_context
from .save import store_checkpoint

__all__ = ["Closed", "Thread", "close", "threads"]


class Thread(NamedTuple):
    """One piece of work. It has no next step if nobody saved it."""

    entry: ThreadEntry
    next_step: str | None


class Closed(NamedTuple):
    """What was closed. There is no checkpoint when unsaved work was only dismissed."""

    thread: str
    objective: str
    checkpoint_id: str | None
    warnings: list[str]


def threads(
    config: Config, arguments: ResumeArguments, caller: Caller, *, closed_too: bool = False
) -> tuple[list[Thread], list[str]]:
    """All open work, the latest first, and warnings. Raises HandoffError."""
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    gatherer = Gatherer(context, sync="none")
    works = gatherer.board.everything(closed_too=closed_too)
    lines = [listed(work, gatherer.board, gatherer.standing) for work in works]
    return [Thread(line.entry, line.next_step) for line in lines], context.warnings()


def close(config: Config, arguments: ResumeArguments, caller: Caller) -> Closed:
    """Close the named work, or the work that leads. Raises HandoffError."""
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    context.require_project()
    gatherer = Gatherer(context)
    work = gatherer.named(arguments.thread) if arguments.thread else gatherer.leading()
    if work is None:
        raise HandoffError("No work leads here. Name one that `session-handoff threads` lists.")
    if work.is_closed:
        raise HandoffError(f"`{work.name}` is already closed.")
    sessions = _sessions_of(work, arguments.thread)
    work = work if work.checkpoint else work._replace(links=tuple(sessions))
    objective = listed(work, gatherer.board, gatherer.standing).entry.objective
    checkpoint_id = _save_as_done(context, work.checkpoint) if work.checkpoint else None
    if not all(
        state.DISMISSED_AT.write(each, time.time())
        for each in work._replace(links=tuple(sessions)).session_ids
    ):
        raise HandoffError(f"Cannot write in {app_folder()}. Free some space, or make it writable.")
    return Closed(work.name, objective, checkpoint_id, context.warnings())


def _sessions_of(work: Work, name: str | None) -> list[Activity]:
    """The sessions to dismiss when the work is closed.

    A session that came next with a request of its own may be another task, which stays open. So the sessions
    are split at each such one, and the first part is taken, or without a checkpoint the part that is named.
    """
    tasks: list[list[Activity]] = [[]]
    for link in work.links:
        if link.is_guess and not link.opens_briefly:
            tasks.append([])
        tasks[-1].append(link)
    named = (each for each in tasks if any(handle_of(link.session_id) == name for link in each))
    return tasks[0] if work.checkpoint else next(named, tasks[0])


def _save_as_done(context: Context, last: Checkpoint) -> str:
    """It is saved on the work's own branch and folder, which are what name work that has no thread."""
    context.switch_project(last.project_id)
    # A thread's rules are carried anyway, and may be more than one call may send.
    left_out = {"next_step", "pending", *(rules_of(last) if last.thread else ())}
    kept = last.model_dump(include=set(Snapshot.model_fields) - left_out)
    arguments = CheckpointArguments.parse(kept | {"done": True}).model_copy(update={"thread": last.thread})
    fields = arguments.model_dump(exclude={"project_path"}, exclude_none=True)
    fields |= join(context, arguments).fields if last.thread else {}
    position = {"branch": last.workspace.branch, "commit": last.workspace.commit}
    workspace = context.workspace.model_copy(update=position)
    return store_checkpoint(context, fields | {"folder": last.folder}, workspace).checkpoint_id
