"""Finds the work that nobody saved, in the clients' transcripts. Nothing here is ever stored."""

import functools
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from session_handoff_store.redaction import redact

from ._context import worktree_of
from ._transcripts.clients import CLIENTS
from ._transcripts.record import MAX_SUBAGENTS, Ending, Event, Reader
from .caller import Caller
from .text import one_line, printable

_MAX_AGE = timedelta(days=14)
_PER_CLIENT = 200
_MAX_SESSIONS = 3
_FLUSH_WAITS, _FLUSH_SECONDS = 5, 0.1
_MAX_TOTAL_BYTES = 48_000_000


class Unsaved(NamedTuple):
    """One session's work after the last save. Its text is masked, printable and short."""

    client: str
    branch: str | None
    last_active: datetime
    ending: Ending
    requests: list[str]
    files: list[str]
    commands: list[tuple[str, str]]
    """Each command with its outcome."""
    plan: list[tuple[str, str]]
    """Each step with its status."""
    answer: str | None
    partial: bool
    """The middle of a long transcript was not read."""

    @property
    def is_substantial(self) -> bool:
        return bool(self.files) or self.ending in ("limit", "error")


def recover(root: Path, saved_at: datetime | None, caller: Caller) -> list[Unsaved]:
    """The worktree's latest sessions with work after `saved_at`, newest first."""
    oldest = datetime.now(UTC) - _MAX_AGE
    since = max(saved_at or oldest, oldest).timestamp()
    found, met_caller = _scan(root, since, caller)
    # Claude Code writes its transcript in batches, so the call that marks the caller's own may not be in yet.
    for _ in range(_FLUSH_WAITS if caller.call_id else 0):
        if met_caller or all(work.client != caller.client for work in found):
            break
        time.sleep(_FLUSH_SECONDS)
        found, met_caller = _scan(root, since, caller)
    return found


def _scan(root: Path, since: float, caller: Caller) -> tuple[list[Unsaved], bool]:
    """The sessions to show, and whether the caller's call was seen in a transcript."""
    belongs = functools.cache(functools.partial(_belongs, root))
    sources = [source for client in CLIENTS for source in client.find(root, belongs, since, _PER_CLIENT)]
    found: list[Unsaved] = []
    met_caller, budget = False, _MAX_TOTAL_BYTES
    for source in sorted(sources, key=lambda source: source.modified, reverse=True):
        if source.session_id == caller.session_id:
            continue
        # Merely opening an old session touches its file, so a file's time only bounds its last activity.
        newer = [work for work in found if work.last_active.timestamp() >= source.modified]
        if budget <= 0 or sum(work.is_substantial for work in newer) >= _MAX_SESSIONS:
            break
        session = source.reader(source.path)
        subagents = [source.reader(path) for path in source.subagents[:MAX_SUBAGENTS]]
        budget -= sum(reader.bytes_read for reader in (session, *subagents))
        if any(caller.call_id in reader.call_ids for reader in (session, *subagents)):
            met_caller = True
        elif session.cwd and belongs(session.cwd) and (work := _unsaved(session, subagents, since, root)):
            found.append(work)
    return _select(found), met_caller


def _select(found: list[Unsaved]) -> list[Unsaved]:
    ordered = sorted(found, key=lambda work: work.last_active, reverse=True)
    talk = [work for work in ordered[:1] if not work.is_substantial]
    return talk + [work for work in ordered if work.is_substantial][:_MAX_SESSIONS]


def _belongs(root: Path, cwd: str) -> bool:
    # A folder that is gone may have been a worktree nested in this one, so it proves nothing.
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        return False
    folder = Path(os.path.realpath(cwd))
    return folder.is_relative_to(root) and worktree_of(folder) == worktree_of(root)


def _unsaved(session: Reader, subagents: list[Reader], since: float, root: Path) -> Unsaved | None:
    delegated = [event for reader in subagents for event in reader.events if event.kind == "edit"]
    events = sorted((e for e in (*session.events, *delegated) if e.at > since), key=lambda event: event.at)

    def of_kind(kind: str) -> list[Event]:
        return [event for event in events if event.kind == kind]

    requests, edits, commands, answers = map(of_kind, ("request", "edit", "command", "answer"))
    if not (requests or edits or commands):
        return None  # At most "Saved. It is safe to clear."
    files = dict.fromkeys(_shown_path(edit.text, root) for edit in reversed(edits))
    return Unsaved(
        client=session.NAME,
        branch=one_line(session.branch, 60) if session.branch else None,
        last_active=datetime.fromtimestamp(events[-1].at, UTC),
        ending=session.ending,
        requests=[_masked(request.text, 700) for request in requests[-3:]],
        files=[_masked(path, 120) for path in list(files)[:200]],
        commands=[(_masked(command.text, 200), command.outcome) for command in _last_commands(commands)],
        plan=[(_masked(step, 120), one_line(status, 20)) for step, status in session.plan.values()][:12]
        if of_kind("plan")
        else [],
        answer=_masked(answers[-1].text, 600) if answers else None,
        partial=session.unread_until > since,
    )


def _last_commands(commands: list[Event]) -> list[Event]:
    """The last few, always with the last one that failed."""
    last = commands[-4:]
    failed = [command for command in commands if command.outcome.startswith("failed")][-1:]
    return [command for command in failed if command not in last] + last


def _shown_path(path: str, root: Path) -> str:
    return Path(path).relative_to(root).as_posix() if Path(path).is_relative_to(root) else path


def _masked(text: str, max_bytes: int) -> str:
    # Masked before it is clipped, since half a token is no longer recognised.
    return one_line(redact(printable(text[:20_000]), doubtful_too=True).text, max_bytes)
