"""Works out whether what happened during a session's absence was on its task, and words the note."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.activity import Activity, Saved, activity_of, handle_of
from session_handoff_briefing.relation import done_meanwhile, relate, saved_meanwhile
from session_handoff_clients.client import Client, HookEvent
from session_handoff_clients.session import Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_gitsync.checkout import Checkout
from session_handoff_schema import is_checkpoint_id, thread_name
from session_handoff_store import state
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.config import Config

from ..caller import Caller
from ..gather.commits import Commits
from ..gather.saves import entries_known_to, saved_of
from ..gather.sessions import Sessions, Worktree, placed

_MAX_SAVES = 30
_MAX_TOKENS = 700
_LOOK_BACK_SECONDS = 86400  # For the sessions that this one may have joined.


class Absence(NamedTuple):
    """A session that is about to go on."""

    client: Client
    event: HookEvent
    root: Path
    project_id: str
    """The project that it was briefed on, if any."""
    idle_since: float
    since: float
    """When it last knew what this machine's other sessions did: as it fell idle, or at a later note."""
    new_checkpoints: dict[str, str]
    """The project of each checkpoint that has come to this machine since its last prompt, by its id."""


def note_on_task(config: Config, absence: Absence, now: float) -> str:
    """The note, or nothing. Git runs only if another session edited a file that this one did."""
    worktree, store = Worktree(absence.root), Store(config.data_repo_path)
    reader = absence.client.reader
    session = with_shell_effects(reader.read(reader.locate(absence.event.transcript)))
    me = _as_it_fell_idle(session, absence, worktree)
    if me is None:
        return ""
    sessions = Sessions(
        worktree, Caller(absence.client.name, session_id=me.session_id), config.ignore_folders
    )
    if config.recover_unsaved:
        sessions.scan(me.started_at - _LOOK_BACK_SECONDS, now)
    activities = [me, *sessions.activities]
    saves = _saves(store, absence, activities, now)
    commits = Commits(lambda: Checkout(absence.root), sessions.since)
    related = relate(activities, saves, commits.was_committed)
    me = next(each for each in related if each.session_id == absence.event.session_id)
    new_ids = absence.new_checkpoints.keys() - {me.briefed_on, *session.resumed_ids}
    saved, others = saved_meanwhile(me, saves, new_ids), done_meanwhile(me, related, absence.since)
    # If the disk does not take the note that we told it, silence is better than telling it at every prompt.
    if not (saved or others) or not state.TOLD_AT.write(me.session_id, now):
        return ""
    from session_handoff_briefing.render import render_meanwhile

    checkpoint = store.load(Entry(saved.id, saved.project_id)) if saved else None
    unsaved = [each if config.quote_output else each.without_output() for each in sessions.excerpts(others)]
    if not (checkpoint or unsaved):
        return ""
    budget = min(config.max_tokens, _MAX_TOKENS)
    handles = dict.fromkeys(handle_of(each.task) for each in reversed(others) if each.task != me.task)
    note = render_meanwhile(
        checkpoint, unsaved, datetime.fromtimestamp(now, UTC), handles=list(handles), max_tokens=budget
    )
    return note.text


def _as_it_fell_idle(session: Session, absence: Absence, worktree: Worktree) -> Activity | None:
    events = tuple(event for event in session.events if event.at <= absence.idle_since)
    activity = activity_of(session._replace(events=events, ending=session.last_stop))
    return placed(activity, absence.event.session_id or "", worktree) if activity else None


def _saves(store: Store, absence: Absence, activities: list[Activity], now: float) -> list[Saved]:
    """The new checkpoints, the latest of their projects, and those that the sessions know."""
    projects = sorted({*absence.new_checkpoints.values(), absence.project_id} - {""})
    entries = [entry for project in projects for entry in islice(store.entries(project), _MAX_SAVES)]
    entries += [Entry(*each) for each in absence.new_checkpoints.items() if is_checkpoint_id(each[0])]
    known = entries_known_to(activities, store)
    saves = list(
        filter(None, (saved_of(store, each, absence.root, now) for each in dict.fromkeys(entries + known)))
    )
    # File names mean nothing across repositories, so only the projects that this worktree uses count.
    opened = {thread_name(opening.name) for each in activities for opening in each.openings}
    ours = {each.project_id for each in saves if each.is_from_here or each.thread in opened}
    ours |= {absence.project_id, *(each.project_id for each in known)}
    return [each for each in saves if each.project_id in ours]
