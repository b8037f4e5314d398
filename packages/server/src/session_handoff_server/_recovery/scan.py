"""Finds the sessions that worked in a worktree, and outlines each."""

import math
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.client import Client
from session_handoff_clients.disk import may_be_after
from session_handoff_clients.recorder import PENDING_CALL
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search, Source
from session_handoff_clients.session import Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_store import state

from ..caller import Caller
from ..folders import is_ignored, worked_in
from ..homes import homes_of
from .outline import Outline, outline_of
from .scope import Scope

_MAX_SESSIONS = 500
_MAX_BYTES_READ = 200_000_000
_MAX_BYTES_OF_ONE = 32_000_000
_KEPT_IN_MEMORY = 4
# A transcript below this size is as quick to read as its outline.
_WORTH_AN_OUTLINE_BYTES = 250_000
_OUTLINES = state.State("outlines-2", tuple[str, Outline | None], "cache")
_CALL_SECONDS = 120
_FLUSH_WAITS, _FLUSH_SECONDS = 5, 0.1


class Found(NamedTuple):
    """One session."""

    client: str
    source: Source
    outline: Outline


class Scan:
    """The worktree's sessions since a time, without the caller's own."""

    def __init__(
        self,
        scope: Scope,
        since: float,
        caller: Caller,
        *,
        ignored: Sequence[Path] = (),
        reach: float = math.inf,
    ) -> None:
        """`reach` leaves out the sessions that are more than so many seconds older than the newest."""
        self._scope, self._caller, self._reach = scope, caller, reach
        self._ignored = ignored
        self.since = since
        self._read: dict[Source, Session] = {}
        self._outlines: dict[Source, Outline | None] = {}
        self.sessions: dict[str, Found] = {}
        """By their ids."""
        self.own: Found | None = None
        """The caller's session, if it is known by the id of its call."""
        self.is_complete = True
        """False when a bound was reached, so that older sessions were left unread."""
        self._scan()
        # A client may write its transcript in batches, so the call that marks the caller's may not be in yet.
        for _ in range(_FLUSH_WAITS if caller.call_id else 0):
            if self.own or all(found.client != caller.client for found in self.sessions.values()):
                break
            time.sleep(_FLUSH_SECONDS)
            self._scan()

    def read(self, found: Found) -> Session:
        """The session with its words."""
        return self._session(CLIENTS[found.client], found.source)

    def _scan(self) -> None:
        self.sessions, bytes_left = {}, _MAX_BYTES_READ
        for client, source in self._sources():
            if not may_be_after(source.modified, self.since):
                break
            if source not in self._outlines and not self._load_outline(source):
                if bytes_left <= 0:
                    self.is_complete = False
                    continue
                bytes_left -= min(source.size, _MAX_BYTES_OF_ONE)
                self._make_outline(client, source)
            outline = self._outlines[source]
            if outline and self._is_callers(source, outline):
                self.own = Found(client.name, source, outline)
            elif outline and outline.last_active > self.since and self._scope.has_session(outline):
                outline = outline._replace(
                    is_scripted=outline.is_scripted or bool(state.SCRIPTED.read(source.session_id))
                )
                self.sessions.setdefault(source.session_id, Found(client.name, source, outline))
                self.since = max(self.since, min(outline.last_active, time.time()) - self._reach)

    def _is_callers(self, source: Source, outline: Outline) -> bool:
        # A session that crashed in one of our calls would seem to wait for it for ever.
        is_stale = self._caller.call_id == PENDING_CALL and source.modified < time.time() - _CALL_SECONDS
        return self._caller.call_id in outline.call_ids and not is_stale

    def _sources(self) -> list[tuple[Client, Source]]:
        if is_ignored(self._scope.root, self._ignored):
            return []
        sources = []
        for client in CLIENTS.values():
            for home in homes_of(client):
                search = Search(home, self._scope.root, self._scope.siblings, self.since)
                found = list(islice(client.reader.find(search), _MAX_SESSIONS + 1))
                self.is_complete &= len(found) <= _MAX_SESSIONS
                sources += [(client, each) for each in found if each.session_id != self._caller.session_id]
        return sorted(sources, key=lambda pair: pair[1].modified, reverse=True)

    def _load_outline(self, source: Source) -> bool:
        stored = _OUTLINES.read(_name(source)) if source.size >= _WORTH_AN_OUTLINE_BYTES else None
        if not stored or stored[0] != self._version(source):
            return False
        self._outlines[source] = stored[1]
        return True

    def _make_outline(self, client: Client, source: Source) -> None:
        session = self._session(client, source)
        outline = self._outlines[source] = None if worked_in(session, self._ignored) else outline_of(session)
        if source.size >= _WORTH_AN_OUTLINE_BYTES:
            _OUTLINES.write(_name(source), (self._version(source), outline))

    def _version(self, source: Source) -> str:
        """An ignored session has no outline, so a stored one holds only for the same ignored folders."""
        return repr([_name(source), source.modified, source.size, *map(str, self._ignored)])

    def _session(self, client: Client, source: Source) -> Session:
        if source in self._read:
            return self._read[source]
        already_read = self._caller.read_ahead(source) if self._caller.read_ahead else None
        session = with_shell_effects(already_read or client.reader.read(source))
        if len(self._read) < _KEPT_IN_MEMORY:
            self._read[source] = session
        return session


def _name(source: Source) -> str:
    return f"{source.path} {source.session_id}"
