"""Finds the sessions whose work nobody saved, in the clients' transcripts."""

import functools
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ._folders import worktree_of
from ._unsaved import Scope, Unsaved, events_in, sum_up
from .caller import Caller
from .clients import CLIENTS, Event, Search

_MAX_AGE = timedelta(days=14)
_PER_CLIENT = 200
_MAX_SESSIONS = 3
_FLUSH_WAITS, _FLUSH_SECONDS = 5, 0.1
_MAX_PARSED_BYTES = 48_000_000


def recover(root: Path, saved_at: datetime | None, caller: Caller) -> list[Unsaved]:
    """The worktree's latest sessions with work after `saved_at`, newest first."""
    oldest = datetime.now(UTC) - _MAX_AGE
    since = max(saved_at or oldest, oldest).timestamp()
    scope = Scope(root, since, functools.cache(functools.partial(_has_folder, root)))
    found, met_caller = _scan(scope, caller)
    # A client may write its transcript in batches, so the call that marks the caller's own may not be in yet.
    for _ in range(_FLUSH_WAITS if caller.call_id else 0):
        if met_caller or all(work.client != caller.client for work in found):
            break
        time.sleep(_FLUSH_SECONDS)
        found, met_caller = _scan(scope, caller)
    return found


def _scan(scope: Scope, caller: Caller) -> tuple[list[Unsaved], bool]:
    """The sessions to show, and whether the caller's call was seen in a transcript."""
    search = Search(scope.root, scope.has_folder, scope.since, _PER_CLIENT)
    sources = [(client.reader, each) for client in CLIENTS.values() for each in client.reader.find(search)]
    found: list[Unsaved] = []
    seen: set[Event] = set()
    met_caller, budget = False, _MAX_PARSED_BYTES
    for reader, source in sorted(sources, key=lambda pair: pair[1].modified, reverse=True):
        if source.session_id == caller.session_id:
            continue
        # Merely opening an old session touches its file, so a file's time only bounds its last activity.
        newer = [work for work in found if work.files and work.last_active.timestamp() >= source.modified]
        if budget <= 0 or len(newer) >= _MAX_SESSIONS:
            break
        session = reader.read(source)
        budget -= session.bytes_parsed
        if caller.call_id in session.call_ids:
            met_caller = True
            continue
        events = events_in(scope, session)
        # A fork's transcript repeats its parent's. After a save, an answer alone is just "Saved."
        if any(event.kind not in ("answer", "save") and event not in seen for event in events):
            seen.update(events)
            found.append(sum_up(scope, session, events))
    return _select(found), met_caller


def _select(found: list[Unsaved]) -> list[Unsaved]:
    ordered = sorted(found, key=lambda work: work.last_active, reverse=True)
    # Retries of "continue" against a usage limit must not push out the session that did the work.
    places = max(_MAX_SESSIONS - sum(bool(work.files) for work in ordered), 1)
    only_cut_off = [work for work in ordered if work.is_substantial and not work.files][:places]
    talk = [work for work in ordered[:1] if not work.is_substantial]
    return talk + [work for work in ordered if work.files or work in only_cut_off][:_MAX_SESSIONS]


def _has_folder(root: Path, name: str) -> bool:
    # A folder that is gone may have been a worktree nested in this one, so it proves nothing.
    if not os.path.isabs(name) or not os.path.isdir(name):
        return False
    folder = Path(os.path.realpath(name))
    return folder.is_relative_to(root) and worktree_of(folder) == worktree_of(root)
