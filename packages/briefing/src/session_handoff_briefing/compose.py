"""Picks what a briefing tells: the lead in full, and a line for each of a few other tasks."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from session_handoff_schema import Checkpoint, ThreadEntry
from session_handoff_schema.parcel import Excerpt, Manifest

from .facts import Drift, Facts
from .lead import latest_saved
from .requests import is_filler
from .task import Task
from .tasks import Tasks, is_committed, latest_of_each, state_of, tasks_of, unsaved_elsewhere
from .text import age, count, names, one_line
from .unsaved import question_line

_MAX_LISTED = 5
_MAX_EARLIER = 3
_MERGED_IS_LISTED_SECONDS = 86400
_MAX_FILES = 3
_OBJECTIVE_BYTES = 150
_STATES = {"merged": "since merged", "deleted": "since merged or deleted"}
_CUT_OFFS = {"limit": "cut off by a usage limit", "error": "cut off by an error", "open": "in mid-turn"}
_UNREAD = "Some transcripts were left unread, so older work may be missing."


class Briefing(NamedTuple):
    """What the next session is told. `render` puts it into sections within a budget."""

    project_id: str
    now: datetime
    checkpoint: Checkpoint | None = None
    current_branch: str | None = None
    worktree: str | None = None
    """The path of the worktree that has the lead, unless that is the caller's."""
    drift: Drift = Drift()
    unsaved: Sequence[Excerpt] = ()
    """The lead's unsaved sessions, oldest first."""
    is_next_step_older: bool = False
    """One of those sessions worked after the checkpoint was saved."""
    checkpoint_is: Literal["the lead's", "just before", "further back", "separate"] = "the lead's"
    """Whose the checkpoint is. A lead that has none may come after a task that has."""
    earlier: Sequence[Excerpt] = ()
    """The unsaved sessions of the tasks that the lead comes after, oldest first."""
    handles: Sequence[str] = ()
    """Those of the tasks without a checkpoint that are told in full. The lead's is first."""
    others: Sequence[ThreadEntry] = ()
    about_others: Sequence[str] = ()
    """A line for each of those, and then lines on what else there is."""
    has_question: bool = False
    has_unsaved_work: bool = False
    offers: Sequence[tuple[Manifest, bool]] = ()
    nearby_project: str | None = None
    may_be_stale: bool = False
    """The pull failed."""


def compose(lead: Task | None, tasks: Tasks, *, needs_checkpoint: bool = False) -> Briefing:
    """With `needs_checkpoint`, a lead that has none, and comes after none, is followed by another task's."""
    facts = tasks.facts
    now = datetime.fromtimestamp(facts.now, UTC)
    around_lead = tasks_of(facts.of_worktree(lead.worktree)) if lead and lead.worktree else tasks
    earlier = told_before(lead, around_lead) if lead else []
    saved = next((each for each in (lead, *earlier) if each and each.checkpoint), None)
    whose: Literal["the lead's", "just before", "further back", "separate"] = "the lead's"
    if saved and saved is not lead:
        whose = "just before" if lead and saved == next(around_lead.before(lead)) else "further back"
    elif saved is None and needs_checkpoint and (saved := latest_saved(tasks)):
        whose = "separate"
    checkpoint = saved.checkpoint if saved else None
    project_id = checkpoint.project_id if checkpoint else facts.project_id

    told = [each for each in (lead, *earlier) if each]
    listed, unlisted = _others(told, saved, tasks)
    others = [(task, excerpts_for_a_line(task, facts)) for task in listed]
    entries = [entry_of(task, excerpts, facts) for task, excerpts in others]
    lines = [_line(*other, entry, project_id, now) for other, entry in zip(others, entries, strict=True)]
    if others and unlisted > 0:
        lines.append(f"`session-handoff threads` lists {count(unlisted, 'older one')} too.")
    unsaved = facts.excerpts(lead.sessions) if lead else []
    earlier_words = [each for task in reversed(earlier) for each in facts.excerpts(task.sessions)]
    question = tasks.question()
    questions = facts.excerpts([question]) if question else []
    lines += (
        [question_line(each, now, is_scripted=question.is_scripted) for each in questions] if question else []
    )
    lines += (
        [_UNREAD]
        if any(each.has_unread_sessions for each in (facts, *facts.other_worktrees().values()))
        else []
    )

    return Briefing(
        project_id,
        now,
        checkpoint,
        current_branch=facts.workspace.branch,
        worktree=facts.repository.worktree_of(lead) if lead else None,
        drift=facts.repository.drift(saved, checkpoint)
        if saved and checkpoint and whose != "further back"
        else Drift(),
        unsaved=unsaved,
        is_next_step_older=saved is not None and saved.last_active > saved.saved_at,
        checkpoint_is=whose,
        earlier=earlier_words,
        handles=[each.name for each in told if each.checkpoint is None],
        others=entries,
        about_others=lines,
        has_question=bool(questions),
        has_unsaved_work=bool(unsaved or questions)
        or any(each.sessions and not each.worktree for each in listed),
        offers=facts.offers(),
        nearby_project=facts.nearby_project(),
        may_be_stale=facts.may_be_stale,
    )


def told_before(lead: Task, tasks: Tasks) -> list[Task]:
    """Those of the tasks before the lead that may help to understand it, the latest first.

    They are the open checkpoint that they all go back to, the tasks that were cut off, and those that were
    followed by a request of only a word or two. To be wrong here costs a few tokens, and hides nothing.
    """
    facts, unsaved, saved = tasks.facts, [], []
    for later, task in pairwise((lead, *tasks.before(lead))):
        is_just_before = later is lead
        is_cut_off = bool(task.sessions) and task.sessions[-1].is_cut_off
        is_needed = is_cut_off or later.sessions[0].opens_briefly
        if task.checkpoint and state_of(task, facts) == "open":
            saved.append(task if is_just_before or is_needed else task._replace(sessions=()))
        elif not task.checkpoint and is_needed and (is_just_before or not is_committed(task, facts)):
            unsaved.append(task)
    if len(unsaved) > _MAX_EARLIER:
        unsaved = [*unsaved[: _MAX_EARLIER - 1], unsaved[-1]]
    return unsaved + saved


def is_long_merged(entry: ThreadEntry, now: datetime) -> bool:
    """After a day, merged work leaves the lists that people read."""
    return entry.state in _STATES and (now - entry.last_active).total_seconds() > _MERGED_IS_LISTED_SECONDS


def most_worth_listing(tasks: Sequence[Task]) -> list[Task]:
    """The latest first, but edits that were cut off come before the rest, and scripts after."""
    return sorted(tasks, key=lambda task: (not task.is_left_half_done, task.yields_to_people))


def _others(told: list[Task], saved: Task | None, tasks: Tasks) -> tuple[list[Task], int]:
    """The few tasks that get a line, and how many are left for want of room.

    One whose checkpoint is told without its unsaved sessions gets a line too.
    """
    facts, recent = tasks.facts, tasks.recent()
    in_full = {(each.id, each.worktree) for each in told if each.sessions}
    only_saved = {each.id for each in (*told, saved) if each}
    untold = (
        each
        for each in (*recent, *unsaved_elsewhere(tasks))
        if ((each.id, each.worktree) not in in_full if each.sessions else each.id not in only_saved)
    )
    rest = most_worth_listing(latest_of_each(untold, task_of=lambda task: task))
    listed: list[Task] = []
    while rest and len(listed) < _MAX_LISTED:
        task = rest.pop(0)
        if facts.now - task.last_active <= _MERGED_IS_LISTED_SECONDS or state_of(task, facts) == "open":
            listed.append(task)
    unlisted = tasks.count_open() - len(recent) + sum(each.id not in only_saved for each in rest)
    return sorted(listed, key=lambda task: task.last_active, reverse=True), unlisted


def excerpts_for_a_line(task: Task, facts: Facts) -> list[Excerpt]:
    """A line quotes a task's first request, or beside a checkpoint that of its last session."""
    sessions = task.sessions
    has_fork = len({each.started_at for each in sessions}) < len(sessions)
    if has_fork or not sessions or any(each.is_elsewhere for each in sessions):
        return facts.excerpts(sessions)
    quoted = (
        each for each in (sessions[-1:] if task.checkpoint else sessions) if each.worded_at > each.since
    )
    return [facts.gist(sessions, next(quoted, None))]


def entry_of(task: Task, excerpts: Sequence[Excerpt], facts: Facts) -> ThreadEntry:
    """The task in a list. Without a checkpoint, its objective is the first thing that the user asked."""
    checkpoint = task.checkpoint
    clients = [checkpoint.source_client if checkpoint else "unknown", *(each.client for each in excerpts)]
    branch = excerpts[-1].branch if excerpts else task.branch
    return ThreadEntry(
        thread=one_line(task.name, 100),
        state="closed" if task.is_closed else state_of(task, facts),
        last_active=datetime.fromtimestamp(task.last_active, UTC),
        source_client=one_line(clients[-1], 30),
        branch=one_line(branch, 60) if branch else None,
        objective=one_line(checkpoint.objective if checkpoint else first_request(excerpts), _OBJECTIVE_BYTES),
        worktree=facts.repository.worktree_of(task),
    )


def next_step_of(task: Task) -> str | None:
    """For a list."""
    return one_line(task.checkpoint.next_step, _OBJECTIVE_BYTES) if task.checkpoint else None


def first_request(excerpts: Sequence[Excerpt]) -> str:
    """The first thing that the user said, other than a filler."""
    worded = [each.text for excerpt in excerpts for each in excerpt.said if not is_filler(each.text)]
    files = list(dict.fromkeys(name for excerpt in excerpts for name in excerpt.files))
    if worded:
        return worded[0]
    return f"Work on {names(files)}" if files else "(no request was recorded)"


def _line(task: Task, excerpts: Sequence[Excerpt], entry: ThreadEntry, project_id: str, now: datetime) -> str:
    checkpoint, last = task.checkpoint, excerpts[-1] if excerpts else None
    is_of_another_project = checkpoint and checkpoint.project_id != project_id
    details = [
        f"{age(now - entry.last_active)} in {entry.source_client}",
        f"on the machine {last.host}" if last and last.host else "",
        f"on `{entry.branch}`" if entry.branch else "",
        f"in the worktree {one_line(entry.worktree)}" if entry.worktree else "",
        _STATES.get(entry.state, ""),
        f"project `{one_line(checkpoint.project_id, 64)}`" if checkpoint and is_of_another_project else "",
        "unsaved" if last else "",
        _CUT_OFFS.get(last.ending, "") if last else "",
    ]
    files = list(dict.fromkeys(name for each in excerpts for name in each.files))
    more = f" and {len(files) - _MAX_FILES} more" if len(files) > _MAX_FILES else ""
    edited = f" Edited: {', '.join(files[:_MAX_FILES])}{more}" if files else ""
    # A later session may have left the checkpoint's objective behind.
    has_request = checkpoint and last and not all(is_filler(each.text) for each in last.said)
    latest_request = one_line(first_request([last]), _OBJECTIVE_BYTES) if last and has_request else ""
    then = f" Then asked: {latest_request}" if latest_request else ""
    # Both `thread` and `checkpoint_id` take the id of a checkpoint that has no thread.
    name = checkpoint.id if checkpoint and not checkpoint.thread else entry.thread
    return f"`{name}` ({', '.join(filter(None, details))}): {entry.objective}{then}{edited}"
