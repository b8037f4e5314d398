"""What a briefing may say of each session of a task. All text here is masked. Only a parcel stores it."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from session_handoff_clients.session import Command, Edit, Event, Message, Plan, Request, Session, Todos
from session_handoff_schema.parcel import Excerpt, PlanText, Said, Step, TodoItem

from .activity import Activity
from .clipping import last_sentences, shorten
from .requests import is_filler, is_short_reply
from .steps import last_steps
from .text import Quoting, one_line

_MAX_SESSIONS = 8
_MAX_REQUESTS = 1000
_LONG_BYTES = 12_000
_SHORT_BYTES = 300


def excerpts_of(
    activities: Sequence[Activity], read: Callable[[Activity], Session], quoting: Quoting
) -> list[Excerpt]:
    """The words of a task's sessions. Of many, those of the first and the latest.

    `read` gives a session with only its edits in the repository, under the names to show.
    """
    told, left_out = _first_and_latest(activities)
    excerpts = []
    seen: set[Event] = set()
    for activity in told:
        session = read(activity)
        # A fork repeats its parent's events.
        events = [event for event in session.events if event.at > activity.since and event not in seen]
        seen.update(events)
        if events:
            part = session._replace(events=tuple(events))
            excerpts.append(_excerpt(activity, part, last_steps(part, quoting), quoting))
    counted = (first.model_copy(update={"sessions_left_out": left_out}) for first in excerpts[:1])
    return [*counted, *excerpts[1:]]


def gist_of(
    activities: Sequence[Activity],
    requests: Sequence[Request],
    edits_of: Callable[[Activity], Sequence[Edit]],
    quoting: Quoting,
) -> Excerpt:
    """One excerpt for all of a task's sessions: these requests, the files, and how the last one ended."""
    told, _ = _first_and_latest(activities)
    edits = (edit for each in reversed(told) for edit in edits_of(each) if edit.at > each.since)
    return _excerpt(activities[-1], Session((*requests, *edits)), (), quoting)


def _first_and_latest(activities: Sequence[Activity]) -> tuple[list[Activity], int]:
    """The sessions to tell, and how many are left out for want of room."""
    middle = [each for each in activities[1:-1] if not each.is_idle]
    kept = middle[-(_MAX_SESSIONS - 2) :]
    return [*activities[:1], *kept, *activities[1:][-1:]], len(middle) - len(kept)


def said_in(session: Session, quoting: Quoting) -> tuple[Said, ...]:
    """The user's words. A short reply comes with what the agent had just said."""
    requests: list[tuple[Request, str]] = []
    just_said = ""
    for event in session.events:
        if isinstance(event, Request):
            is_reply = is_short_reply(event.text) and not event.refused
            requests.append((event, event.question or (just_said if is_reply else "")))
        if isinstance(event, Request | Message | Command | Edit):
            just_said = event.text if isinstance(event, Message) else ""
    return tuple(
        Said(
            text=shorten(quoting.prose(request.text), _LONG_BYTES),
            question=last_sentences(quoting.line(question, _LONG_BYTES), _SHORT_BYTES),
            refused=quoting.line(request.refused, 120),
            is_filler=is_filler(request.text) and not question,
        )
        for request, question in requests[:1] + requests[1:][-_MAX_REQUESTS:]
    )


def _excerpt(activity: Activity, part: Session, steps: tuple[Step, ...], quoting: Quoting) -> Excerpt:
    plans, todos, requests = part.of(Plan), part.of(Todos), part.of(Request)
    prompts = [each for each in requests if not (each.question or each.refused or is_filler(each.text))]
    files = list(dict.fromkeys(edit.path for edit in reversed(part.of(Edit))))
    return Excerpt(
        client=activity.client,
        transcript=one_line(activity.transcript, _SHORT_BYTES),
        last_active=datetime.fromtimestamp(activity.last_active, UTC),
        ending=activity.ending,
        branch=one_line(activity.branch, 60) if activity.branch and activity.is_branch_known else None,
        has_gap=part.has_gap,
        said=said_in(part, quoting),
        said_count=len(requests),
        plan=_plan(plans[-1], quoting) if plans else None,
        requests_since_plan=sum(each.at > plans[-1].at for each in prompts) if plans else 0,
        todos=_todos(todos[-1], quoting) if todos else (),
        requests_since_todos=sum(each.at > todos[-1].at for each in requests) if todos else 0,
        files=tuple(quoting.line(name, _SHORT_BYTES) for name in files if name),
        ran_writing_scripts="" in files,
        steps=steps,
        session_id=activity.session_id,
    )


def _plan(plan: Plan, quoting: Quoting) -> PlanText:
    return PlanText(at=plan.at, text=quoting.text(plan.text), is_approved=plan.is_approved)


def _todos(todos: Todos, quoting: Quoting) -> tuple[TodoItem, ...]:
    return tuple(
        TodoItem(text=quoting.line(todo.text, _SHORT_BYTES), status=one_line(todo.status, 20))
        for todo in todos.items
    )
