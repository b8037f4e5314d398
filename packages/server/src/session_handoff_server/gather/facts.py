"""Reads the store, the transcripts and the fetched parcels, and hands the rules what they need."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from session_handoff_briefing.activity import Activity, Saved
from session_handoff_briefing.facts import REACH_SECONDS, Facts
from session_handoff_briefing.sent import activities_in
from session_handoff_clients.client import Client
from session_handoff_clients.search import Source
from session_handoff_schema import checkpoint_id_tags
from session_handoff_schema.parcel import Excerpt
from session_handoff_store.checkpoints import Entry
from session_handoff_store.identity import stays_in, was_there
from session_handoff_store.state import DISMISSED_AT

from ..context import Context
from ..folders import is_ignored
from .checkpoints import StoredCheckpoints, read_checkpoints
from .commits import Commits
from .nearby import pointer_to_nearby_project
from .parcels import Parcel, fetched_parcels, last_applied, offered, waiting_among
from .repository import CodeRepository
from .saves import entries_known_to, saved_of
from .sessions import Sessions
from .worktree import Worktree

_LONGEST_HOLIDAY_SECONDS = 120 * 86400
_MAX_SAVES = 50


def gather(
    context: Context, now: float, *, with_own: bool = False, transcript: tuple[Client, Source] | None = None
) -> Facts:
    """It uses no network, and leaves the costly questions to Git for later. Raises NoProjectError.

    `with_own` counts the caller's own session too. A hook gives its `transcript`, and for a tool it is found.
    """
    config, root = context.config, context.place.root if context.place else None
    checkpoints = read_checkpoints(context, now)
    since = max(checkpoints.last_saved_at() - REACH_SECONDS, now - _LONGEST_HOLIDAY_SECONDS)
    parcels, _ = fetched_parcels(context)
    sessions = _scan(context, root, since, now) if root else None
    if sessions and with_own:
        sessions.own = transcript or sessions.own
        sessions.add_own()
    commits = Commits(lambda: context.checkout, since)
    found = _of_this_repository(context, root, sessions.activities, now) if root and sessions else []
    sent = _sent_sessions(context, parcels, now) if config.recover_unsaved else {}
    activities = [*map(commits.with_branch, found), *(activity for activity, _ in sent.values())]

    def excerpts(told: Sequence[Activity]) -> list[Excerpt]:
        here = sessions.excerpts([each for each in told if not each.is_elsewhere]) if sessions else []
        elsewhere = [sent[each.session_id][1] for each in told if each.is_elsewhere]
        every = sorted([*here, *elsewhere], key=lambda each: each.last_active) if elsewhere else here
        return every if config.quote_output else [each.without_output() for each in every]

    return Facts(
        now=now,
        project_id=context.project().id,
        workspace=context.workspace,
        subfolder=context.subfolder,
        own_id=sessions.own[1].session_id if sessions and sessions.own else context.caller.session_id,
        is_in_git=context.checkout is not None,
        may_be_stale=context.sync_status == "offline_or_failed",
        checkpoints=checkpoints,
        repository=CodeRepository(context),
        activities=activities,
        saves=_saves(context, root, activities, checkpoints, now) if root and activities else [],
        has_unread_sessions=sessions is not None and not sessions.is_complete,
        excerpts=excerpts,
        was_committed=commits.was_committed,
        is_uncommitted=commits.is_uncommitted,
        offers=lambda: offered(context, parcels, waiting_among(context, parcels), now),
        nearby_project=lambda: pointer_to_nearby_project(context),
    )


def _scan(context: Context, root: Path, since: float, now: float) -> Sessions:
    ignored = context.config.ignore_folders
    # A call from an ignored subfolder uses none of its worktree's transcripts.
    if is_ignored(root / (context.subfolder or ""), ignored):
        ignored = (*ignored, root)
    sessions = Sessions(Worktree(root), context.caller, ignored)
    if context.config.recover_unsaved:
        sessions.scan(since, now, reach=REACH_SECONDS)
    return sessions


def _of_this_repository(
    context: Context, root: Path, activities: list[Activity], now: float
) -> list[Activity]:
    """Another repository may have stood in the folder when a session ran."""
    clone = context.clone()
    if clone is None or not activities:
        return activities
    stays = stays_in(root, clone, context.workspace.commit, now)
    return [each for each in activities if was_there(clone, stays, each.last_active)]


def _saves(
    context: Context, root: Path, activities: list[Activity], checkpoints: StoredCheckpoints, now: float
) -> list[Saved]:
    """The checkpoints that the sessions name, the latest since the first began, and the one before."""
    store, project, tags = context.store, context.project(), checkpoint_id_tags(context.workspace)

    def read(entries: list[Entry]) -> Iterator[Saved]:
        return filter(None, (saved_of(store, entry, root, now) for entry in entries))

    opened = (checkpoints.named(opening.name) for each in activities for opening in each.openings[-1:])
    named = [Entry(each.id, each.project_id) for each in opened if each]
    saves = list(read([*named, *entries_known_to(activities, store)]))

    began = min(each.started_at for each in activities)
    latest = {*islice(store.entries(tag=tags.worktree), _MAX_SAVES)}
    latest |= {*islice(store.entries(tag=tags.repository), _MAX_SAVES)}
    for saved in read(sorted(latest, reverse=True)):
        saves.append(saved)
        if saved.at < began:
            break
    ours = {project.id, *project.saved_to}
    return list({saved.id: saved for saved in saves if saved.project_id in ours}.values())


def _sent_sessions(
    context: Context, parcels: list[Parcel], now: float
) -> dict[str, tuple[Activity, Excerpt]]:
    """The latest version of each session that a parcel brought, applied or not, by its id."""
    applied = [(task, False) for last in last_applied(context).values() for task in last.tasks]
    fetched = [(task, each.has_new_code) for each in reversed(parcels) for task in each.manifest.tasks]
    versions = [pair for task, waits in applied + fetched for pair in activities_in(task, awaits_code=waits)]
    sessions = {}
    for activity, excerpt in sorted(versions, key=lambda pair: pair[0].last_active):
        # A parcel may bring this machine's own sessions back. Their transcripts already tell of them.
        if excerpt.machine != context.workspace.machine and excerpt.ended > now - REACH_SECONDS:
            sessions[excerpt.session_id] = (
                activity._replace(dismissed_at=DISMISSED_AT.read(excerpt.session_id) or 0),
                excerpt.model_copy(update={"transcript": ""}),
            )
    return sessions
