"""The open tasks at a glance, of this project or of all. Nothing here uses the network."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.compose import entry_of, excerpts_for_a_line, is_long_merged
from session_handoff_briefing.facts import REACH_SECONDS
from session_handoff_briefing.lead import choose
from session_handoff_briefing.task import Task
from session_handoff_briefing.tasks import Tasks, latest_of_each, of_all_worktrees, tasks_of
from session_handoff_clients.client import Client
from session_handoff_clients.registry import CLIENTS
from session_handoff_gitsync.roots import main_root_of, other_worktrees
from session_handoff_schema import ThreadEntry
from session_handoff_store.config import Config
from session_handoff_store.state import WORKTREES, UsedWorktree

from .caller import Caller
from .carry.senders import failure_of, is_carried, sender_of
from .context import Context, open_context, open_project
from .gather.facts import gather

Sent = Literal["sent", "unsent", "stays here"]


class OpenTask(NamedTuple):
    """A task, and the worktree or project from which it was seen."""

    task: Task
    entry: ThreadEntry
    context: Context
    tasks: Tasks

    @property
    def project_id(self) -> str:
        return self.task.checkpoint.project_id if self.task.checkpoint else self.tasks.facts.project_id

    def last_client(self) -> tuple[Client | None, bool]:
        """The client that last worked on the task, and whether it stopped at a usage limit."""
        task = self.task
        # A session that has saved all its work is still the task's.
        sessions = [*task.sessions, *(each for each in self.tasks.sessions if each.task == task.id)]
        by_people = [each for each in sessions if not each.is_scripted] or sessions
        turns = [(each.last_active, each.client, each.ending == "limit") for each in by_people]
        if task.checkpoint:
            turns.append((task.saved_at, task.checkpoint.source_client, False))
        _, name, hit_limit = max((each for each in turns if each[1] in CLIENTS), default=(0, "", False))
        return CLIENTS.get(name), hit_limit


class Status(NamedTuple):
    """How things stand."""

    project_id: str | None
    """None outside a project. The tasks are then those of all projects."""
    tasks: list[OpenTask]
    """The lead, and then the latest first."""
    waiting_code: list[str]
    """A sentence on each parcel that waits for this worktree."""
    checkpoints: Sent
    worktrees: dict[str, Sent]
    """For the path of each of this clone's: its code and its unsaved sessions."""
    left_behind: list[str]
    """The files that their last parcels could not take."""
    warnings: list[str]


def status(config: Config, caller: Caller, key: str | None = None, path: str | None = None) -> Status:
    """Raises HandoffError."""
    context, now = open_project(config, caller, key, path), time.time()
    roots = [context.checkout.root, *other_worktrees(context.checkout.root)] if context.checkout else []
    context.warn(*filter(None, (failure_of(config, root) for root in roots)))
    worktrees = {str(root): _is_work_sent(context, root) for root in roots}
    senders = (sender_of(root) for root in roots if worktrees[str(root)] == "sent")
    tasks = tasks_of_project(context)
    return Status(
        project_id=tasks.facts.project_id if tasks else None,
        tasks=open_tasks(context, tasks) if tasks else open_tasks_of_all(every_project(context)),
        waiting_code=wording.offers(tasks.facts.offers(), now) if tasks else [],
        checkpoints=_are_checkpoints_sent(context),
        worktrees=worktrees,
        left_behind=[name for sender in senders for name in sender.get("left_behind", ())],
        warnings=context.warnings(),
    )


def tasks_in_sight(context: Context) -> list[OpenTask]:
    """Those that the status lists."""
    tasks = tasks_of_project(context)
    return open_tasks(context, tasks) if tasks else open_tasks_of_all(every_project(context))


def tasks_of_project(context: Context) -> Tasks | None:
    """None outside a project. A folder outside Git counts as one only if it has work of its own."""
    if not (context.key or context.place):
        return None
    tasks = tasks_of(gather(context, time.time()))
    if not (context.key or context.checkout or tasks.count_open()):
        return None
    context.warn(*filter(None, [tasks.facts.nearby_project()]))
    return tasks


def open_tasks(context: Context, tasks: Tasks) -> list[OpenTask]:
    """The lead, and then the latest first."""
    now, lead = datetime.fromtimestamp(tasks.facts.now, UTC), choose(tasks, is_asked=True)
    every = (as_open_task(task, context, tasks) for task in of_all_worktrees(tasks))
    listed = [each for each in every if not is_long_merged(each.entry, now)]
    return sorted(listed, key=lambda each: lead is None or each.task.id != lead.id)


def as_open_task(task: Task, context: Context, tasks: Tasks) -> OpenTask:
    return OpenTask(task, entry_of(task, excerpts_for_a_line(task, tasks.facts), tasks.facts), context, tasks)


def every_project(context: Context) -> list[Context]:
    """A context in each clone that this machine has used, and one for each project that has no clone here."""
    in_clones = _in_clones(context, known_worktrees())
    seen = {name for each in in_clones for name in (each.project().id, *each.project().saved_to)}
    unseen = (name for name in context.store.project_ids() if name not in seen)
    home = str(Path.home())
    return [*in_clones, *(open_context(context.config, context.caller, name, home) for name in unseen)]


def other_clones(context: Context) -> list[Context]:
    """A context in each other clone of this repository that this machine has used."""
    here = main_root_of(context.checkout.root) if context.checkout else None
    ours = (each for each in known_worktrees() if each.repository == context.workspace.repository)
    return _in_clones(context, [each for each in ours if here and main_root_of(Path(each.root)) != here])


def open_tasks_of_all(contexts: list[Context]) -> list[OpenTask]:
    """The latest first."""
    every = (each for one in contexts for each in open_tasks(one, tasks_of(gather(one, time.time()))))
    return latest_of_each(every, task_of=lambda each: each.task)


def known_worktrees() -> list[UsedWorktree]:
    """Those that still exist, the last used first."""
    return sorted((each for each in WORKTREES.read_all() if os.path.isdir(each.root)), reverse=True)


def _in_clones(context: Context, worktrees: list[UsedWorktree]) -> list[Context]:
    """One worktree of a clone sees the tasks of all."""
    last_used = {main_root_of(Path(each.root)): each for each in reversed(worktrees)}
    contexts = []
    for each in reversed(last_used.values()):
        # To look for transcripts is slow, and a clone that has long been idle has none that count.
        may_have_sessions = context.config.recover_unsaved and each.used_at > time.time() - REACH_SECONDS
        config = context.config._replace(recover_unsaved=may_have_sessions)
        contexts.append(open_context(config, context.caller, path=each.root))
    return [each for each in contexts if each.place]


def _are_checkpoints_sent(context: Context) -> Sent:
    folder = context.data_folder()
    if folder.why_no_sync:
        return "stays here"
    health = folder.inspect(network=False)
    if health.problem:
        context.warn(health.problem)
    elif health.remote is None:
        return "stays here"
    return "unsent" if health.problem or health.uncommitted or health.unpushed else "sent"


def _is_work_sent(context: Context, root: Path) -> Sent:
    if context.data_folder().why_no_sync or not is_carried(context.config, root):
        return "stays here"
    from .carry.send import is_sent  # Without sync, a status need not load it.

    there = open_context(context.config, context.caller, path=str(root))
    return "sent" if there.checkout and is_sent(there, there.checkout) else "unsent"
