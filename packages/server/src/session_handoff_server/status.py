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
from session_handoff_briefing.tasks import Tasks, tasks_of
from session_handoff_briefing.worktrees import of_all_worktrees
from session_handoff_gitsync.roots import main_root_of
from session_handoff_schema import ThreadEntry
from session_handoff_store.config import Config
from session_handoff_store.state import WORKTREES

from .caller import Caller
from .carry.senders import failure_of, is_carried
from .context import Context, open_context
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


class Status(NamedTuple):
    """How things stand."""

    project_id: str | None
    """None outside a project. The tasks are then those of all projects."""
    tasks: list[OpenTask]
    """The lead, and then the latest first."""
    waiting_code: list[str]
    """A sentence on each parcel that waits for this worktree."""
    checkpoints: Sent
    work: Sent | None
    """This worktree's code and unsaved sessions. None outside a worktree."""
    warnings: list[str]


def status(config: Config, caller: Caller, key: str | None = None, path: str | None = None) -> Status:
    """Raises HandoffError."""
    context, now = open_context(config, caller, key, path), time.time()
    checkpoints, work = _are_checkpoints_sent(context), _is_work_sent(context)
    if context.place and (failure := failure_of(config, context.place.root)):
        context.warn(failure)
    if tasks := tasks_of_project(context):
        offers = wording.offers(tasks.facts.offers(), now)
        listed = open_tasks(context, tasks)
        return Status(tasks.facts.project_id, listed, offers, checkpoints, work, context.warnings())
    listed = open_tasks_of_all(every_project(context))
    return Status(None, listed, [], checkpoints, work, context.warnings())


def tasks_in_sight(context: Context) -> list[OpenTask]:
    """Those that the status lists."""
    tasks = tasks_of_project(context)
    return open_tasks(context, tasks) if tasks else open_tasks_of_all(every_project(context))


def tasks_of_project(context: Context) -> Tasks | None:
    """None outside a project. A folder outside Git counts as one only if it has work of its own."""
    if not (context.key or context.place):
        return None
    tasks = tasks_of(gather(context, time.time()))
    return tasks if context.key or context.checkout or tasks.count_open() else None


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
    config, caller = context.config, context.caller
    clones: dict[Path, Context] = {}
    for used_at, root in known_worktrees():
        if main_root_of(root) not in clones:
            # To look for transcripts is slow, and a clone that has long been idle has none that count.
            may_have_sessions = config.recover_unsaved and used_at > time.time() - REACH_SECONDS
            clones[main_root_of(root)] = open_context(
                config._replace(recover_unsaved=may_have_sessions), caller, path=str(root)
            )
    in_clones = [each for each in clones.values() if each.place]
    seen = {name for each in in_clones for name in (each.project().id, *each.project().saved_to)}
    unseen = (name for name in context.store.project_ids() if name not in seen)
    return [*in_clones, *(open_context(config, caller, name, str(Path.home())) for name in unseen)]


def open_tasks_of_all(contexts: list[Context]) -> list[OpenTask]:
    return latest_of_each(
        [each for one in contexts for each in open_tasks(one, tasks_of(gather(one, time.time())))]
    )


def latest_of_each(found: list[OpenTask]) -> list[OpenTask]:
    """The latest first. Two clones see the same thread, so it is listed once, with its latest work."""
    each_once: dict[str, OpenTask] = {}
    for each in sorted(found, key=lambda each: each.task.last_active, reverse=True):
        each_once.setdefault(each.task.id, each)
    return list(each_once.values())


def known_worktrees() -> list[tuple[float, Path]]:
    """Those that still exist, each with when it was last used. The latest is first."""
    used = sorted(WORKTREES.read_all(), reverse=True)
    return [(at, Path(root)) for at, root in used if os.path.isdir(root)]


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


def _is_work_sent(context: Context) -> Sent | None:
    if context.checkout is None:
        return None
    if context.data_folder().why_no_sync or not is_carried(context.config, context.checkout.root):
        return "stays here"
    from .carry.send import is_sent  # Without sync, a status need not load it.

    return "sent" if is_sent(context, context.checkout) else "unsent"
