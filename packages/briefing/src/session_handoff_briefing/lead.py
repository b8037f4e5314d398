"""Which task leads: it is briefed in full, and the others get a line each."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from .activity import is_same_area
from .facts import Facts
from .task import Task
from .tasks import Tasks, has_uncommitted_files, state_of

_DAY = 86400
WINDOW_SECONDS = 3600
STALE_SECONDS = 14 * _DAY


def choose(tasks: Tasks, *, window: Sequence[str] | None = (), is_asked: bool = False) -> Task | None:
    """The lead. For a briefing that nobody asked for, no task is better than the wrong one.

    Args:
        window: After a clear, the window's earlier sessions, the latest first. None if it may be any window.
        is_asked: Somebody asked for a briefing, and so gets a task whenever there is one.
    """
    facts = tasks.facts
    if window is None:
        return None
    if own := task_of_window(tasks, window):
        return None if own.is_closed or state_of(own, facts) != "open" else own
    # A folder outside Git is often the parent of projects, and its sessions save to those.
    ours = [
        each
        for each in tasks.recent()
        if each.is_of(facts.project_id) or (each.sessions and not facts.is_in_git)
    ]
    fresh = [each for each in ours if facts.now - each.last_active <= STALE_SECONDS]
    by_people = [each for each in fresh if not each.yields_to_people]
    if not is_asked:
        return _likeliest(by_people, facts) or _likeliest(fresh, facts)
    lead = _likeliest(by_people, facts)
    lead = _just_merged(ours, lead, facts) or lead
    if lead:
        return lead
    saved = latest_saved(tasks)
    return saved if saved and not saved.is_closed else next(iter(ours), saved)


def task_of_window(tasks: Tasks, window: Sequence[str]) -> Task | None:
    return next(filter(None, map(tasks.of_session, window)), None)


def is_first_choice(task: Task, facts: Facts) -> bool:
    """Whether no older task could lead in its place."""
    is_in_area = not facts.subfolder or is_same_area(task.folder, facts.subfolder)
    return is_in_area and is_on_this_branch(task, facts) and not task.yields_to_people


def latest_saved(tasks: Tasks) -> Task | None:
    """For a resume that must give a checkpoint: this branch's, or any open one, or else a closed one."""
    facts = tasks.facts

    def saved(among: Iterable[Task]) -> list[Task]:
        return [each for each in among if each.checkpoint and each.is_of(facts.project_id)]

    found = saved(tasks.recent()) or saved(tasks.everything()) or saved(tasks.everything(closed_too=True))
    on_branch = [each for each in found if is_on_this_branch(each, facts)]
    return next(iter(on_branch or found), None)


def only_window(facts: Facts, client: str) -> list[str] | None:
    """For a client that hides its windows: its sessions of the last hour, the latest first.

    None if two of them worked side by side.
    """
    by_people = (each for each in facts.activities if each.client == client and not each.is_scripted)
    recent = [
        each for each in by_people if each.last_active > facts.now - WINDOW_SECONDS and not each.is_elsewhere
    ]
    recent.sort(key=lambda each: each.last_active, reverse=True)
    # A fork begins when its parent did, and takes its place in the window.
    overlap = any(
        earlier.started_at != later.started_at < earlier.last_active for later, earlier in pairwise(recent)
    )
    return None if overlap else [each.session_id for each in recent]


def is_on_this_branch(task: Task, facts: Facts) -> bool:
    """A task that was saved from outside Git, or whose branch nobody recorded, counts for every branch."""
    has_no_branch = not task.branch and not (task.checkpoint and task.checkpoint.workspace.commit)
    return has_no_branch or task.branch == facts.workspace.branch or not facts.is_in_git


def _likeliest(latest_first: list[Task], facts: Facts) -> Task | None:
    """Git is asked about a task only when it would otherwise lead."""

    def first_open(tasks: list[Task]) -> Task | None:
        return next((each for each in tasks if state_of(each, facts) == "open"), None)

    on_branch = [each for each in latest_first if is_on_this_branch(each, facts)]
    on_branch = [each for each in on_branch if each.sessions or not facts.repository.worktree_of(each)]
    from_this_folder = [each for each in on_branch if is_same_area(each.folder, facts.subfolder)]
    if lead := first_open(from_this_folder) or first_open(on_branch):
        return lead
    latest = first_open([each for each in latest_first if facts.now - each.last_active < _DAY])
    if latest is None or facts.repository.is_in_another_worktree(latest):
        return None
    # A new branch is usually for a new job, unless the work in progress was taken along to it.
    is_branch_newer = facts.repository.is_branch_newer_than(latest)
    return None if is_branch_newer and not has_uncommitted_files(latest, facts) else latest


def _just_merged(latest_first: list[Task], lead: Task | None, facts: Facts) -> Task | None:
    """Who merges a branch and then asks where things stand means that branch's task, not an older one."""
    saved = (each for each in latest_first if each.checkpoint)
    here = facts.workspace.worktree
    latest = next(
        (each for each in saved if each.checkpoint and each.checkpoint.workspace.worktree == here), None
    )
    if latest is None or (lead and lead.last_active >= latest.last_active):
        return None
    return None if state_of(latest, facts) == "open" else latest
