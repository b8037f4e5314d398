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
from session_handoff_briefing.tasks import (
    Tasks,
    has_uncommitted_files,
    latest_of_each,
    named_anywhere,
    open_now,
    tasks_of,
)
from session_handoff_briefing.text import count, names, one_line
from session_handoff_clients.client import Client
from session_handoff_clients.disk import real_path
from session_handoff_gitsync.branches import Branches
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.incoming import (
    Refusal,
    check_fast_forward,
    check_switch,
    fast_forward,
    fetch_code,
    switch_branch,
)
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
    open_tasks,
    open_tasks_of_all,
    other_clones,
    tasks_in_sight,
    tasks_of_project,
)

# A client takes `@` for the mention of a file. On Windows its command may be a batch file.
_NOT_TEXT = '@"%&<>^|!' if sys.platform == "win32" else "@"
_FETCH_SECONDS = 60


class Way(NamedTuple):
    """How to get to a task."""

    task: Task
    context: Context
    """That of the worktree that has the task, or is to get it."""
    root: Path
    parcel: Parcel | None = None
    """The task's code, if that waits. Its apply sees to the branch."""
    switch_to: str | None = None
    commits_behind: int = 0
    """How far the task's branch is to be fast-forwarded."""

    @property
    def changes_worktree(self) -> bool:
        return bool(self.parcel or self.switch_to or self.commits_behind)

    @property
    def folder(self) -> Path:
        """In a monorepo, the subfolder in which the work was done."""
        folder = real_path(self.root / (self.task.folder or ""))
        return folder if folder.is_relative_to(self.root) and os.path.isdir(folder) else self.root


def find_tasks(context: Context, name: str | None) -> list[OpenTask]:
    """Pull, and give the tasks to pick from, the likeliest first. There is at least one.

    A name is looked for in this project, and then in the others. Raises HandoffError.
    """
    folder = context.data_folder()
    has_remote = not folder.why_no_sync and folder.inspect(network=False).remote
    pull(context, "pull" if has_remote else "none")
    tasks = tasks_of_project(context)
    if tasks and not name:
        if listed := open_tasks(context, tasks):
            return listed
        offers = wording.offers(tasks.facts.offers(), time.time())
        raise HandoffError(" ".join(["No work is open here.", *offers]))
    if tasks and name and (found := _named(name, context, tasks)):
        return _still_open(found + _named_in(name, other_clones(context)))
    everywhere = every_project(context)
    if context.sync_status == "pulled":
        fetch_parcels(*everywhere)
    if not name:
        if listed := open_tasks_of_all(everywhere):
            return listed
        raise HandoffError("No work is open in any project.")
    if found := _named_in(name, everywhere):
        return _still_open(found)
    raise HandoffError(
        f"No task is named `{one_line(name, 80)}`. {open_now(each.task for each in tasks_in_sight(context))} "
        "A session that `history` found opens with `session-handoff resume`."
    )


def way_to(found: OpenTask) -> Way:
    """It changes no worktree, but fetches what another machine pushed. Raises HandoffError."""
    with changing_nothing():
        root = _worktree_of(found)
        context = open_context(found.context.config, found.context.caller, path=str(root))
        way, checkout = Way(found.task, context, root), context.checkout
        if checkout is None:
            return way
        is_from_elsewhere = _is_from_another_machine(found.task, context)
        fetch_failure = _fetch_code(context, checkout) if is_from_elsewhere and checkout.remote else None
        if found.context.sync_status == "pulled" and found.context.place != context.place:
            fetch_parcels(context)
        if parcel := _waiting_code(found.task, context, is_from_elsewhere=is_from_elsewhere):
            return way._replace(parcel=parcel)
        # A list names a branch only if it is known to be the task's last.
        if not (found.entry.branch and (branch := found.task.branch)):
            return way
        branches = Branches(checkout)
        if branch != checkout.branch and not _is_still_on(branch, found, branches):
            context.warn(
                f"The task was on `{found.entry.branch}`, but goes on with what is checked out here."
            )
            return way
        if branch != checkout.branch and not branches.exists(branch):
            advice = fetch_failure or "Push it from the other machine."
            raise Refusal(f"this clone lacks the branch `{found.entry.branch}`. {advice}")
        return way._replace(
            switch_to=None if branch == checkout.branch else branch,
            commits_behind=branches.commits_behind(branch) if is_from_elsewhere else 0,
        )


def get_ready(way: Way, *, dry_run: bool) -> Report:
    """Apply the task's code, or else check out its branch as the remote has it. Raises HandoffError."""
    context, branch = way.context, way.task.branch
    if way.parcel:
        caller = context.caller._replace(folder=way.root)
        return apply(context.config, caller, branch=way.parcel.branch, dry_run=dry_run)
    lines: list[str] = []
    if not (branch and way.changes_worktree):
        return Report(lines, [])
    with locked_worktree(context, dry_run=dry_run) as checkout, changing_nothing():
        if way.commits_behind:
            check_fast_forward(checkout, branch)
        if way.switch_to:
            untracked = check_switch(checkout)
            if not dry_run:
                switch_branch(checkout, branch)
            verb = "Would switch" if dry_run else "Switched"
            lines.append(f"{verb} {from_home(str(way.root))} to the branch `{one_line(branch, 100)}`.")
            lines += [f"These untracked files go along: {names(sorted(untracked))}"] if untracked else []
    if way.commits_behind:
        if not dry_run:
            _fast_forward(checkout, branch)
        verb = "Would fast-forward" if dry_run else "Fast-forwarded"
        lines.append(f"{verb} `{one_line(branch, 100)}` by {count(way.commits_behind, 'pushed commit')}.")
    return Report(lines, [])


def arguments_for(client: Client, task: Task, more: Sequence[str]) -> list[str]:
    """The prompt comes first, since one of the user's options might take it for a further value."""
    name = task.name if set(task.name).isdisjoint(_NOT_TEXT) else handle_of(task.id)
    return [*filter(None, [client.prompt_option]), ask_to_continue(name), *more]


def _named(name: str, context: Context, tasks: Tasks) -> list[OpenTask]:
    return [as_open_task(task, context, tasks) for task in named_anywhere(tasks, name)[:1]]


def _named_in(name: str, contexts: list[Context]) -> list[OpenTask]:
    return [each for one in contexts for each in _named(name, one, tasks_of(gather(one, time.time())))]


def _still_open(found: list[OpenTask]) -> list[OpenTask]:
    if still_open := latest_of_each(
        (each for each in found if not each.task.is_closed), task_of=lambda each: each.task
    ):
        return still_open
    name = found[0].entry.thread
    raise HandoffError(f"`{name}` is closed. `session-handoff resume` with that name still shows it.")


def _worktree_of(found: OpenTask) -> Path:
    """The one that has its uncommitted files, or else its branch, or else the one that it was last in."""
    task, context = found.task, found.context
    if context.place is None:
        raise HandoffError(
            f"This machine knows no worktree of the project `{one_line(found.project_id, 64)}`. "
            "Go to your clone of it, or make one, and run `session-handoff continue` there."
        )
    saved_in = task.checkpoint.workspace.worktree if task.checkpoint and not task.sessions else None
    recorded = (each.root for each in known_worktrees() if worktree_digest(Path(each.root)) == saved_in)
    root = Path(found.entry.worktree or next(recorded, context.place.root))
    is_of_this_clone = main_root_of(root) == main_root_of(context.place.root)
    has_files = (
        task.sessions and not task.was_last_elsewhere and has_uncommitted_files(task, found.tasks.facts)
    )
    if has_files or not (context.checkout and task.branch and is_of_this_clone):
        return root
    with_branch = context.checkout.worktree_on(task.branch)
    if with_branch and not os.path.isdir(with_branch):
        raise HandoffError(
            f"The worktree {from_home(str(with_branch))}, which has `{found.entry.thread}`, is gone. "
            "Bring it back. Or run `git worktree prune`, and try again to check its branch out here."
        )
    return with_branch or root


def _is_from_another_machine(task: Task, context: Context) -> bool:
    """Whether its latest work was done there."""
    if task.checkpoint is None or task.last_active > task.saved_at:
        return task.was_last_elsewhere
    return task.checkpoint.workspace.machine != context.workspace.machine


def _is_still_on(branch: str, found: OpenTask, branches: Branches) -> bool:
    """Not if the branch was merged or renamed, nor if the user took the task's files to another."""
    task, edits = found.task, found.task.last_edits()
    if found.entry.state != "open":
        return False
    if _is_from_another_machine(task, found.context):
        return True
    if not branches.exists(branch) or has_uncommitted_files(task, found.tasks.facts):
        return False
    return not branches.is_changed_beyond(branch, list(edits), since=min(edits.values(), default=0))


def _waiting_code(task: Task, context: Context, *, is_from_elsewhere: bool) -> Parcel | None:
    """A parcel of the task's branch, if the task comes from there, or the parcel carries on our own work."""
    parcels, _ = fetched_parcels(context)
    parcel = choose_parcel(context, waiting_among(context, parcels), task.branch)
    if parcel is None or parcel.branch not in (task.branch, context.workspace.branch):
        return None
    if is_from_elsewhere or parcel.is_reply:
        return parcel
    context.warn(wording.offer(parcel.manifest, time.time()))
    return None


def _fetch_code(context: Context, checkout: Checkout) -> str | None:
    """Warns of a failure, and returns that warning."""
    try:
        fetch_code(checkout, seconds=max(context.config.git_timeout_seconds, _FETCH_SECONDS))
    except GitError as error:
        failure = f"Could not fetch your code, so it may lack what was pushed: {one_line(str(error), 200)}"
        context.warn(failure)
        return failure
    return None


def _fast_forward(checkout: Checkout, branch: str) -> None:
    try:
        fast_forward(checkout, branch)
    except GitError as error:
        raise HandoffError(
            f"Could not fast-forward `{one_line(branch, 100)}`: {one_line(str(error), 300)}. "
            "Mend that, and try again."
        ) from None
