"""Sums up one session's work after the last save. Nothing here is ever stored."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from session_handoff_store.redaction import redact

from .clients import Ending, Event, Session
from .text import clip_middle, one_line, printable

_MAX_FILES = 200
_MAX_STEPS = 12


class Scope(NamedTuple):
    """The worktree and the time whose work is wanted."""

    root: Path
    since: float
    has_folder: Callable[[str], bool]


class Unsaved(NamedTuple):
    """One session's work. Its text is masked, printable and short."""

    client: str
    branch: str | None
    last_active: datetime
    ending: Ending
    first_request: str | None
    """The first request, when the later ones may not have been read."""
    requests: list[str]
    files: list[str]
    commands: list[tuple[str, str]]
    """Each command with its outcome."""
    plan: list[tuple[str, str]]
    """Each step with its status."""
    answer: str | None
    answer_is_last: bool
    """False when the user asked something else after that answer."""
    partial: bool
    """The middle of a long transcript was not read."""

    @property
    def is_substantial(self) -> bool:
        return bool(self.files) or self.ending in ("limit", "error")


def events_in(scope: Scope, session: Session) -> list[Event]:
    """The session's events after the save, or none if its work was in another worktree."""
    folders = dict(session.folders)
    if not any(map(scope.has_folder, folders)):
        return []
    delegated = session.delegated_edits
    events = sorted((e for e in (*session.events, *delegated) if e.at > scope.since), key=lambda e: e.at)
    # A session moves about, so its edits say where it worked. Without any, its last folder does.
    edits = [event for event in events if event.kind == "edit"]
    ours = {place for place in {(edit.cwd, edit.text) for edit in edits} if _is_in(scope, *place)}
    last_folder = next(filter(os.path.isdir, reversed(folders)), "")
    if ours or all(map(scope.has_folder, [last_folder, *(edit.cwd for edit in edits)])):
        return [event for event in events if event.kind != "edit" or (event.cwd, event.text) in ours]
    return []


def sum_up(scope: Scope, session: Session, events: list[Event]) -> Unsaved:
    """What a briefing may say of these events, which `events_in` found."""
    firsts, requests, edits, commands, plans, answers = (
        [event for event in events if event.kind == kind]
        for kind in ("first_request", "request", "edit", "command", "plan", "answer")
    )
    branch = next(branch for folder, branch in reversed(session.folders) if scope.has_folder(folder))
    files = map(Path, list(dict.fromkeys(edit.text for edit in reversed(edits)))[:_MAX_FILES])
    shown = [path.relative_to(scope.root) if path.is_relative_to(scope.root) else path for path in files]
    steps = session.plan[:_MAX_STEPS] if plans else ()
    return Unsaved(
        client=session.client,
        branch=one_line(branch, 60) if branch else None,
        last_active=datetime.fromtimestamp(events[-1].at, UTC),
        ending=session.ending,
        first_request=_masked(firsts[0].text, 700) if firsts and not requests else None,
        requests=[_masked(request.text, 700) for request in requests[-3:]],
        files=[_masked(path.as_posix(), 120) for path in shown],
        commands=[(_masked(command.text, 200), command.outcome) for command in _last_commands(commands)],
        plan=[(_masked(step, 120), one_line(status, 20)) for step, status in steps],
        answer=_masked(answers[-1].text, 600) if answers else None,
        answer_is_last=bool(answers) and not (requests and requests[-1].at > answers[-1].at),
        partial=session.has_gap
        and all(e.at > scope.since for e in session.events if e.kind != "first_request"),
    )


def _is_in(scope: Scope, cwd: str, file: str) -> bool:
    # Its own folder may be gone, or be a submodule that was edited from here.
    from_here = scope.has_folder(cwd) and Path(file).is_relative_to(scope.root)
    return from_here or scope.has_folder(os.path.dirname(file))


def _last_commands(commands: list[Event]) -> list[Event]:
    """The last few, always with the last one that failed."""
    last = commands[-4:]
    failed = [command for command in commands if command.outcome.startswith("failed")][-1:]
    return [command for command in failed if command not in last] + last


def _masked(text: str, max_bytes: int) -> str:
    # Masked before it is made short, since half a token is no longer recognised.
    masked = redact(clip_middle(printable(text), 40_000), doubtful_too=True).text
    return clip_middle(" ".join(masked.split()), max_bytes)
