"""Works out whether what happened during a session's absence was on its task, and words the note."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.activity import Activity, Saved, activity_of
from session_handoff_briefing.joining import Ties
from session_handoff_briefing.meanwhile import done_meanwhile
from session_handoff_clients.client import Client, HookEvent, Reply
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_gitsync.checkout import Checkout
from session_handoff_schema import thread_name
from session_handoff_store import state
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.config import Config

from ..caller import Caller
from ..gather.commits import Commits
from ..gather.saves import saved_of
from ..gather.sessions import Sessions, placed
from ..gather.worktree import Worktree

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


def tell_of(config: Config, absence: Absence, now: float) -> Reply:
    """Git runs only if another session edited a file that this one did."""
    worktree, store = Worktree(absence.root), Store(config.data_repo_path)
    me = _as_it_fell_idle(absence, worktree)
    if me is None:
        return Reply()
    sessions = Sessions(
        worktree, Caller(absence.client.name, session_id=me.session_id), config.ignore_folders
    )
    if config.recover_unsaved:
        sessions.scan(absence.idle_since, now)
    saves = {saved.id: saved for saved in _saves(store, absence, me, now)}
    commits = Commits(lambda: Checkout(absence.root), me.started_at)
    ties = Ties([me, *sessions.activities], list(saves.values()), commits.was_committed)
    saved, others, is_guess = done_meanwhile(me, absence.since, ties)
    # If the disk does not take the note that we told it, silence is better than telling it at every prompt.
    if not (saved or others) or not state.TOLD_AT.write(me.session_id, now):
        return Reply()
    from session_handoff_briefing.render import render_meanwhile

    checkpoint = store.load(Entry(saved.id, saved.project_id)) if saved else None
    unsaved = sessions.excerpts(others, quote_output=config.quote_output)
    if not (checkpoint or unsaved):
        return Reply()
    budget = min(config.max_tokens, _MAX_TOKENS)
    note = render_meanwhile(
        checkpoint, unsaved, datetime.fromtimestamp(now, UTC), is_guess=is_guess, max_tokens=budget
    )
    return Reply(note.text, "told this session what was done elsewhere meanwhile.")


def _as_it_fell_idle(absence: Absence, worktree: Worktree) -> Activity | None:
    reader = absence.client.reader
    session = with_shell_effects(reader.read(reader.locate(absence.event.transcript)))
    events = tuple(event for event in session.events if event.at <= absence.idle_since)
    activity = activity_of(session._replace(events=events, ending=session.last_stop))
    return placed(activity, absence.event.session_id or "", worktree) if activity else None


def _saves(store: Store, absence: Absence, me: Activity, now: float) -> Iterator[Saved]:
    """The latest checkpoints of the projects that changed, and those that the session knows."""
    entries = [entry for project in absence.projects for entry in islice(store.entries(project), _MAX_SAVES)]
    known = [me.briefed_on or "", *(save.checkpoint_id for save in me.saves[-1:])]
    entries += filter(None, map(store.entry, known))
    saves = list(filter(None, (saved_of(store, entry, absence.root, now) for entry in entries)))
    # File names mean nothing across repositories, so only the projects that this worktree uses count.
    opened = {thread_name(opening.name) for opening in me.openings}
    ours = {
        each.project_id for each in saves if each.is_from_here or each.id in known or each.thread in opened
    }
    return (each for each in saves if each.project_id in ours)
