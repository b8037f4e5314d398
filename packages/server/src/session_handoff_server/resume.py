"""Resuming: the briefing that an agent or a person asks for."""

import time
from datetime import UTC, datetime

from session_handoff_briefing.budget import Fitted
from session_handoff_briefing.compose import Briefing, compose
from session_handoff_briefing.lead import choose
from session_handoff_briefing.past import render_past
from session_handoff_briefing.render import render
from session_handoff_briefing.task import Task
from session_handoff_briefing.tasks import (
    Tasks,
    is_committed,
    named_anywhere,
    of_all_worktrees,
    open_now,
    tasks_of,
)
from session_handoff_briefing.text import one_line
from session_handoff_schema import ResumeArguments, ResumeResult
from session_handoff_store.config import Config, app_folder
from session_handoff_store.errors import HandoffError

from .caller import Caller
from .carry.fetch import pull
from .context import Context, open_context
from .gather.facts import gather
from .gather.known import note_as_known
from .gather.past import past_sessions
from .gather.repository import CodeRepository

__all__ = ["resume"]


def resume(config: Config, arguments: ResumeArguments, caller: Caller) -> ResumeResult:
    """Pull if asked, choose the checkpoint, and brief on it and on what happened since.

    Raises:
        HandoffError: No project is meant, or the `thread` or `checkpoint_id` is unknown.
    """
    context = open_context(config, caller, arguments.project_key, arguments.project_path, will_compare=True)
    if not arguments.checkpoint_id:
        context.require_project()  # Before any wait for the network.
    pull(context, arguments.sync)
    now = time.time()
    briefing, rendered = _brief(context, arguments, now)
    # Before anything was saved or installed, a resume leaves no trace.
    if app_folder().is_dir():
        context.keep_identity(now)
    checkpoint = briefing.checkpoint
    if checkpoint and caller.session_id:
        note_as_known(caller.session_id, checkpoint.project_id, checkpoint.id)
    return ResumeResult(
        project_id=briefing.project_id,
        found=checkpoint is not None,
        checkpoint_id=checkpoint.id if checkpoint else None,
        created_at=checkpoint.created_at if checkpoint else None,
        source_client=checkpoint.source_client if checkpoint else None,
        briefing=rendered.text,
        truncated=bool(rendered.cut_fields),
        truncated_fields=rendered.cut_fields,
        estimated_tokens=rendered.tokens,
        has_unsaved_work=briefing.has_unsaved_work,
        sync_status=context.sync_status,
        data_may_be_stale=briefing.may_be_stale,
        warnings=context.warnings(),
        thread=checkpoint.thread if checkpoint and briefing.checkpoint_is == "the lead's" else None,
        threads=list(briefing.others),
    )


def briefing_asked_for(tasks: Tasks, name: str | None) -> Briefing:
    """On the named task, or on the one that a resume gives. Raises HandoffError."""
    if name:
        return compose(task_named(tasks, name), tasks)
    return compose(choose(tasks, is_asked=True), tasks, needs_checkpoint=True)


def task_named(tasks: Tasks, name: str) -> Task:
    """The task with this thread name or handle. Raises HandoffError."""
    if found := named_anywhere(tasks, name):
        return found[0]
    raise HandoffError(f"No thread is named `{one_line(name, 80)}`. {open_now(of_all_worktrees(tasks))}")


def _brief(context: Context, arguments: ResumeArguments, now: float) -> tuple[Briefing, Fitted]:
    name, max_tokens = arguments.thread, arguments.max_tokens or context.config.max_tokens
    if arguments.checkpoint_id:
        briefing = _briefing_on_checkpoint(context, arguments.checkpoint_id, now)
        return briefing, render(briefing, max_tokens)
    tasks = tasks_of(gather(context, now))
    sessions = past_sessions(context, now) if name and not named_anywhere(tasks, name) else None
    if name and sessions and (past := sessions.open(name)):
        task = _unfinished_task_of(past.excerpt.session_id, tasks)
        briefing = Briefing(
            context.project().id, datetime.fromtimestamp(now, UTC), has_unsaved_work=bool(task)
        )
        return briefing, render_past(past, task, briefing.now, max_tokens)
    briefing = briefing_asked_for(tasks, name)
    return briefing, render(briefing, max_tokens)


def _unfinished_task_of(session_id: str, tasks: Tasks) -> Task | None:
    """The open task in which the session's work is neither saved nor committed."""
    for task in of_all_worktrees(tasks):
        if any(each.session_id == session_id for each in task.sessions):
            return None if is_committed(task, tasks.facts) else task
    return None


def _briefing_on_checkpoint(context: Context, checkpoint_id: str, now: float) -> Briefing:
    """Someone who opens an older checkpoint is reading history: today's work did not follow from it."""
    checkpoint = context.find(checkpoint_id)
    is_ours = context.place and checkpoint.project_id == context.project().id
    if is_ours and any(each.entry.id == checkpoint.id for each in context.saved_tasks(checkpoint.project_id)):
        tasks = tasks_of(gather(context, now))
        return compose(task_named(tasks, checkpoint.id), tasks)
    return Briefing(
        checkpoint.project_id,
        datetime.fromtimestamp(now, UTC),
        checkpoint,
        current_branch=context.workspace.branch,
        drift=CodeRepository(context).drift(Task(checkpoint, checkpoint.created_at.timestamp()), checkpoint),
        may_be_stale=context.sync_status == "offline_or_failed",
    )
