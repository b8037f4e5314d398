"""Reads the store, the transcripts and the fetched parcels, and hands the rules what they need."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from session_handoff_briefing.activity import Activity, Saved
from session_handoff_briefing.facts import REACH_SECONDS, Facts
from session_handoff_schema import checkpoint_id_tags
from session_handoff_schema.parcel import SentTask
from session_handoff_store.checkpoints import Entry
from session_handoff_store.identity import stays_in, was_there
from session_handoff_store.state import DISMISSED_AT

from ..context import Context
from ..folders import is_ignored
from .checkpoints import StoredCheckpoints, read_checkpoints
from .commits import Commits
from .nearby import pointer_to_nearby_project
from .parcels import Parcel, fetched_parcels, last_applied, offered, waiting_among
from .repository import open_repository
from .saves import saved_of
from .sessions import Sessions
from .worktree import Worktree

_LONGEST_HOLIDAY_SECONDS = 120 * 86400
_MAX_SAVES = 50


def gather(context: Context, now: float) -> Facts:
    """It uses no network, and leaves the costly questions to Git for later. Raises NoProjectError."""
    config, root = context.config, context.place.root if context.place else None
    repository = open_repository(context)
    checkpoints = read_checkpoints(context, now)
    parcels, _ = fetched_parcels(context)
    sessions = _scan(context, root, checkpoints, now) if root and config.recover_unsaved else None
    commits = Commits(lambda: context.checkout, sessions.since if sessions else now)
    found = _of_this_repository(context, root, sessions.activities, now) if root and sessions else []
    activities = list(map(commits.with_branch, found))
    return Facts(
        now=now,
        project_id=context.project().id,
        workspace=context.workspace,
        subfolder=context.subfolder,
        is_in_git=context.checkout is not None,
        quotes_output=config.quote_output,
        may_be_stale=context.sync_status == "offline_or_failed",
        checkpoints=checkpoints,
        repository=repository,
        activities=activities,
        saves=_saves(context, root, activities, checkpoints, now) if root and activities else [],
        has_unread_sessions=sessions is not None and not sessions.is_complete,
        excerpts=lambda told: sessions.excerpts(told, quote_output=config.quote_output) if sessions else [],
        was_committed=commits.was_committed,
        is_uncommitted=commits.is_uncommitted,
        sent_tasks=_sent_tasks(context, parcels) if sessions else [],
        dismissed_at=lambda session_id: DISMISSED_AT.read(session_id) or 0,
        offers=lambda: offered(context, parcels, waiting_among(context, parcels), now),
        nearby_project=lambda: pointer_to_nearby_project(context),
    )


def _scan(context: Context, root: Path, checkpoints: StoredCheckpoints, now: float) -> Sessions:
    ignored = context.config.ignore_folders
    # A call from an ignored subfolder uses none of its worktree's transcripts.
    if is_ignored(root / (context.subfolder or ""), ignored):
        ignored = (*ignored, root)
    since = max(checkpoints.last_saved_at() - REACH_SECONDS, now - _LONGEST_HOLIDAY_SECONDS)
    sessions = Sessions(Worktree(root), context.caller, ignored)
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
    ids = {save.checkpoint_id for each in activities for save in each.saves[-1:]}
    ids |= {each.briefed_on or "" for each in activities}
    named = [Entry(each.id, each.project_id) for each in opened if each]
    saves = list(read([*named, *filter(None, map(store.entry, ids))]))

    began = min(each.started_at for each in activities)
    latest = {*islice(store.entries(tag=tags.worktree), _MAX_SAVES)}
    latest |= {*islice(store.entries(tag=tags.repository), _MAX_SAVES)}
    for saved in read(sorted(latest, reverse=True)):
        saves.append(saved)
        if saved.at < began:
            break
    ours = {project.id, *project.saved_to}
    return list({saved.id: saved for saved in saves if saved.project_id in ours}.values())


def _sent_tasks(context: Context, parcels: list[Parcel]) -> list[tuple[SentTask, bool]]:
    """Those of the parcels that were applied here, and then those of the others."""
    applied = [(task, False) for last in last_applied(context).values() for task in last.tasks]
    fetched = [(task, each.has_new_code) for each in reversed(parcels) for task in each.manifest.tasks]
    return applied + fetched
