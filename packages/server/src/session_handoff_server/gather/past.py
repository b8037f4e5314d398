"""Searches and opens the sessions of all a project's worktrees, however old. No words are stored."""

import os
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing import past
from session_handoff_briefing.activity import Activity, activity_of, history_handle
from session_handoff_briefing.excerpt import excerpts_of
from session_handoff_briefing.past import Past, Remark
from session_handoff_briefing.text import Quoting
from session_handoff_clients.client import Client
from session_handoff_clients.disk import may_be_after
from session_handoff_clients.search import Search, Source
from session_handoff_clients.session import Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_store.query import Word, json_may_hold, places_in, telling_words_of
from session_handoff_store.state import WORKTREES

from ..context import Context
from ..folders import from_home, worked_in
from ..homes import every_home
from .sessions import Sessions, Worktree, as_told, quoting_in

_SEARCH_SECONDS = 15
_CALLERS_SILENCE_SECONDS = 3600


class Found(NamedTuple):
    """A session that a search found. All text here is masked."""

    last_active: float
    client: str
    handle: str
    title: str
    matches: list[tuple[Remark, int]]
    """Each with about where in it a word stands."""


class PastSessions:
    """Those that the configuration lets us read, without the caller's own."""

    def __init__(self, context: Context, root: Path, now: float) -> None:
        self._context, self._now = context, now
        self._worktree, self._quoting = Worktree(root), quoting_in(root)
        self._worktrees = [self._worktree, *map(Worktree, self._worktree.siblings)]
        ours = (each.root for each in WORKTREES.read_all() if each.repository == context.workspace.repository)
        self._removed = tuple(Path(each) for each in ours if not os.path.isdir(each))

    def search(
        self, query: str | None, since: float, limit: int, is_wanted: Callable[[str, Session], bool]
    ) -> list[Found]:
        """The latest that hold every word. A warning tells of any that were left out."""
        words, found = telling_words_of(query or ""), list[Found]()
        deadline = time.monotonic() + _SEARCH_SECONDS
        for client, source in self._find(since):
            if len(found) > limit and not may_be_after(source.modified, found[limit - 1].last_active):
                break
            if time.monotonic() > deadline:
                reached = f"{datetime.fromtimestamp(source.modified).astimezone():%Y-%m-%d %H:%M}"
                self._context.warn(f"Time ran out, so sessions were searched back to {reached} only.")
                break
            if query and not json_may_hold(partial(client.raw_json, source), words):
                continue
            session = self._read(client, source)
            conversation = past.conversation_of(session)
            matches = _matches(conversation, words, self._quoting) if query else []
            if not (matches if query else conversation) or session.events[-1].at < since:
                continue
            session = with_shell_effects(session)
            if is_wanted(source.session_id, session) and self._activity(client, source, session):
                handle = past.handle_to(matches[0][0] if matches else None, source.session_id, session)
                title = past.title_of(conversation, self._quoting)
                found.append(Found(session.events[-1].at, client.name, handle, title, matches))
                found.sort(reverse=True)
        if len(found) > limit:
            self._context.warn("There are more sessions; raise the limit to see them.")
        return found[:limit]

    def open(self, name: str) -> Past | None:
        """The session with this handle. A message's number may follow it, after a colon."""
        handle, _, number = name.strip().lower().partition(":")
        for client, source in self._find(since=0):
            if history_handle(source.session_id) != handle:
                continue
            session = with_shell_effects(self._read(client, source))
            if activity := self._activity(client, source, session):
                return self._told(activity, session, int(number[:9]) if number.isdecimal() else None)
        return None

    def _told(self, activity: Activity, session: Session, number: int | None) -> Past | None:
        conversation = past.conversation_of(session)
        for excerpt in excerpts_of([activity], lambda _: as_told(session, self._worktree), self._quoting):
            return Past(
                history_handle(activity.session_id),
                excerpt if self._context.config.quote_output else excerpt.without_output(),
                past.passage_at(number, conversation, self._quoting) if number else [],
                message_count=len(conversation),
                checkpoint_id=activity.saves[-1].checkpoint_id if activity.saves else "",
            )
        return None

    def _find(self, since: float) -> list[tuple[Client, Source]]:
        """The latest first. A session that is in two of a client's folders counts once."""
        root, siblings = self._worktree.root, self._worktree.siblings + self._removed
        found = [
            (client, source)
            for client, home in every_home()
            for source in client.reader.find(Search(home, root, siblings, since, with_siblings=True))
        ]
        found.sort(key=lambda pair: pair[1].modified)
        each_once = {source.session_id: (client, source) for client, source in found}
        each_once.pop(self._context.caller.session_id or "", None)
        return sorted(each_once.values(), key=lambda pair: pair[1].modified, reverse=True)

    def _read(self, client: Client, source: Source) -> Session:
        try:
            return client.reader.read(source)
        except Exception:  # noqa: BLE001  # It is another program's file, and must not cost the search.
            self._context.warn(f"A transcript of {client.title} could not be read.")
            return Session()

    def _activity(self, client: Client, source: Source, session: Session) -> Activity | None:
        """None for a session that is ignored, another project's, or the caller's."""
        context, activity = self._context, activity_of(session)
        if activity is None or worked_in(session, context.config.ignore_folders):
            return None
        if not self._is_of_project(activity):
            return None
        may_be_callers = context.caller.call_id and client.name == context.caller.client
        if may_be_callers and source.session_id == self._own_id:
            return None
        transcript = from_home(source.shown_as or source.path)
        return activity._replace(session_id=source.session_id, client=client.name, transcript=transcript)

    def _is_of_project(self, activity: Activity) -> bool:
        root, context = self._worktree.root, self._context
        # A worktree is usually removed when its work is done. One inside this one needs no record.
        gone = (self._worktree.real(each) for each in activity.folders[:1] if not os.path.isdir(each))
        began_in_removed = any(each.is_relative_to(one) for each in gone for one in (root, *self._removed))
        if not (began_in_removed or any(each.has_session(activity) for each in self._worktrees)):
            return False
        return context.was_in(root, self._now)(activity.last_active)

    @cached_property
    def _own_id(self) -> str | None:
        """For a client that names no session. A scan knows the caller's by the call that it holds."""
        recent = Sessions(self._worktree, self._context.caller, self._context.config.ignore_folders)
        recent.scan(self._now - _CALLERS_SILENCE_SECONDS, self._now)
        return recent.own[1].session_id if recent.own else None


def past_sessions(context: Context, now: float) -> PastSessions | None:
    """None if no transcript may be read, or if the call means another project than its folder's."""
    config, place = context.config, context.place
    if (
        place is None
        or not config.recover_unsaved
        or context.is_ignored
        or not context.is_project_of_folder()
    ):
        return None
    return PastSessions(context, place.root, now)


def _matches(
    conversation: Sequence[Remark], words: Sequence[Word], quoting: Quoting
) -> list[tuple[Remark, int]]:
    """The messages that hold every word, or else a few over which the words are spread.

    The latest is first, since it may overrule the others.
    """

    def places(remark: Remark) -> dict[Word, int]:
        return places_in(remark.text, words, short_ones_start_words=True)

    # Masking is slow, so it waits until the session is known to hold the words. A secret is then no match.
    holders = [(each, held) for each in reversed(conversation) if (held := places(each))]
    if len({word for _, held in holders for word in held}) < len(words):
        return []
    matches, missing = [], set(words)
    for remark, held in sorted(holders, key=lambda pair: len(pair[1]), reverse=True):
        if len(held) == len(words) or missing.intersection(held):
            masked = remark.masked(quoting)
            shown = {word: place for word, place in places(masked).items() if word in held}
            if len(shown) == len(words) or missing.intersection(shown):
                matches.append((masked, next(iter(shown.values()))))
                missing.difference_update(shown)
    return [] if missing else matches
