"""Going on with a task: finding it, getting its worktree ready, and spelling the client's command."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.activity import handle_of
from session_handoff_briefing.requests import ask_to_continue
from session_handoff_briefing.task import Task
from session_handoff_briefing.tasks import Tasks, has_uncommitted_files, tasks_of
from session_handoff_briefing.text import names, one_line
from session_handoff_briefing.worktrees import named_anywhere
from session_handoff_clients.client import Client
from session_handoff_clients.disk import real_path
from session_handoff_clients.registry import CLIENTS
from session_handoff_gitsync.incoming import check_switch, switch_branch
from session_handoff_gitsync.roots import main_root_of
from session_handoff_store.errors import HandoffError
from session_handoff_store.identity import worktree_digest

from .apply import Report, apply
from .carry.applying import changing_nothing, locked_worktree
from .carry.fetch import fetch_parcels, pull
from .context import Context, open_context
from .folders import from_home
from .gather.facts import gather
from .gather.parcels import Parcel, choose_parcel, fetched_parcels, waiting_among
from .status import (
    OpenTask,
    as_open_task,
    every_project,
    known_worktrees,
    latest_of_each,
    open_tasks,
    open_tasks_of_all,
    tasks_in_sight,
    tasks_of_project,
)

# A client takes `@` for the mention of a file. On Windows its command may be a batch file.
_NOT_TEXT = '@"%&<>^|!' if sys.platform == "win32" else "@"


class Way(NamedTuple):
    """How to get to a task."""

    task: Task
    context: Context
    """That of the worktree that has the task, or is to get it."""
    root: Path
    parcel: Parcel | None
    """The task's code, if that waits."""
    branch: str | None
    """The task's branch, if that must be checked out and no parcel does so."""
    last_client: Client | None
    hit_limit: bool
    """That client stopped at a usage limit."""

    @property
    def folder(self) -> Path:
        """In a monorepo, the subfolder in which the work was done."""
        folder = real_path(self.root / (self.task.folder or ""))
        return folder if folder.is_relative_to(self.root) and os.path.isdir(folder) else self.root


def find_tasks(context: Context, name: str | None) -> list[OpenTask]:
    """Pull, and give the tasks to pick from, the likeliest first. There is at least one.

    A name is looked for in this project, and then in the others. Raises HandoffError.
    """
    pull(context)
    tasks = tasks_of_project(context)
    if tasks and not name:
        if listed := open_tasks(context, tasks):
            return listed
        raise HandoffError(
            " ".join(["No work is open here.", *wording.offers(tasks.facts.offers(), time.time())])
        )
    if tasks and name and (found := _named(context, tasks, name)):
        return _still_open(found)
    others = every_project(context)
    if context.sync_status == "pulled":
        fetch_parcels(*others)
    if not name:
        if listed := open_tasks_of_all(others):
            return listed
        raise HandoffError("No work is open in any project.")
    if found := [each for one in others for each in _named(one, tasks_of(gather(one, time.time())), name)]:
        return _still_open(latest_of_each(found))
    still_open = names([f"`{each.entry.thread}`" for each in tasks_in_sight(context)])
    advice = f"Open now: {still_open}." if still_open else "No work is open."
    raise HandoffError(f"No task is named `{one_line(name, 80)}`. {advice}")


def way_to(found: OpenTask) -> Way:
    """It changes nothing. Raises HandoffError."""
    task, root = found.task, _worktree_of(found)
    context = open_context(found.context.config, found.context.caller, path=str(root))
    if found.context.sync_status == "pulled" and found.context.place != context.place:
        fetch_parcels(context)
    parcel = _waiting_code(task, context)
    is_on_other_branch = context.checkout and task.branch not in (None, context.workspace.branch)
    # The user may have taken the task's files along to a new branch, or merged its own.
    is_here_anyway = found.entry.state != "open" or (
        not task.was_last_elsewhere and has_uncommitted_files(task, found.tasks.facts)
    )
    branch = task.branch if is_on_other_branch and not (parcel or is_here_anyway) else None
    return Way(task, context, root, parcel, branch, *_last_client(found))


def get_ready(way: Way, *, dry_run: bool) -> Report:
    """Apply the task's code, or check out its branch. Raises HandoffError."""
    context = way.context
    if way.parcel:
        caller = context.caller._replace(folder=way.root)
        return apply(context.config, caller, branch=way.parcel.branch, dry_run=dry_run)
    if way.branch is None:
        return Report([], [])
    with locked_worktree(context, dry_run=dry_run) as checkout, changing_nothing():
        check_switch(checkout, way.branch)
        if not dry_run:
            switch_branch(checkout, way.branch)
    verb = "Would switch" if dry_run else "Switched"
    return Report([f"{verb} {from_home(str(way.root))} to the branch `{one_line(way.branch, 100)}`."], [])


def arguments_for(client: Client, task: Task, more: Sequence[str]) -> list[str]:
    """The prompt comes first, since one of the user's options might take it for a further value."""
    name = task.name if set(task.name).isdisjoint(_NOT_TEXT) else handle_of(task.id)
    return [*filter(None, [client.prompt_option]), ask_to_continue(name), *more]


def _named(context: Context, tasks: Tasks, name: str) -> list[OpenTask]:
    return [as_open_task(task, context, tasks) for task in named_anywhere(tasks, name)[:1]]


def _still_open(found: list[OpenTask]) -> list[OpenTask]:
    if still_open := [each for each in found if not each.task.is_closed]:
        return still_open
    raise HandoffError(
        f"`{found[0].entry.thread}` is closed. `session-handoff resume` with that name still shows it."
    )


def _worktree_of(found: OpenTask) -> Path:
    """The one that has its sessions, or else its branch, or else the one that it was saved in."""
    task, context = found.task, found.context
    if context.place is None:
        raise HandoffError(
            f"This machine knows no worktree of the project `{one_line(found.project_id, 64)}`. "
            "Go to your clone of it, or make one, and run `session-handoff continue` there."
        )
    if any(not each.is_elsewhere for each in task.sessions):
        return Path(task.worktree or context.place.root)
    saved_in = task.checkpoint.workspace.worktree if task.checkpoint else None
    recorded = (root for _, root in known_worktrees() if worktree_digest(root) == saved_in)
    root = Path(found.entry.worktree or next(recorded, context.place.root))
    if not (context.checkout and task.branch and main_root_of(root) == main_root_of(context.place.root)):
        return root
    with changing_nothing():
        with_branch = context.checkout.worktree_on(task.branch)
    if with_branch and not os.path.isdir(with_branch):
        raise HandoffError(
            f"The worktree {from_home(str(with_branch))}, which has `{found.entry.thread}`, is gone. "
            "Bring it back. Or run `git worktree prune`, and try again to check its branch out here."
        )
    return with_branch or root


def _waiting_code(task: Task, context: Context) -> Parcel | None:
    """A parcel of the task's branch, unless the task has gone on here since that was sent."""
    parcels, _ = fetched_parcels(context)
    parcel = choose_parcel(context, waiting_among(context, parcels), task.branch)
    if parcel is None or parcel.branch not in (task.branch, context.workspace.branch):
        return None
    times_here = [each.last_active for each in task.sessions if each.unsaved_edits and not each.is_elsewhere]
    if task.checkpoint and task.checkpoint.workspace.machine == context.workspace.machine:
        times_here.append(task.saved_at)
    return parcel if task.was_last_elsewhere or parcel.manifest.sent_at > max(times_here, default=0) else None


def _last_client(found: OpenTask) -> tuple[Client | None, bool]:
    """The client that last worked on the task, and whether it stopped at a limit."""
    task = found.task
    # A session that has saved all its work is still the task's.
    sessions = [*task.sessions, *(each for each in found.tasks.sessions if each.task == task.id)]
    by_people = [each for each in sessions if not each.is_scripted] or sessions
    turns = [(each.last_active, each.client, each.ending == "limit") for each in by_people]
    if task.checkpoint:
        turns.append((task.saved_at, task.checkpoint.source_client, False))
    _, name, hit_limit = max((each for each in turns if each[1] in CLIENTS), default=(0, "", False))
    return CLIENTS.get(name), hit_limit
