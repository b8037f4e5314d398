"""Which of the sessions that a start had no time for it must read all the same.

They are those that could lead, or that `relation.py` could join to the lead or to the tasks told before it.
"""

from collections.abc import Iterable, Sequence

from session_handoff_clients.disk import may_be_after

from .activity import Activity
from .compose import told_before
from .facts import Backlog, Facts
from .lead import STALE_SECONDS, WINDOW_SECONDS, choose, is_first_choice, task_of_window
from .task import Task
from .tasks import Tasks, tasks_of


def with_last_hour(facts: Facts) -> Facts:
    """For a client that hides its windows, since any of these sessions may be the window's."""
    backlog = facts.backlog
    return backlog.read(_written_after(facts.now - WINDOW_SECONDS, backlog)) if backlog else facts


def tasks_with_sure_lead(facts: Facts, window: Sequence[str] | None) -> Tasks:
    """The tasks, once no unread session could change the lead. `window` is as for `choose`."""
    tasks = tasks_of(facts.backlog.read(window) if facts.backlog and window else facts)
    while window is not None and (backlog := tasks.facts.backlog):
        if not (needed := _still_needed(tasks, window, backlog)):
            break
        tasks = tasks_of(backlog.read(needed))
    return tasks


def _still_needed(tasks: Tasks, window: Sequence[str], backlog: Backlog) -> list[str]:
    facts = tasks.facts
    # When it is not known how far back to look, each round doubles what has been read.
    some_more = _written_after(facts.now - STALE_SECONDS, backlog)[: len(tasks.sessions) + 1]
    own = task_of_window(tasks, window)
    lead = own or choose(tasks)
    if lead is None or (some_more and not own and not is_first_choice(lead, facts)):
        return some_more
    told = [lead, *told_before(lead, tasks)]
    # A later session could take the lead's task to another branch, or take the lead itself.
    deciding = [each for each in tasks.sessions if each.last_active >= (lead.saved_at or lead.last_active)]
    deciding += [each for task in told for each in task.sessions]
    beginning = min([*(each.started_at for each in deciding), *(_needed_from(task, tasks) for task in told)])
    return (
        _written_after(beginning, backlog)
        or (some_more if _lacks_its_origin(lead, tasks) else [])
        or _briefed_on(deciding, tasks, backlog)
        or _may_have_left_files(deciding, facts, backlog)
    )


def _written_after(moment: float, backlog: Backlog) -> list[str]:
    return [each.session_id for each in backlog.sessions if may_be_after(each.last_active, moment)]


def _needed_from(task: Task, tasks: Tasks) -> float:
    """A session that had ended by then is saved, or is not the one that the task comes after."""
    if task.checkpoint:
        # A save from another worktree or machine may have known nothing of this one's sessions.
        is_from_here = task.checkpoint.workspace.worktree == tasks.facts.workspace.worktree
        return task.saved_at if is_from_here else 0
    # The latest work stands in for a briefing, which is not known while a later session is unread.
    before = next(tasks.before(task), None) if task.sessions[0].briefed_on is None else None
    return (before or task).last_active


def _lacks_its_origin(lead: Task, tasks: Tasks) -> bool:
    """It began on another session's plan, or with a word or two that follow on from nothing."""
    if lead.checkpoint:
        return False
    first = lead.sessions[0]
    follows_nothing = first.briefed_on is None and next(tasks.before(lead), None) is None
    return first.opens_with_plan or (first.opens_briefly and follows_nothing)


def _briefed_on(sessions: Iterable[Activity], tasks: Tasks, backlog: Backlog) -> list[str]:
    """The sessions that led their briefings, those that led theirs, and so on."""
    lead_of = {each.session_id: each.briefed_on or "" for each in (*tasks.sessions, *backlog.sessions)}
    chain = set()
    for session in sessions:
        identifier = session.session_id
        while identifier in lead_of and identifier not in chain:
            chain.add(identifier)
            identifier = lead_of[identifier]
    return [each.session_id for each in backlog.sessions if each.session_id in chain]


def _may_have_left_files(sessions: Iterable[Activity], facts: Facts, backlog: Backlog) -> list[str]:
    """The sessions that name a file which these edited, unless it was committed in between."""
    edits = [edit for each in sessions for edit in each.unsaved_edits if edit.path]

    def may_have_left_one(older: Activity) -> bool:
        left = (each.path for each in edits if not facts.was_committed(each.path, older.last_active, each.at))
        return backlog.may_have_edited(older.session_id, frozenset(left))

    return [each.session_id for each in backlog.sessions if may_have_left_one(each)]
