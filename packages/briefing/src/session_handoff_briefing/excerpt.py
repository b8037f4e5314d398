"""What a briefing may say of each session of a task. All text here is masked. Only a parcel stores it.

A session's last steps stand in the order in which they happened. No conclusion is drawn from them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from heapq import merge
from itertools import groupby, takewhile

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
from session_handoff_clients.shell import steps as shell
from session_handoff_clients.shell.verdict import lines_of, reasons, reports_failure, verdict_on
from session_handoff_schema.parcel import Excerpt, PlanText, Said, Step, TodoItem

from .activity import Activity
from .clipping import last_sentences, shorten
from .requests import is_filler, is_short_reply
from .text import Quoting, names, one_line, printable

_MAX_SESSIONS = 8
_MAX_REQUESTS = 1000
_LONG_BYTES = 12_000
_SHORT_BYTES = 300

MAX_STEPS = 12
_COMMANDS_SEARCHED = 1000
_MESSAGE_BYTES, _LAST_MESSAGE_BYTES, _SUMMARY_BYTES = 500, 1000, 1500
_MARKER_BYTES, _COMMAND_BYTES, _OUTPUT_BYTES = 80, 200, 250
_LAST_LINES = 3
_COMMIT_REPORT = re.compile(r"(?m)^\[[^\n\]]{1,200} [0-9a-f]{7,40}\] .+")
_HEREDOC_OPENING = re.compile(r"""(?<!<)<<-?\s*["']?[A-Za-z_]\w*["']?""")
_PAGERS = ("cat", "head", "tail", "sed", "nl", "bat")
_GAP = Step(kind="gap", text="")

_Run = tuple[tuple[str, ...], ...]
"""A command's folder, and the words of each program in it that does more than read."""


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
            excerpts.append(_excerpt(activity, part, _last_steps(part, quoting), quoting))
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


def _last_steps(session: Session, quoting: Quoting) -> tuple[Step, ...]:
    """The last twelve, and the newest check if none of them is one. Equal neighbours count as one."""
    newest_first: list[Step] = []
    # Once the list is full, a step that is no check only makes a gap, and its words need no masking.
    steps = _newest_first(session, quoting, is_skipping=lambda: newest_first[-1:] == [_GAP])
    for step, _ in groupby(steps):
        if len(newest_first) < MAX_STEPS:
            newest_first.append(step)
        elif any(each.is_check for each in newest_first):
            break
        elif step.is_check:
            newest_first.append(step)
            break
        elif newest_first[-1] != _GAP:
            newest_first.append(_GAP)
    # A marker only parts the steps before a request from those after it.
    while newest_first and newest_first[-1].kind in ("user", "gap"):
        newest_first.pop()
    return *_opening_summary(session, newest_first, quoting), *reversed(newest_first)


def _newest_first(session: Session, quoting: Quoting, is_skipping: Callable[[], bool]) -> Iterator[Step]:
    if opened := _opened_at_the_end(session):
        yield Step(kind="opened", text=names([quoting.line(each, _COMMAND_BYTES) for each in opened]))
    later_runs: set[_Run] = set()
    changed: list[Edit] = []
    folders_of = Counter(text for text, _ in {(each.text, each.cwd) for each in session.of(Command)})
    ends_turn, searched = session.ending != "open", 0
    failed = (each for each in session.failed_edits if each.at >= session.events[0].at)
    for event in reversed(list(merge(session.events, failed, key=lambda each: each.at))):
        step = None
        if is_skipping() and not (searched < _COMMANDS_SEARCHED and _is_check(event)):
            searched += isinstance(event, Command)
            continue
        match event:
            case Edit(path=path) if path:
                changed.append(event)
            case Request(text=text):
                step = Step(kind="user", text=one_line(quoting.line(text, _SUMMARY_BYTES), _MARKER_BYTES))
            case Message(text=text):
                room = _LAST_MESSAGE_BYTES if ends_turn else _MESSAGE_BYTES
                step = Step(kind="agent", text=_shortened(text, room, quoting))
            case Summary(text=text, kind=kind):
                step = Step(kind=kind, text=_shortened(text, _SUMMARY_BYTES, quoting))
            case Command(state=state) if state != "refused" and searched < _COMMANDS_SEARCHED:
                searched += 1
                step = _ran(event, later_runs, quoting, has_twin=folders_of[event.text] > 1)
        if isinstance(event, Request | Message | Command | Edit):
            ends_turn = isinstance(event, Request)
        if step:
            yield from _changed(changed, quoting)
            yield step
            changed = []
    yield from _changed(changed, quoting)


def _is_check(event: Event) -> bool:
    return isinstance(event, Command) and any(map(shell.is_check, shell.steps_of(event.text)))


def _changed(newest_first: Sequence[Edit], quoting: Quoting) -> Iterator[Step]:
    """Neighbouring edits are one step, if they came to the same."""
    for outcome, edits in groupby(newest_first, key=lambda each: each.outcome):
        paths = dict.fromkeys(each.path for each in reversed(list(edits)))
        yield Step(kind=outcome, text=names([quoting.line(each, _COMMAND_BYTES) for each in paths]))


def _ran(command: Command, later_runs: set[_Run], quoting: Quoting, *, has_twin: bool) -> Step | None:
    """None for a command that only reads, or only writes out a text. It adds itself to `later_runs`."""
    programs = shell.steps_of(command.text)
    deeds = [each for each in programs if not _does_nothing(each)]
    if not deeds:
        return None
    verdict = verdict_on(command, programs, lines_of(printable(command.output)))
    is_check = any(map(shell.is_check, deeds))
    # Whatever it is piped to, it is the same command. But a run that has not ended has no result yet.
    folder = next((each.words[-1] for each in reversed(programs) if each.program == "cd"), command.cwd)
    run = ((folder,), *(each.words for each in deeds))
    is_run_again = run in later_runs
    if command.state == "ended":
        later_runs.add(run)
    output: list[str] = []
    if verdict.outcome != "failed" and any(shell.git_verb(each) == "commit" for each in deeds):
        output = _COMMIT_REPORT.findall(quoting.text(command.output))[-1:]
    if not (output or is_run_again or verdict.outcome == "ok"):
        lines = lines_of(quoting.text(command.output))
        has_reasons = verdict.outcome == "failed" or reports_failure(lines)
        output = reasons(lines) if has_reasons else lines[-(_LAST_LINES if is_check else 1) :]
    text = shell.without_heredocs(command.text).removeprefix(f"cd {command.cwd} && ")
    had_heredoc = text.count("\n") < command.text.count("\n")
    text = quoting.line(_HEREDOC_OPENING.sub("<<…", text) if had_heredoc else text, _COMMAND_BYTES)
    # A transcript may lag a `cd`, so the folder is named only to tell two runs of one command apart.
    if has_twin and all(each.program != "cd" for each in programs):
        text += f" (in {'the root' if folder == quoting.root else quoting.line(folder, _MARKER_BYTES)})"
    return Step(
        kind="ran",
        text=text,
        verdict=verdict.words,
        is_check=is_check,
        output=tuple(quoting.line(line, _OUTPUT_BYTES) for line in output),
    )


def _does_nothing(program: shell.Step) -> bool:
    """Nothing, that is, but read, or write a file that is told as changed."""
    return program.program == "session-handoff" or (shell.only_reads(program) and program.program != "exit")


def _opened_at_the_end(session: Session) -> list[str]:
    """What the agent was looking at when it stopped, through a tool or through its shell."""

    def only_reads(event: Event) -> bool:
        return isinstance(event, Command) and all(map(_does_nothing, shell.steps_of(event.text)))

    commands = [each for each in takewhile(only_reads, reversed(session.events)) if isinstance(each, Command)]
    programs = (program for each in reversed(commands) for program in shell.steps_of(each.text))
    last_words = (each.words[-1] for each in programs if each.program in _PAGERS and each.words[1:])
    # In a pipe, the last word is an option, a count or a script for sed.
    files = [word for word in last_words if re.fullmatch(r"(?!-|s/|\d+p?$)[\w./@-]+", word)]
    return list(dict.fromkeys([*files, *session.opened]))


def _opening_summary(session: Session, told: Sequence[Step], quoting: Quoting) -> tuple[Step, ...]:
    """When a transcript begins with a compaction, that summary is all there is of the task."""
    first = next((each for each in session.events if isinstance(each, Request | Summary)), None)
    if not isinstance(first, Summary) or any(each.kind == "compaction summary" for each in told):
        return ()
    return Step(kind=first.kind, text=_shortened(first.text, _SUMMARY_BYTES, quoting)), _GAP


def _shortened(text: str, max_bytes: int, quoting: Quoting) -> str:
    return quoting.line(shorten(quoting.relative(quoting.text(text)), max_bytes), max_bytes)
