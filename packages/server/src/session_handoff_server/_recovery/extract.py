"""What a briefing may say of each session in a chain. All text here is masked. Only a parcel stores it."""

import os
from collections.abc import Sequence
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

from ..text import from_home, one_line
from .facts import Link
from .masking import masked, masked_line
from .results import Run, commits_of, runs_of, worth_telling
from .scan import Scan
from .scope import File, Scope
from .wording import answered_by, is_filler

_MAX_SESSIONS = 8
_MAX_REQUESTS = 200
_MAX_MESSAGES = 8
_LONG_BYTES = 12_000
_SHORT_BYTES = 300


class Reading(NamedTuple):
    """A link of a chain, with its session read."""

    client: str
    transcript: str
    link: Link
    session: Session


def read_excerpts(links: Sequence[Link], scan: Scan, scope: Scope, *, quote_output: bool) -> list[Excerpt]:
    """The words of a chain's sessions. Of a long chain, those of the first and the latest."""
    middle = [link for link in links[1:-1] if not link.is_idle]
    told = [*links[:1], *middle[-(_MAX_SESSIONS - 2) :], *links[1:][-1:]]
    sessions = [scan.sessions[link.visit.session_id] for link in told]
    readings = [
        Reading(found.client, found.source.shown_as or found.source.path, link, scan.read(found))
        for link, found in zip(told, sessions, strict=True)
    ]
    excerpts = excerpts_of(readings, scope, quote_output=quote_output)
    left_out = max(len(middle) - (_MAX_SESSIONS - 2), 0)
    return [
        *(first.model_copy(update={"sessions_left_out": left_out}) for first in excerpts[:1]),
        *excerpts[1:],
    ]


def excerpts_of(readings: Sequence[Reading], scope: Scope, *, quote_output: bool) -> list[Excerpt]:
    """The sessions of one chain. A later one may overtake an earlier one's results."""
    parts = _unsaved_parts(readings, scope)
    runs = {id(part): runs_of(part.of(Command)) for _, part in parts}
    telling = worth_telling([run for each in runs.values() for run in each])
    last_edit = max((edit.at for _, part in parts for edit in part.of(Edit)), default=0)
    excerpts = []
    for reading, part in parts:
        own = [run for run in telling if any(run is each for each in runs[id(part)])]
        # What else it ran for earlier requests would only pass for an answer to the latest.
        own = [run for run in own if run.checks or run.command.at >= _last_asked(part) or run.has_failed]
        results = tuple(
            _placed(_result(run, part, scope, last_edit, quote_output), run, telling, scope) for run in own
        )
        excerpts.append(_excerpt(reading, part, scope, runs[id(part)], results))
    return excerpts


def _unsaved_parts(readings: Sequence[Reading], scope: Scope) -> list[tuple[Reading, Session]]:
    """Each session without what is saved, what a fork repeats, and its edits outside the repository."""
    parts = []
    seen: set[Event] = set()
    for reading in readings:
        events = [
            event
            for event in reading.session.events
            if event.at > reading.link.since
            and event not in seen
            and (not isinstance(event, Edit) or scope.file_of(event))
        ]
        seen.update(events)
        if events:
            parts.append((reading, reading.session._replace(events=tuple(events))))
    return parts


def _excerpt(
    reading: Reading, part: Session, scope: Scope, runs: list[Run], results: tuple[Ran, ...]
) -> Excerpt:
    outline = reading.link.visit.outline
    edits, plans, todos = part.of(Edit), part.of(Plan), part.of(Todos)
    files = list(dict.fromkeys(filter(None, map(scope.file_of, reversed(edits)))))
    commits = [(run.command.at, commit) for run in runs for commit in commits_of(run)]
    before, after = _last_messages(part)
    return Excerpt(
        client=reading.client,
        transcript=one_line(from_home(reading.transcript), _SHORT_BYTES),
        last_active=datetime.fromtimestamp(outline.last_active, UTC),
        ending=outline.ending,
        branch=one_line(outline.branch, 60) if outline.branch and outline.is_branch_known else None,
        is_guess=reading.link.is_guess,
        has_gap=part.has_gap,
        said=_said(part),
        said_count=len(part.of(Request)),
        plan=_plan(plans[-1]) if plans else None,
        todos=_todos(todos[-1]) if todos else (),
        requests_since_todos=_requests_since(part, todos[-1].at) if todos else 0,
        summaries=_last_summaries(part),
        files=tuple(_file_name(file, scope) for file in files if file.name),
        ran_writing_scripts=any(not file.name for file in files),
        commits=tuple(masked_line(commit, 120) for _, commit in commits),
        edited_after_commits=bool(commits and edits) and edits[-1].at > commits[-1][0],
        asked_after_commits=bool(commits) and _last_asked(part) > commits[-1][0],
        asked_after_edits=bool(edits) and _last_asked(part) > edits[-1].at,
        results=results,
        messages_before=before,
        messages_after=after,
        session_id=reading.link.visit.session_id,
    )


def _last_asked(part: Session) -> float:
    return max((request.at for request in part.of(Request) if not is_filler(request.text)), default=0)


def _said(part: Session) -> tuple[Said, ...]:
    requests: list[tuple[Request, str]] = []
    last_message = ""
    for event in part.events:
        if isinstance(event, Request):
            proposal = answered_by(event.text, masked(last_message)) if len(event.text) < _SHORT_BYTES else ""
            requests.append((event, "" if event.refused else event.question or proposal))
            last_message = ""
        elif isinstance(event, Message):
            last_message = event.text
    return tuple(
        Said(
            text=masked_line(request.text, _LONG_BYTES),
            question=masked_line(question, _LONG_BYTES),
            refused=masked_line(request.refused, 120),
            is_filler=is_filler(request.text) and not question,
        )
        for request, question in requests[:1] + requests[1:][-_MAX_REQUESTS:]
    )


def _last_messages(part: Session) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those before the latest request, and those after it."""
    talk = [event for event in part.events if isinstance(event, Request | Message)]
    answered_from = max((n for n, event in enumerate(talk) if isinstance(event, Request)), default=-1)
    messages = [(n, event.text) for n, event in enumerate(talk) if isinstance(event, Message)]
    last = [(n, masked_line(text, _LONG_BYTES)) for n, text in messages[-_MAX_MESSAGES:]]
    return (
        tuple(text for n, text in last if n < answered_from),
        tuple(text for n, text in last if n > answered_from),
    )


def _plan(plan: Plan) -> PlanText:
    return PlanText(at=plan.at, text=masked(plan.text), is_approved=plan.is_approved)


def _todos(todos: Todos) -> tuple[TodoItem, ...]:
    return tuple(
        TodoItem(text=masked_line(todo.text, _SHORT_BYTES), status=one_line(todo.status, 20))
        for todo in todos.items
    )


def _last_summaries(part: Session) -> tuple[SummaryText, ...]:
    # A recap says what comes next, which two more requests have surely changed.
    stale_before = max((request.at for request in part.of(Request)[:-1]), default=0)
    fresh = [each for each in part.of(Summary) if each.kind != "recap" or each.at >= stale_before]
    last_of_each_kind = {summary.kind: summary for summary in fresh}
    return tuple(
        SummaryText(at=each.at, text=masked_line(each.text, 2000), kind=each.kind)
        for each in sorted(last_of_each_kind.values())
    )


def _result(run: Run, part: Session, scope: Scope, last_edit: float, quote_output: bool) -> Ran:
    root = f"{scope.root}{os.sep}"
    is_stale = bool(run.checks) and last_edit > run.command.at
    return Ran(
        command=masked_line(run.command.text.removeprefix(f"cd {run.command.cwd} && "), _SHORT_BYTES),
        verdict=run.verdict.words,
        has_failed=run.has_failed,
        is_stale=is_stale,
        requests_since=_requests_since(part, run.command.at),
        output=tuple(one_line(line.replace(root, "")) for line in run.quote() if quote_output),
    )


def _placed(result: Ran, run: Run, told: list[Run], scope: Scope) -> Ran:
    """A command's folder is named only to tell two runs of it apart. A transcript may lag a `cd`."""
    folder = run.command.cwd
    has_twin = any(each.command.text == run.command.text and each.command.cwd != folder for each in told)
    if not has_twin or any(step.program == "cd" for step in run.steps):
        return result
    shown = (
        "the root" if folder == str(scope.root) else from_home(folder.removeprefix(f"{scope.root}{os.sep}"))
    )
    return result.model_copy(update={"command": f"{result.command} (in {masked_line(shown, 120)})"})


def _requests_since(part: Session, at: float) -> int:
    return sum(request.at > at and not is_filler(request.text) for request in part.of(Request))


def _file_name(file: File, scope: Scope) -> str:
    elsewhere = "" if file.worktree == scope.root else f" (in the worktree {from_home(str(file.worktree))})"
    return masked_line(file.name + elsewhere, _SHORT_BYTES)
