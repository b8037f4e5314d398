"""Picks what a briefing tells: the lead in full, and a line for each of a few other tasks."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from session_handoff_schema import Checkpoint, ThreadEntry
from session_handoff_schema.parcel import Excerpt, Manifest

from .facts import Drift, Facts
from .task import Task
from .tasks import Tasks
from .text import age, count, one_line
from .unsaved import question_line

_MAX_LISTED = 5
_MAX_FILES = 3
_OBJECTIVE_BYTES = 150
_STATES = {"merged": "since merged", "deleted": "since merged or deleted"}
_CUT_OFFS = {"limit": "cut off by a usage limit", "error": "cut off by an error", "open": "in mid-turn"}
_UNREAD = "There were too many transcripts to read them all, so older work may be missing."


class Briefing(NamedTuple):
    """What the next session is told. `render` puts it into sections within a budget."""

    project_id: str
    now: datetime
    checkpoint: Checkpoint | None = None
    current_branch: str | None = None
    drift: Drift = Drift()
    unsaved: Sequence[Excerpt] = ()
    """The lead's unsaved sessions, oldest first."""
    is_unsaved_separate: bool = False
    """Those sessions do not carry on from the checkpoint, which is another task's."""
    others: Sequence[ThreadEntry] = ()
    about_others: Sequence[str] = ()
    """A line for each of those, and then lines on what else there is."""
    has_question: bool = False
    has_unsaved_work: bool = False
    offers: Sequence[tuple[Manifest, bool]] = ()
    nearby_project: str | None = None
    may_be_stale: bool = False
    """The pull failed."""


def compose(lead: Task | None, tasks: Tasks, *, separate: Task | None = None) -> Briefing:
    """`separate` is a task whose checkpoint is given after a lead that has none."""
    facts, saved = tasks.facts, separate or lead
    now = datetime.fromtimestamp(facts.now, UTC)
    checkpoint = saved.checkpoint if saved else None
    project_id = checkpoint.project_id if checkpoint else facts.project_id
    drift = facts.repository.drift(saved) if saved else Drift()

    rest = [rest for task in tasks.recent() if (rest := _apart_from(task, lead, separate))]
    others = [(task, tasks.excerpts(task)) for task in most_worth_listing(rest)]
    entries = [entry_of(task, excerpts, facts) for task, excerpts in others]
    lines = [_line(*other, entry, project_id, now) for other, entry in zip(others, entries, strict=True)]
    told = sum(task is not None and not task.is_closed for task in (lead, separate))
    if others and (unlisted := tasks.count_open() - told - len(others)) > 0:
        lines.append(f"`session-handoff threads` lists {count(unlisted, 'older one')} too.")
    unsaved = tasks.excerpts(lead) if lead else []
    questions = facts.excerpts([tasks.question]) if tasks.question else []
    lines += [question_line(each, now) for each in questions]
    lines += [_UNREAD] if facts.has_unread_sessions else []

    return Briefing(
        project_id,
        now,
        checkpoint,
        current_branch=facts.workspace.branch,
        drift=drift,
        unsaved=unsaved,
        is_unsaved_separate=separate is not None,
        others=entries,
        about_others=lines,
        has_question=bool(questions),
        has_unsaved_work=bool(unsaved or questions) or any(excerpts for _, excerpts in others),
        offers=facts.offers(),
        nearby_project=facts.nearby_project(),
        may_be_stale=facts.may_be_stale,
    )


def most_worth_listing(tasks: Sequence[Task], at_most: int = _MAX_LISTED) -> list[Task]:
    """The latest few, but edits that were cut off keep their place, and finished scripts give up theirs."""
    by_claim = sorted(tasks, key=lambda task: (not task.is_left_half_done, task.is_finished_script))
    return sorted(by_claim[:at_most], key=lambda task: task.last_active, reverse=True)


def entry_of(task: Task, excerpts: Sequence[Excerpt], facts: Facts) -> ThreadEntry:
    """The task in a list. Without a checkpoint, its objective is the first thing that the user asked."""
    checkpoint = task.checkpoint
    clients = [checkpoint.source_client if checkpoint else "unknown", *(each.client for each in excerpts)]
    branch = excerpts[-1].branch if excerpts else task.branch
    return ThreadEntry(
        thread=one_line(task.name, 100),
        state="closed" if task.is_closed else facts.repository.fate(task),
        last_active=datetime.fromtimestamp(task.last_active, UTC),
        source_client=one_line(clients[-1], 30),
        branch=one_line(branch, 60) if branch else None,
        objective=one_line(checkpoint.objective if checkpoint else first_request(excerpts), _OBJECTIVE_BYTES),
    )


def next_step_of(task: Task) -> str | None:
    """For a list."""
    return one_line(task.checkpoint.next_step, _OBJECTIVE_BYTES) if task.checkpoint else None


def first_request(excerpts: Sequence[Excerpt]) -> str:
    """The first thing that the user said, other than a filler."""
    said = [each for excerpt in excerpts for each in excerpt.said]
    worded = [each for each in said if not each.is_filler]
    return (worded or said)[0].text if said else "(no request was recorded)"


def _apart_from(task: Task, lead: Task | None, separate: Task | None) -> Task | None:
    """What is left of the task once the lead and the separate checkpoint are told."""
    told = [each.checkpoint.id for each in (lead, separate) if each and each.checkpoint]
    told_sessions = lead.session_ids if lead else []
    rest = task._replace(
        here=tuple(each for each in task.here if each.session_id not in told_sessions),
        elsewhere=tuple(each for each in task.elsewhere if each.session_id not in told_sessions),
    )
    if task.checkpoint and task.checkpoint.id not in told:
        return rest
    return rest.without_checkpoint() if rest.session_ids else None


def _line(task: Task, excerpts: Sequence[Excerpt], entry: ThreadEntry, project_id: str, now: datetime) -> str:
    checkpoint, last = task.checkpoint, excerpts[-1] if excerpts else None
    is_of_another_project = checkpoint and checkpoint.project_id != project_id
    details = [
        f"{age(now - entry.last_active)} in {entry.source_client}",
        f"on the machine {last.host}" if last and last.host else "",
        f"on `{entry.branch}`" if entry.branch else "",
        _STATES.get(entry.state, ""),
        f"project `{one_line(checkpoint.project_id, 64)}`" if checkpoint and is_of_another_project else "",
        "unsaved" if last else "",
        _CUT_OFFS.get(last.ending, "") if last else "",
    ]
    files = list(dict.fromkeys(name for each in excerpts for name in each.files))
    more = f" and {len(files) - _MAX_FILES} more" if len(files) > _MAX_FILES else ""
    edited = f" Edited: {', '.join(files[:_MAX_FILES])}{more}" if files else ""
    # A later session may have left the checkpoint's objective behind.
    latest_request = one_line(first_request([last]), _OBJECTIVE_BYTES) if checkpoint and last else ""
    then = f" Then asked: {latest_request}" if latest_request else ""
    # Both `thread` and `checkpoint_id` take the id of a checkpoint that has no thread.
    name = checkpoint.id if checkpoint and not checkpoint.thread else entry.thread
    return f"`{name}` ({', '.join(filter(None, details))}): {entry.objective}{then}{edited}"
