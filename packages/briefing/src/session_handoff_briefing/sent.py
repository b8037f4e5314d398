"""Tasks on their way to another machine, and back into sessions that `relate` can place.

A parcel lists sessions in order. One marked `is_guess` begins a task that comes after those before it.
"""

from collections.abc import Iterator
from typing import Final

from session_handoff_clients.session import Edit
from session_handoff_schema.parcel import Excerpt, Ran, SentTask, SummaryText

from .activity import Activity
from .compose import most_worth_listing, told_before
from .facts import Facts
from .requests import is_a_word_or_two
from .task import Task
from .tasks import Tasks

_MAX_TASKS = 3
_MAX_SESSIONS = 8
_MAX_OF_AN_EARLIER_TASK = 2
_MAX_REQUESTS, _MAX_LISTED = 50, 200  # More could make a parcel too large to open.
_SUMMARIES: Final = ("compaction summary", "recap")


def tasks_to_send(tasks: Tasks, host: str) -> Iterator[SentTask]:
    """The unsaved tasks of this branch that a session here took part in, each with what came before it."""
    facts = tasks.facts
    on_branch = [task for task in tasks.recent() if task.branch in (None, facts.workspace.branch)]
    ours = [task for task in on_branch if not all(each.is_elsewhere for each in task.sessions)]
    for task in sorted(
        most_worth_listing(ours)[:_MAX_TASKS], key=lambda each: each.last_active, reverse=True
    ):
        first, *later = [*reversed(told_before(task, tasks)), task]
        sessions: list[Excerpt] = []
        for each in (first, *later):
            words = _words(each, facts, host, _MAX_SESSIONS if each is task else _MAX_OF_AN_EARLIER_TASK)
            for number, excerpt in enumerate(words):
                sessions.append(excerpt.model_copy(update={"is_guess": number == 0 and each is not first}))
        yield SentTask(
            checkpoint_id=first.checkpoint.id if first.checkpoint else None, sessions=tuple(sessions)
        )


def activities_in(sent: SentTask, *, awaits_code: bool) -> Iterator[tuple[Activity, Excerpt]]:
    """The parcel's word for what a session belongs to stands in for the record of its briefing."""
    task_id = sent.checkpoint_id or ""
    for excerpt in sent.sessions:
        activity = Activity(
            started_at=excerpt.ended,
            last_active=excerpt.ended,
            ending=excerpt.ending,
            branch=excerpt.branch,
            opens_briefly=any(is_a_word_or_two(each.text) for each in excerpt.said[:1]),
            opens_with_filler=not excerpt.is_guess,
            worded_at=excerpt.ended,
            edits=tuple(Edit(excerpt.ended, name, cwd="") for name in excerpt.files),
            session_id=excerpt.session_id,
            client=excerpt.client,
            briefed_on=task_id,
            is_elsewhere=True,
            awaits_code=awaits_code,
        )
        yield activity, excerpt
        if excerpt.is_guess or not task_id:
            task_id = excerpt.session_id


def _words(task: Task, facts: Facts, host: str, at_most: int) -> list[Excerpt]:
    """Those from other machines are passed on too, or a task's first words would be lost on the way."""
    origin = {"machine": facts.workspace.machine or "", "host": host, "transcript": ""}
    every = [
        each if each.machine else _for_any_release(each).model_copy(update=origin)
        for each in facts.excerpts(task.sessions)
    ]
    return [*every[:1], *every[1:][-(at_most - 1) :]]


def _for_any_release(excerpt: Excerpt) -> Excerpt:
    """Release 0.2 knows no steps, so they go into its lists too."""
    steps = list(enumerate(excerpt.steps))
    asked, changed = (
        max((n for n, each in steps if each.kind in kinds), default=-1)
        for kinds in (["user"], ["changed", "removed"])
    )
    latest_runs = sorted({each.text: (n, each) for n, each in steps if each.kind == "ran"}.values())
    lists = {
        "said": excerpt.said[:1] + excerpt.said[1:][-_MAX_REQUESTS:],
        "files": excerpt.files[:_MAX_LISTED],
        "todos": excerpt.todos[-_MAX_LISTED:],
        "summaries": tuple(
            SummaryText(at=0, text=each.text, kind=kind)
            for _, each in steps
            for kind in _SUMMARIES
            if each.kind == kind
        ),
        "results": tuple(
            Ran(
                command=each.text,
                verdict=each.verdict,
                has_failed=each.verdict.startswith("failed"),
                is_stale=each.is_check and n < changed,
                output=each.output,
            )
            for n, each in latest_runs
        ),
        "messages_before": tuple(each.text for n, each in steps if each.kind == "agent" and n < asked),
        "messages_after": tuple(each.text for n, each in steps if each.kind == "agent" and n > asked),
    }
    return excerpt.model_copy(update=lists)
