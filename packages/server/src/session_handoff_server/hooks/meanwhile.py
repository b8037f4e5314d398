"""Works out whether what happened during a session's absence was on its task, and words the note."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.activity import Activity, Saved, activity_of
from session_handoff_briefing.joining import Ties
from session_handoff_briefing.meanwhile import done_meanwhile
from session_handoff_clients.client import Client, HookEvent
from session_handoff_clients.session import Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_gitsync.checkout import Checkout
from session_handoff_schema import branch_tag, is_checkpoint_id, thread_name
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
        sessions.scan(absence.idle_since, now)
    saves = {saved.id: saved for saved in _saves(store, absence, me, now)}
    commits = Commits(lambda: Checkout(absence.root), me.started_at)
    ties = Ties([me, *sessions.activities], list(saves.values()), commits.was_committed)
    new_ids = absence.new_checkpoints.keys() - {me.briefed_on, *session.resumed_ids}
    saved, others, is_guess = done_meanwhile(me, absence.since, new_ids, ties)
    # If the disk does not take the note that we told it, silence is better than telling it at every prompt.
    if not (saved or others) or not state.TOLD_AT.write(me.session_id, now):
        return ""
    from session_handoff_briefing.render import render_meanwhile

    checkpoint = store.load(Entry(saved.id, saved.project_id)) if saved else None
    unsaved = sessions.excerpts(others, quote_output=config.quote_output)
    if not (checkpoint or unsaved):
        return ""
    budget = min(config.max_tokens, _MAX_TOKENS)
    note = render_meanwhile(
        checkpoint, unsaved, datetime.fromtimestamp(now, UTC), is_guess=is_guess, max_tokens=budget
    )
    return note.text


def _as_it_fell_idle(session: Session, absence: Absence, worktree: Worktree) -> Activity | None:
    events = tuple(event for event in session.events if event.at <= absence.idle_since)
    activity = activity_of(session._replace(events=events, ending=session.last_stop))
    return placed(activity, absence.event.session_id or "", worktree) if activity else None


def _saves(store: Store, absence: Absence, me: Activity, now: float) -> Iterator[Saved]:
    """The new checkpoints, the latest of their projects, and those that the session knows."""
    projects = sorted(set(absence.new_checkpoints.values()))
    entries = [entry for project in projects for entry in islice(store.entries(project), _MAX_SAVES)]
    entries += [Entry(*each) for each in absence.new_checkpoints.items() if is_checkpoint_id(each[0])]
    known = [me.briefed_on or "", *(save.checkpoint_id for save in me.saves[-1:])]
    entries += filter(None, map(store.entry, known))
    saves = list(
        filter(None, (saved_of(store, entry, absence.root, now) for entry in dict.fromkeys(entries)))
    )
    # File names mean nothing across repositories, so only the projects that this worktree uses count.
    opened = {thread_name(opening.name) for opening in me.openings}
    ours = {
        each.project_id for each in saves if each.is_from_here or each.id in known or each.thread in opened
    }
    ours.add(absence.project_id)
    return (_with_uncommitted(store, each, absence, me) for each in saves if each.project_id in ours)


def _with_uncommitted(store: Store, saved: Saved, absence: Absence, me: Activity) -> Saved:
    """Only its files can tie another machine's save to a session that never saved. Reading them is slow."""
    is_on_branch = me.branch is None or branch_tag(me.branch) in saved.id
    may_tie = me.edits and not me.saves and is_on_branch and not saved.is_from_here
    is_new = saved.id in absence.new_checkpoints
    checkpoint = store.load(Entry(saved.id, saved.project_id)) if is_new and may_tie else None
    uncommitted = checkpoint.workspace.uncommitted if checkpoint and checkpoint.workspace else None
    return saved._replace(files_touched=(*saved.files_touched, *(uncommitted or ())))
