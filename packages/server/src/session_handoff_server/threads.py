"""Listing a project's threads, and closing one."""

import time
from typing import NamedTuple

from session_handoff_briefing.compose import entry_of, excerpts_for_a_line, next_step_of
from session_handoff_briefing.lead import choose, is_on_this_branch
from session_handoff_briefing.task import Task
from session_handoff_briefing.tasks import Tasks, named_anywhere, of_all_worktrees, tasks_of
from session_handoff_briefing.text import names
from session_handoff_schema import Checkpoint, CheckpointArguments, ResumeArguments, Snapshot, ThreadEntry
from session_handoff_store.config import Config, app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.state import DISMISSED_AT
from session_handoff_store.threads import rules_of

from .caller import Caller
from .carry.closings import note_closed, send_closings
from .carry.fetch import pull
from .carry.senders import is_carried
from .context import Context, open_project
from .gather.facts import gather
from .resume import task_named
from .save import join_thread, write_and_sync

__all__ = ["Closed", "Thread", "close", "threads"]


class Thread(NamedTuple):
    """One task. It has no next step if nobody saved it."""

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
    """All open tasks, the latest first, and warnings. Raises HandoffError."""
    context = open_project(config, caller, arguments.project_key, arguments.project_path)
    pull(context, sync="none")
    facts = gather(context, time.time())
    tasks = tasks_of(facts)
    listed = [
        Thread(entry_of(task, excerpts_for_a_line(task, facts), facts), next_step_of(task))
        for task in of_all_worktrees(tasks, closed_too=closed_too)
    ]
    return listed, context.warnings()


def close(config: Config, arguments: ResumeArguments, caller: Caller) -> Closed:
    """Close the named task, or the one that a resume shows. Raises HandoffError."""
    context = open_project(config, caller, arguments.project_key, arguments.project_path)
    context.require_project()
    pull(context)
    facts = gather(context, time.time())
    tasks = tasks_of(facts)
    task = task_named(tasks, arguments.thread) if arguments.thread else _shown_by_resume(tasks)
    if task.is_closed:
        raise HandoffError(f"`{task.name}` is already closed.")
    everywhere = [task, *(each for each in named_anywhere(tasks, task.name) if each.id == task.id)]
    covers = {session.session_id: session.in_covers for each in everywhere for session in each.sessions}
    objective = entry_of(task, excerpts_for_a_line(task, facts), facts).objective
    checkpoint_id = (
        _save_as_done(context, task.checkpoint, list(covers.values())) if task.checkpoint else None
    )
    if not all(DISMISSED_AT.write(session_id, time.time()) for session_id in covers):
        raise HandoffError(f"Cannot write in {app_folder()}. Free some space, or make it writable.")
    note_closed(context, _known_elsewhere(context, task))
    if config.pushes and context.sync_status != "offline_or_failed":
        send_closings(context)
    return Closed(task.name, objective, checkpoint_id, context.warnings())


def _known_elsewhere(context: Context, task: Task) -> dict[str, float]:
    """The task's sessions that another machine may know, and up to when each is closed.

    Another machine's session is closed only as far as it was seen here, since it may have gone on.
    """
    up_to = {each.session_id: each.known_until for each in task.sessions if each.is_elsewhere}
    if context.checkout and is_carried(context.config, context.checkout.root):
        up_to |= {each.session_id: time.time() for each in task.sessions if not each.is_elsewhere}
    return up_to


def _shown_by_resume(tasks: Tasks) -> Task:
    """Only if it is on this branch, or merged into it. Another branch's task is closed by its name."""
    facts, task = tasks.facts, choose(tasks, is_asked=True)
    if task and (is_on_this_branch(task, facts) or facts.repository.is_merged_here(task)):
        return task
    still_open = names([f"`{each.name}`" for each in of_all_worktrees(tasks)])
    raise HandoffError(
        f"No work leads here. Name the one to close: {still_open}." if still_open else "No work is open here."
    )


def _save_as_done(context: Context, last: Checkpoint, covers: list[str]) -> str:
    """It is saved on the task's own branch and folder, which are what name a task that has no thread."""
    context.switch_project(last.project_id)
    # A thread's rules are carried anyway, and may be more than one call may send.
    left_out = {"next_step", "pending", *(rules_of(last) if last.thread else ())}
    kept = last.model_dump(include=set(Snapshot.model_fields) - left_out)
    arguments = CheckpointArguments.parse(kept | {"done": True}).model_copy(update={"thread": last.thread})
    fields = arguments.model_dump(exclude={"project_path"}, exclude_none=True)
    fields |= join_thread(context, arguments, None).fields if last.thread else {}
    position = {"branch": last.workspace.branch, "commit": last.workspace.commit}
    workspace = context.workspace.model_copy(update=position)
    return write_and_sync(
        context, fields | {"folder": last.folder, "covers": covers}, workspace
    ).checkpoint_id
