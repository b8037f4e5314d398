"""What a briefing may say of each session of a task. All text here is masked. Only a parcel stores it."""

import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from session_handoff_clients.session import (
    Command,
    Edit,
    Event,
    Message,
    Plan,
    Request,
    Session,
    Summary,
    Todos,
)
from session_handoff_schema.parcel import Excerpt, PlanText, Ran, Said, SummaryText, TodoItem

from .activity import Activity
from .commands import Run, commits_of, runs_of, worth_telling
from .requests import answered_by, is_filler
from .text import clip_middle, one_line, printable

_MAX_SESSIONS = 8
_MAX_REQUESTS = 200
_MAX_MESSAGES = 8
_LONG_BYTES = 12_000
_SHORT_BYTES = 300
_MASKED_BYTES = 100_000


class Quoting(NamedTuple):
    """How a transcript's text is made fit to show. Nobody chose to share it, so all of it is masked."""

    redact: Callable[[str], str]
    root: str
    """The worktree, whose path is left out."""
    from_home: Callable[[str], str]

    def text(self, text: str) -> str:
        """Printable text without credentials."""
        return self.redact(clip_middle(printable(text), _MASKED_BYTES))

    def line(self, text: str, max_bytes: int) -> str:
        """The same on one line. It is masked before it is cut, since half a token is not recognised."""
        return clip_middle(" ".join(self.text(text).split()), max_bytes)


def excerpts_of(
    activities: Sequence[Activity], read: Callable[[Activity], Session], quoting: Quoting
) -> list[Excerpt]:
    """The words of a task's sessions. Of many, those of the first and the latest.

    `read` gives a session with only its edits in the repository, under the names to show.
    """
    middle = [each for each in activities[1:-1] if not each.is_idle]
    told = [*activities[:1], *middle[-(_MAX_SESSIONS - 2) :], *activities[1:][-1:]]
    excerpts = _excerpts(_unsaved_parts(told, read), quoting)
    left_out = {"sessions_left_out": max(len(middle) - (_MAX_SESSIONS - 2), 0)}
    return [*(first.model_copy(update=left_out) for first in excerpts[:1]), *excerpts[1:]]


def _unsaved_parts(
    activities: Sequence[Activity], read: Callable[[Activity], Session]
) -> list[tuple[Activity, Session]]:
    """Each session without what is saved, and what a fork repeats."""
    parts = []
    seen: set[Event] = set()
    for activity in activities:
        session = read(activity)
        events = [event for event in session.events if event.at > activity.since and event not in seen]
        seen.update(events)
        if events:
            parts.append((activity, session._replace(events=tuple(events))))
    return parts


def _excerpts(parts: list[tuple[Activity, Session]], quoting: Quoting) -> list[Excerpt]:
    """A later session may overtake an earlier one's results."""
    runs = {id(part): runs_of(part.of(Command)) for _, part in parts}
    telling = worth_telling([run for each in runs.values() for run in each])
    last_edit = max((edit.at for _, part in parts for edit in part.of(Edit)), default=0)
    excerpts = []
    for activity, part in parts:
        own = [run for run in telling if any(run is each for each in runs[id(part)])]
        # What else it ran for earlier requests would only pass for an answer to the latest.
        own = [run for run in own if run.checks or run.command.at >= _last_asked(part) or run.has_failed]
        results = tuple(_placed(_result(run, part, last_edit, quoting), run, telling, quoting) for run in own)
        excerpts.append(_excerpt(activity, part, runs[id(part)], results, quoting))
    return excerpts


def _excerpt(
    activity: Activity, part: Session, runs: list[Run], results: tuple[Ran, ...], quoting: Quoting
) -> Excerpt:
    edits, plans, todos = part.of(Edit), part.of(Plan), part.of(Todos)
    files = list(dict.fromkeys(edit.path for edit in reversed(edits)))
    commits = [(run.command.at, commit) for run in runs for commit in commits_of(run)]
    before, after = _last_messages(part, quoting)
    return Excerpt(
        client=activity.client,
        transcript=one_line(activity.transcript, _SHORT_BYTES),
        last_active=datetime.fromtimestamp(activity.last_active, UTC),
        ending=activity.ending,
        branch=one_line(activity.branch, 60) if activity.branch and activity.is_branch_known else None,
        has_gap=part.has_gap,
        said=_said(part, quoting),
        said_count=len(part.of(Request)),
        plan=_plan(plans[-1], quoting) if plans else None,
        todos=_todos(todos[-1], quoting) if todos else (),
        requests_since_todos=_requests_since(part, todos[-1].at) if todos else 0,
        summaries=_last_summaries(part, quoting),
        files=tuple(quoting.line(name, _SHORT_BYTES) for name in files if name),
        ran_writing_scripts="" in files,
        commits=tuple(quoting.line(commit, 120) for _, commit in commits),
        edited_after_commits=bool(commits and edits) and edits[-1].at > commits[-1][0],
        asked_after_commits=bool(commits) and _last_asked(part) > commits[-1][0],
        asked_after_edits=bool(edits) and _last_asked(part) > edits[-1].at,
        results=results,
        messages_before=before,
        messages_after=after,
        session_id=activity.session_id,
    )


def _last_asked(part: Session) -> float:
    return max((request.at for request in part.of(Request) if not is_filler(request.text)), default=0)


def _said(part: Session, quoting: Quoting) -> tuple[Said, ...]:
    requests: list[tuple[Request, str]] = []
    last_message = ""
    for event in part.events:
        if isinstance(event, Request):
            proposal = (
                answered_by(event.text, quoting.text(last_message)) if len(event.text) < _SHORT_BYTES else ""
            )
            requests.append((event, "" if event.refused else event.question or proposal))
            last_message = ""
        elif isinstance(event, Message):
            last_message = event.text
    return tuple(
        Said(
            text=quoting.line(request.text, _LONG_BYTES),
            question=quoting.line(question, _LONG_BYTES),
            refused=quoting.line(request.refused, 120),
            is_filler=is_filler(request.text) and not question,
        )
        for request, question in requests[:1] + requests[1:][-_MAX_REQUESTS:]
    )


def _last_messages(part: Session, quoting: Quoting) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those before the latest request, and those after it."""
    talk = [event for event in part.events if isinstance(event, Request | Message)]
    answered_from = max((n for n, event in enumerate(talk) if isinstance(event, Request)), default=-1)
    messages = [(n, event.text) for n, event in enumerate(talk) if isinstance(event, Message)]
    last = [(n, quoting.line(text, _LONG_BYTES)) for n, text in messages[-_MAX_MESSAGES:]]
    return (
        tuple(text for n, text in last if n < answered_from),
        tuple(text for n, text in last if n > answered_from),
    )


def _plan(plan: Plan, quoting: Quoting) -> PlanText:
    return PlanText(at=plan.at, text=quoting.text(plan.text), is_approved=plan.is_approved)


def _todos(todos: Todos, quoting: Quoting) -> tuple[TodoItem, ...]:
    return tuple(
        TodoItem(text=quoting.line(todo.text, _SHORT_BYTES), status=one_line(todo.status, 20))
        for todo in todos.items
    )


def _last_summaries(part: Session, quoting: Quoting) -> tuple[SummaryText, ...]:
    # A recap says what comes next, which two more requests have surely changed.
    stale_before = max((request.at for request in part.of(Request)[:-1]), default=0)
    fresh = [each for each in part.of(Summary) if each.kind != "recap" or each.at >= stale_before]
    last_of_each_kind = {summary.kind: summary for summary in fresh}
    return tuple(
        SummaryText(at=each.at, text=quoting.line(each.text, 2000), kind=each.kind)
        for each in sorted(last_of_each_kind.values())
    )


def _result(run: Run, part: Session, last_edit: float, quoting: Quoting) -> Ran:
    root = f"{quoting.root}{os.sep}"
    is_stale = bool(run.checks) and last_edit > run.command.at
    return Ran(
        command=quoting.line(run.command.text.removeprefix(f"cd {run.command.cwd} && "), _SHORT_BYTES),
        verdict=run.verdict.words,
        has_failed=run.has_failed,
        is_stale=is_stale,
        requests_since=_requests_since(part, run.command.at),
        output=tuple(one_line(line.replace(root, "")) for line in run.quote(quoting.text)),
    )


def _placed(result: Ran, run: Run, told: list[Run], quoting: Quoting) -> Ran:
    """A command's folder is named only to tell two runs of it apart. A transcript may lag a `cd`."""
    folder = run.command.cwd
    has_twin = any(each.command.text == run.command.text and each.command.cwd != folder for each in told)
    if not has_twin or any(step.program == "cd" for step in run.steps):
        return result
    shown = (
        "the root"
        if folder == quoting.root
        else quoting.from_home(folder.removeprefix(f"{quoting.root}{os.sep}"))
    )
    return result.model_copy(update={"command": f"{result.command} (in {quoting.line(shown, 120)})"})


def _requests_since(part: Session, at: float) -> int:
    return sum(request.at > at and not is_filler(request.text) for request in part.of(Request))
