"""Finds the sessions that worked in a worktree. It gives each one's activity, and its words when asked."""

import math
import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from session_handoff_briefing.activity import Activity, activity_of
from session_handoff_briefing.requests import is_filler
from session_handoff_briefing.text import Quoting
from session_handoff_clients.client import Client
from session_handoff_clients.disk import may_be_after, real_path
from session_handoff_clients.recorder import PENDING_CALL
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search, Source
from session_handoff_clients.session import Edit, Event, Opening, Request, Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_gitsync.roots import other_worktrees
from session_handoff_store.config import app_folder
from session_handoff_store.redaction import redact
from session_handoff_store.state import BRIEFED_ON, DISMISSED_AT, OPENED, SCRIPTED, TOLD_AT, State

from ..caller import Caller
from ..folders import from_home, is_ignored, subfolder_of, worked_in, worktree_of
from ..homes import every_home

if TYPE_CHECKING:
    from session_handoff_schema.parcel import Excerpt

_MANY, _MAX_SESSIONS = 10, 500
_KEPT_IN_MEMORY = 2
_CALL_SECONDS = 120
_ELSEWHERE = "carried "  # Release 0.2 put this before the id of a session on another machine.
_FLUSH_WAITS, _FLUSH_SECONDS = 5, 0.1

_ACTIVITIES = State("outlines-2", tuple[str, Activity | None], "cache")
"""By a transcript and a session's id: the version of the file that was read, and what it came to."""


class File(NamedTuple):
    """An edited file. The name is relative to the worktree, and empty when it is not known."""

    worktree: Path
    name: str


class Worktree:
    """A worktree and its siblings, or a folder outside Git."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._is_repository = worktree_of(root) == root
        self.siblings = other_worktrees(root) if self._is_repository else ()
        # Sessions name the same few folders and files many times over.
        self._owner_of = cache(self._find_owner)
        self.real = cache(real_path)
        self._file_at = cache(self._find_file)

    def has_folder(self, folder: str) -> bool:
        """Whether the folder is part of this very worktree."""
        return self._owner_of(folder) == self.root

    def file_of(self, edit: Edit) -> File | None:
        """None for a file that is no part of the repository, such as a scratch file."""
        return self._file_at(edit.path, edit.cwd)

    def has_session(self, activity: Activity) -> bool:
        """A session belongs where it edited, and where it began or ended unless it left to work elsewhere."""
        files = filter(None, map(self.file_of, activity.edits))
        if any(file.worktree == self.root for file in files):
            return True
        if not any(map(self.has_folder, activity.folders[:1] + activity.folders[-1:])):
            return False
        # A folder outside Git is often the parent of repositories, and working in those is its purpose.
        left = any(self._owner_of(edit.cwd) is None and os.path.isdir(edit.cwd) for edit in activity.edits)
        return not (left and self._is_repository)

    def _find_file(self, edited: str, cwd: str) -> File | None:
        standing_in = self._owner_of(cwd)
        if not edited:
            return File(standing_in, "") if standing_in else None
        folder, name = os.path.split(edited)
        path = self.real(folder) / name
        worktree = self._owner_of(folder)
        # The file's own folder may be gone, or be a repository inside the one that the session stood in.
        if worktree is None and standing_in and path.is_relative_to(standing_in):
            worktree = standing_in
        worktree = worktree or self._removed_worktree(path, cwd)
        if worktree is None or ".git" in path.parts[len(worktree.parts) :]:
            return None
        return File(worktree, path.relative_to(worktree).as_posix())

    def _removed_worktree(self, path: Path, cwd: str) -> Path | None:
        """Git forgets it, so any folder that is gone counts, if the session stood there or it lay nearby."""
        gone = next((each for each in reversed(path.parents) if not os.path.isdir(each)), None)
        if gone is None or not self._is_repository:
            return None
        if (stood_in := self.real(cwd)).is_relative_to(gone):
            return stood_in if path.is_relative_to(stood_in) else gone
        return gone if gone.parent == self.root.parent else None

    def _find_owner(self, name: str) -> Path | None:
        # A folder that is gone may have been a worktree nested in this one, so it proves nothing.
        if not os.path.isabs(name) or not os.path.isdir(name):
            return None
        folder = self.real(name)
        worktree = worktree_of(folder)
        if worktree in (self.root, *self.siblings):
            return worktree
        return self.root if worktree is None and folder.is_relative_to(self.root) else None


class Sessions:
    """The sessions of one worktree, without the caller's own. `scan` fills it."""

    def __init__(
        self, worktree: Worktree, caller: Caller, ignored: Sequence[Path] = (), seconds: float = math.inf
    ) -> None:
        self._worktree, self._caller, self._ignored = worktree, caller, ignored
        self.activities: list[Activity] = []
        self.own: tuple[Client, Source] | None = None
        """The caller's session, if it was found."""
        self.since = 0.0
        """How far back the scan went."""
        self._seconds_left = seconds
        """Once so much time has gone into reading, only the sessions that are needed are read."""
        self._needed: set[str] = set()
        self._unread: dict[str, tuple[Client, Source]] = {}
        self._is_any_lost = False
        """There were too many sessions, or a reader failed."""
        self._found: list[tuple[Client, Source]] = []
        self._sources: dict[str, Source] = {}
        self._known: dict[Source, Activity | None] = {}
        self._read: dict[Source, Session] = {}
        self.may_have_edited = cache(self._may_have_edited)

    @property
    def is_complete(self) -> bool:
        return not (self._unread or self._is_any_lost)

    def scan(
        self, since: float, now: float, *, reach: float = math.inf, if_many: Callable[[], object] = object
    ) -> None:
        """`reach` leaves out the sessions that are more than so many seconds older than the newest.

        `if_many` starts what a busy worktree will need, so that it runs while the sessions are read.
        """
        self.since = since
        found = self._find()
        if len(found) >= _MANY:
            if_many()
        self._scan_once(found, now, reach)
        # A client may write its transcript in batches, so the call that marks the caller's may not be in yet.
        for _ in range(_FLUSH_WAITS if self._caller.call_id else 0):
            if self.own or all(each.client != self._caller.client for each in self.activities):
                break
            time.sleep(_FLUSH_SECONDS)
            self._scan_once(self._find(), now, reach)

    def read_too(self, session_ids: Collection[str], now: float, reach: float) -> None:
        """Read these sessions of the backlog, however long it takes."""
        self._needed.update(session_ids)
        self._scan_once(self._found, now, reach)

    def backlog(self) -> list[Activity]:
        """The sessions that the scan had no time for, as the briefing's `Backlog` has them."""
        return [
            Activity(0, source.modified, session_id=session_id, briefed_on=_briefed_on(session_id))
            for session_id, (_, source) in self._unread.items()
        ]

    def _may_have_edited(self, session_id: str, paths: frozenset[str]) -> bool:
        """For a session of the backlog. Only a part of each name is sought, which JSON does not escape."""
        client, source = self._unread[session_id]
        parts = (re.split("[^A-Za-z0-9_.-]", os.path.basename(path)) for path in paths)
        names = {max(each, key=len).encode() for each in parts}
        every_file = source._replace(earlier_parts=(*source.earlier_parts, *source.subagents))
        return bool(names) and any(name in piece for piece in client.raw_json(every_file) for name in names)

    def of_other_worktrees(self, since: float, now: float, reach: float) -> dict[Path, "Sessions"]:
        """One search serves them all, in the time that is left, and no transcript is read twice."""
        searched = Sessions(self._worktree, self._caller, self._ignored, self._seconds_left)
        searched.since, searched._known = since, self._known
        found = searched._find(with_siblings=True) if self._worktree.siblings else []
        found = [pair for pair in found if searched._activity(*pair)]
        others = {
            root: Sessions(Worktree(root), self._caller, self._ignored) for root in self._worktree.siblings
        }
        for each in others.values():
            each.since, each._known, each._is_any_lost = since, self._known, not searched.is_complete
            each._scan_once(found, now, reach)
        return others

    def add_own(self) -> None:
        """Count the caller's session too. A save asks which task that belongs to, as does a compaction."""
        if self.own and (activity := self._activity(*self.own)):
            self._add(*self.own, activity)

    def excerpts(self, activities: Sequence[Activity]) -> list["Excerpt"]:
        """The masked words of a task's sessions."""
        # A prompt with nothing to tell must not pay for pydantic.
        from session_handoff_briefing.excerpt import excerpts_of

        return excerpts_of(activities, self._as_told, quoting_in(self._worktree.root))

    def gist(self, activities: Sequence[Activity], quoted: Activity | None) -> "Excerpt":
        """See the briefing's `Facts`."""
        from session_handoff_briefing.excerpt import gist_of

        def edits_of(activity: Activity) -> list[Edit]:
            stored = self._known[self._sources[activity.session_id]] or activity
            return as_told(Session(stored.edits), self._worktree).of(Edit)

        requests = self._first_real_request(quoted) if quoted else []
        return gist_of(activities, requests, edits_of, quoting_in(self._worktree.root))

    def _first_real_request(self, activity: Activity) -> list[Request]:
        """The first that is unsaved. It usually stands at the transcript's start, so the rest is not read."""
        client, source = CLIENTS[activity.client], self._sources[activity.session_id]

        def first_in(session: Session) -> list[Request]:
            unsaved = (each for each in session.of(Request) if each.at > activity.since)
            return [each for each in unsaved if not is_filler(each.text)][:1]

        seen = first_in(self._read.get(source) or client.reader.glance(source.path))
        is_the_first = seen and seen[0].at == activity.first_worded_at
        return seen if is_the_first else first_in(self._session(client, source))

    def _scan_once(self, found: list[tuple[Client, Source]], now: float, reach: float) -> None:
        self._found, self.activities, self._sources, self._unread = found, [], {}, {}
        for client, source in found:
            if not may_be_after(source.modified, self.since):
                break
            activity = self._activity(client, source)
            if activity and self._is_callers(source, activity, now):
                self.own = client, source
            elif activity and activity.last_active > self.since and self._worktree.has_session(activity):
                self._add(client, source, activity)
                self.since = max(self.since, min(activity.last_active, now) - reach)

    def _add(self, client: Client, source: Source, activity: Activity) -> None:
        if source.session_id not in self._sources:
            self._sources[source.session_id] = source
            activity = activity._replace(
                client=client.name, transcript=from_home(source.shown_as or source.path)
            )
            self.activities.append(placed(activity, source.session_id, self._worktree))

    def _is_callers(self, source: Source, activity: Activity, now: float) -> bool:
        # A session that crashed in one of our calls would seem to wait for it for ever.
        is_stale = self._caller.call_id == PENDING_CALL and source.modified < now - _CALL_SECONDS
        return self._caller.call_id in activity.call_ids and not is_stale

    def _find(self, *, with_siblings: bool = False) -> list[tuple[Client, Source]]:
        """The latest first."""
        if is_ignored(self._worktree.root, self._ignored):
            return []
        sources = []
        for client, home in every_home():
            search = Search(home, self._worktree.root, self._worktree.siblings, self.since, with_siblings)
            found = list(islice(client.reader.find(search), _MAX_SESSIONS + 1))
            self._is_any_lost |= len(found) > _MAX_SESSIONS
            for source in found:
                if source.session_id == self._caller.session_id:
                    self.own = client, source
                else:
                    sources.append((client, source))
        return sorted(sources, key=lambda pair: pair[1].modified, reverse=True)

    def _activity(self, client: Client, source: Source) -> Activity | None:
        """None for a session that is empty or ignored, or that is left unread."""
        if source in self._known:
            return self._known[source]
        stored = _ACTIVITIES.read(_key(source))
        if stored and stored[0] == self._version(source):
            return self._known.setdefault(source, stored[1])
        if self._seconds_left <= 0 and source.session_id not in self._needed:
            self._unread.setdefault(source.session_id, (client, source))
            return None
        started = time.monotonic()
        try:
            session = self._session(client, source)
            activity = None if worked_in(session, self._ignored) else activity_of(session)
        except Exception:  # noqa: BLE001  # It is another program's file, and must not cost the briefing.
            self._is_any_lost = True
            return self._known.setdefault(source, None)
        # A hook's own transcript comes without a time. Before anything was set up, we leave no trace.
        if source.modified and app_folder().is_dir():
            _ACTIVITIES.write(_key(source), (self._version(source), activity))
        self._seconds_left -= time.monotonic() - started
        return self._known.setdefault(source, activity)

    def _version(self, source: Source) -> str:
        """An ignored session has no activity, so a stored one holds only for the same ignored folders."""
        return repr([_key(source), source.modified, source.size, *map(str, self._ignored)])

    def _session(self, client: Client, source: Source) -> Session:
        if source in self._read:
            return self._read[source]
        already_read = self._caller.read_ahead(source) if self._caller.read_ahead else None
        session = with_shell_effects(already_read or client.reader.read(source))
        if len(self._read) < _KEPT_IN_MEMORY:
            self._read[source] = session
        return session

    def _as_told(self, activity: Activity) -> Session:
        session = self._session(CLIENTS[activity.client], self._sources[activity.session_id])
        return as_told(session, self._worktree)


def as_told(session: Session, worktree: Worktree) -> Session:
    """The session with only its edits in the repository, under the names that a briefing shows."""
    events: list[Event] = []
    for event in session.events:
        if not isinstance(event, Edit):
            events.append(event)
        elif file := worktree.file_of(event):
            is_elsewhere = file.name and file.worktree != worktree.root
            kind = "worktree" if file.worktree in worktree.siblings else "removed folder"
            place = f" (in the {kind} {from_home(str(file.worktree))})" if is_elsewhere else ""
            events.append(event._replace(path=file.name + place))
    return session._replace(events=tuple(events))


def quoting_in(root: Path | None) -> Quoting:
    return Quoting(lambda text: redact(text, doubtful_too=True).text, str(root or ""))


def placed(activity: Activity, session_id: str, worktree: Worktree) -> Activity:
    """The activity with only its edits in the repository, and with what this machine remembers of it."""
    files = ((edit, worktree.file_of(edit)) for edit in activity.edits)
    opened = OPENED.read(session_id)
    began_in = worktree.real(activity.folders[0]) if activity.folders else None
    return activity._replace(
        session_id=session_id,
        edits=tuple(edit._replace(path=file.name) for edit, file in files if file),
        folder=subfolder_of(began_in, worktree.root) if began_in else None,
        is_scripted=activity.is_scripted
        or (len(activity.request_times) <= 1 and bool(SCRIPTED.read(session_id))),
        briefed_on=_briefed_on(session_id),
        openings=(Opening(activity.started_at, opened), *activity.openings) if opened else activity.openings,
        told_at=TOLD_AT.read(session_id) or 0,
        dismissed_at=DISMISSED_AT.read(session_id) or 0,
    )


def _briefed_on(session_id: str) -> str | None:
    recorded = BRIEFED_ON.read(session_id)
    return recorded and recorded.removeprefix(_ELSEWHERE)


def _key(source: Source) -> str:
    return f"{source.path} {source.session_id}"
