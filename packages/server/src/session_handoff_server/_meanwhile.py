"""Works out whether what happened during a session's absence was on its task, and words the note."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_gitsync.checkout import Checkout
from session_handoff_schema import thread_name
from session_handoff_store import state
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.config import Config

from ._recovery.facts import Saved, Visit
from ._recovery.gathering import saved_of, visit_of
from ._recovery.news import News, news_for
from ._recovery.outline import outline_of
from ._recovery.past import Past
from ._recovery.scan import Scan
from ._recovery.scope import Scope
from ._recovery.ties import Ties
from .caller import Caller

_MAX_SAVES = 30
_MAX_TOKENS = 700


class Absence(NamedTuple):
    """A session that is about to go on."""

    client: Client
    event: HookEvent
    root: Path
    idle_since: float
    since: float
    """When it last knew how its task stood: as it fell idle, or at a later note."""
    projects: list[str]
    """The projects that have been saved to since."""


def tell_of(config: Config, absence: Absence) -> Reply:
    """Git runs only if another session edited a file that this one did."""
    session_id, scope, store = (
        absence.event.session_id or "",
        Scope(absence.root),
        Store(config.data_repo_path),
    )
    me = _as_it_fell_idle(absence, scope)
    if me is None:
        return Reply()
    caller = Caller(absence.client.name, session_id=session_id)
    ignored = config.ignore_folders
    scan = Scan(scope, absence.idle_since, caller, ignored=ignored) if config.recover_unsaved else None
    others = [visit_of(each, found.outline, scope) for each, found in scan.sessions.items()] if scan else []
    saves = {saved.id: saved for saved in _saves(store, absence, me)}
    past = Past(lambda: Checkout(absence.root), me.outline.started_at)
    news = news_for(me, absence.since, Ties([me, *others], list(saves.values()), past.was_committed))
    # If the disk does not take the note that we told it, silence is better than telling it at every prompt.
    if news is None or not state.TOLD_AT.write(session_id, time.time()):
        return Reply()
    return _note(config, news, store, scan, scope)


def _as_it_fell_idle(absence: Absence, scope: Scope) -> Visit | None:
    reader = absence.client.reader
    session = with_shell_effects(reader.read(reader.locate(absence.event.transcript)))
    events = tuple(event for event in session.events if event.at <= absence.idle_since)
    outline = outline_of(session._replace(events=events, ending=session.last_stop))
    return visit_of(absence.event.session_id or "", outline, scope) if outline else None


def _saves(store: Store, absence: Absence, me: Visit) -> Iterator[Saved]:
    """The latest checkpoints of the projects that changed, and those that the session knows."""
    entries = [entry for project in absence.projects for entry in islice(store.entries(project), _MAX_SAVES)]
    known = [me.briefed_on or "", *(save.checkpoint_id for save in me.outline.saves[-1:])]
    entries += filter(None, map(store.entry, known))
    saves = list(filter(None, (saved_of(store, entry, absence.root) for entry in entries)))
    # File names mean nothing across repositories, so only the projects that this worktree uses count.
    opened = {thread_name(opening.name) for opening in me.outline.openings}
    ours = {
        each.project_id for each in saves if each.is_from_here or each.id in known or each.thread in opened
    }
    return (each for each in saves if each.project_id in ours)


def _note(config: Config, news: News, store: Store, scan: Scan | None, scope: Scope) -> Reply:
    # Imported here, since a prompt with nothing to tell must not pay for pydantic.
    from ._briefing.compose import brief_on_return
    from ._recovery.extract import read_excerpts

    checkpoint = store.load(Entry(news.saved.id, news.saved.project_id)) if news.saved else None
    links = [link._replace(is_guess=False) for link in news.links]
    unsaved = read_excerpts(links, scan, scope, quote_output=config.quote_output) if scan else []
    if not (checkpoint or unsaved):
        return Reply()
    budget = min(config.max_tokens, _MAX_TOKENS)
    note = brief_on_return(checkpoint, unsaved, datetime.now(UTC), is_guess=news.is_guess, max_tokens=budget)
    return Reply(note.text, "told this session what was done elsewhere meanwhile.")
