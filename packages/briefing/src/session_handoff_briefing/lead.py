"""Which task leads: it is briefed in full, and the others get a line each."""

from collections.abc import Sequence
from itertools import pairwise

from session_handoff_schema import Checkpoint

from .activity import is_same_area
from .facts import Facts
from .task import Task
from .tasks import Tasks

_HOUR, _DAY = 3600, 86400
_STALE_SECONDS = 14 * _DAY


def choose(tasks: Sequence[Task], facts: Facts) -> Task | None:
    """None when no task is likely enough to be what a new session is for."""
    ours = (each for each in tasks if each.is_of(facts.project_id) and not each.is_closed)
    fresh = (each for each in ours if facts.now - each.last_active <= _STALE_SECONDS)
    latest_first = sorted(fresh, key=lambda each: each.last_active, reverse=True)
    by_people = [each for each in latest_first if not each.is_finished_script]
    return _likeliest(by_people, facts) or _likeliest(latest_first, facts)


def choose_after_clear(tasks: Tasks, client: str, window: Sequence[str] | None) -> Task | None:
    """A cleared window gets its own task, and rather none than another window's.

    `window` holds its earlier sessions, the latest first. It is None when the client hides the window.
    """
    window = _only_window(tasks.facts, client) if window is None else window
    if window is None:
        return None
    if own := tasks.of_window(window):
        return None if own.is_closed else own
    return choose(tasks.recent(), tasks.facts)


def choose_when_asked(tasks: Tasks) -> tuple[Task | None, Task | None]:
    """A resume gives a checkpoint whenever the project has one.

    Returns:
        The lead, and if that has no checkpoint, a separate task that has.
    """
    recent = tasks.recent()
    lead = choose(recent, tasks.facts)
    saved = _saved_task(lead, recent, tasks)
    if saved is None:
        return lead or next(iter(recent), None), None
    is_separate = lead is not None and lead.checkpoint is None and not lead.is_finished_script
    return (lead, saved) if is_separate else (saved, None)


def _likeliest(latest_first: list[Task], facts: Facts) -> Task | None:
    """Git is asked about a task only when it would otherwise lead."""

    def first_open(tasks: list[Task]) -> Task | None:
        return next((each for each in tasks if facts.repository.fate(each) == "open"), None)

    on_branch = [each for each in latest_first if _is_on_this_branch(each, facts)]
    from_this_folder = [each for each in on_branch if is_same_area(each.folder, facts.subfolder)]
    if lead := first_open(from_this_folder) or first_open(on_branch):
        return lead
    latest = first_open([each for each in latest_first if facts.now - each.last_active < _DAY])
    return None if latest is None or facts.repository.is_in_another_worktree(latest) else latest


def _is_on_this_branch(task: Task, facts: Facts) -> bool:
    """A task that was saved from outside Git, or whose branch nobody recorded, counts for every branch."""
    has_no_branch = not task.branch and not (task.checkpoint and task.checkpoint.workspace.commit)
    return has_no_branch or task.branch == facts.workspace.branch or not facts.is_in_git


def _only_window(facts: Facts, client: str) -> list[str] | None:
    """The client's sessions of the last hour, the latest first. None if two worked side by side."""
    by_people = (each for each in facts.activities if each.client == client and not each.is_scripted)
    recent = [each for each in by_people if each.last_active > facts.now - _HOUR]
    recent.sort(key=lambda each: each.last_active, reverse=True)
    overlap = any(later.started_at < earlier.last_active for later, earlier in pairwise(recent))
    return None if overlap else [each.session_id for each in recent]


def _saved_task(lead: Task | None, recent: Sequence[Task], tasks: Tasks) -> Task | None:
    """The task whose checkpoint a resume gives: the lead, the latest checkpoint's, or any that is open.

    If the latest checkpoint's task is closed and no other saved task is open, it is still given.
    """
    latest = tasks.facts.checkpoints.by_branch_and_time()
    if lead and lead.checkpoint and _outranks(lead, latest, tasks.facts):
        return lead
    if latest is None:
        return None
    of_latest = tasks.of_checkpoint(latest)
    # That checkpoint's thread may since have been closed, or have gone on on another branch.
    if not of_latest.is_closed and of_latest.branch == latest.workspace.branch:
        return of_latest
    saved = (each for each in (lead, *recent, *tasks.everything()) if each and each.checkpoint)
    return next((each for each in saved if each.is_of(tasks.facts.project_id)), of_latest)


def _outranks(lead: Task, latest: Checkpoint | None, facts: Facts) -> bool:
    """Whether there are sessions, folders or threads to go by. The choice of `latest` saw none of them."""
    has_unsaved_sessions = bool(lead.session_ids)
    is_from_this_folder = is_same_area(lead.folder, facts.subfolder)
    uses_threads = bool(latest and latest.thread)
    return has_unsaved_sessions or is_from_this_folder or uses_threads
