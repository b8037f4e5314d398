"""Reads the store, the transcripts and the fetched parcels, and hands the rules what they need."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path

from session_handoff_briefing.activity import Activity, Saved
from session_handoff_briefing.facts import REACH_SECONDS, Backlog, Checkpoints, Facts
from session_handoff_briefing.sent import activities_in
from session_handoff_clients.client import Client
from session_handoff_clients.search import Source
from session_handoff_gitsync.checkout import Checkout
from session_handoff_schema import checkpoint_id_tags, worktree_tag
from session_handoff_schema.parcel import Excerpt
from session_handoff_store.checkpoints import Entry
from session_handoff_store.identity import worktree_digest
from session_handoff_store.state import DISMISSED_AT

from ..context import Context
from ..folders import is_ignored
from .applies import LAST_APPLIED, LastApplied, tasks_in
from .checkpoints import pointer_to_nearby_project, read_checkpoints
from .commits import Commits
from .parcels import Parcel, fetched_parcels, last_applied, offered, waiting_among
from .repository import CodeRepository
from .saves import entries_known_to, saved_of
from .sessions import Sessions, Worktree

_LONGEST_HOLIDAY_SECONDS = 120 * 86400
_MAX_SAVES = 50


def gather(
    context: Context,
    now: float,
    *,
    with_own: bool = False,
    transcript: tuple[Client, Source] | None = None,
    seconds: float = math.inf,
) -> Facts:
    """It uses no network, and leaves the costly questions to Git for later. Raises NoProjectError.

    `with_own` counts the caller's own session too. A hook gives its `transcript`, and for a tool it is found.
    Once `seconds` have gone into reading transcripts, the rest are left as a backlog, for a later call.
    """
    config, root = context.config, context.place.root if context.place else None
    checkpoints = read_checkpoints(context, now)
    since = max(checkpoints.last_saved_at() - REACH_SECONDS, now - _LONGEST_HOLIDAY_SECONDS)
    parcels, _ = fetched_parcels(context)
    commits = Commits(lambda: context.checkout, since)
    sessions = _sessions_in(root, context, seconds) if root else None
    if sessions and config.recover_unsaved:
        sessions.scan(since, now, reach=REACH_SECONDS, if_many=commits.start_looking)
    if sessions and with_own:
        sessions.own = transcript or sessions.own
        sessions.add_own()
    sent = _sent_sessions(context, last_applied(context), parcels, now) if config.recover_unsaved else {}
    scans: dict[str | None, Sessions] = {None: sessions} if sessions else {}

    @cache
    def other_worktrees() -> dict[str, Facts]:
        if sessions is None or not config.recover_unsaved:
            return {}
        others = sessions.of_other_worktrees(since, now, REACH_SECONDS)
        scans.update({str(path): each for path, each in others.items()})
        seen = {}
        for path, each in others.items():
            applied = {} if is_ignored(path, config.ignore_folders) else LAST_APPLIED.read(str(path)) or {}
            brought = _sent_sessions(context, applied, [], now)
            sent.update(brought | sent)
            if brought or each.activities or not each.is_complete:
                there = facts._replace(
                    activities=[one._replace(worktree=str(path)) for one, _ in brought.values()]
                )
                # Git is opened there only when a rule asks about its files or branch.
                seen[str(path)] = _with_sessions(
                    there, context, path, each, Commits(partial(Checkout, path), since)
                )
        return seen

    def excerpts(told: Sequence[Activity]) -> list[Excerpt]:
        scan = scans.get(told[0].worktree) if told else None
        here = scan.excerpts([each for each in told if not each.is_elsewhere]) if scan else []
        elsewhere = [sent[each.session_id][1] for each in told if each.is_elsewhere]
        every = sorted([*here, *elsewhere], key=lambda each: each.last_active) if elsewhere else here
        return every if config.quote_output else [each.without_output() for each in every]

    facts = Facts(
        now=now,
        project_id=context.project().id,
        workspace=context.workspace,
        subfolder=context.subfolder,
        own_id=sessions.own[1].session_id if sessions and sessions.own else context.caller.session_id,
        is_in_git=context.checkout is not None,
        may_be_stale=context.sync_status == "offline_or_failed",
        checkpoints=checkpoints,
        repository=CodeRepository(context),
        activities=[activity for activity, _ in sent.values()],
        saves=[],
        has_unread_sessions=False,
        excerpts=excerpts,
        gist=lambda told, quoted: scans[told[0].worktree].gist(told, quoted),
        was_committed=commits.was_committed,
        is_uncommitted=commits.is_uncommitted,
        offers=lambda: offered(context, parcels, waiting_among(context, parcels), now),
        nearby_project=lambda: pointer_to_nearby_project(context),
        other_worktrees=other_worktrees,
    )
    return _with_sessions(facts, context, root, sessions, commits) if root and sessions else facts


def _with_sessions(facts: Facts, context: Context, root: Path, sessions: Sessions, commits: Commits) -> Facts:
    """The facts, with the sessions that have been read in the worktree beside those that parcels brought."""

    def read_too(session_ids: Collection[str]) -> Facts:
        sessions.read_too(session_ids, facts.now, REACH_SECONDS)
        return _with_sessions(facts, context, root, sessions, commits)

    worktree = None if context.place and root == context.place.root else str(root)
    found = sessions.activities
    if found:
        was_here = context.was_in(root, facts.now)
        found = [each for each in found if was_here(each.last_active)]
    activities = [
        *(commits.with_branch(each)._replace(worktree=worktree) for each in found),
        *facts.activities,
    ]
    unread = sessions.backlog()
    return facts._replace(
        activities=activities,
        saves=_saves(context, root, activities, facts.checkpoints, facts.now) if activities else [],
        has_unread_sessions=not sessions.is_complete,
        was_committed=commits.was_committed,
        is_uncommitted=commits.is_uncommitted,
        backlog=Backlog(unread, sessions.may_have_edited, read_too) if unread else None,
    )


def _sessions_in(root: Path, context: Context, seconds: float) -> Sessions:
    ignored = context.config.ignore_folders
    # A call from an ignored subfolder uses none of its worktree's transcripts.
    if context.is_ignored:
        ignored = (*ignored, root)
    return Sessions(Worktree(root), context.caller, ignored, seconds)


def _saves(
    context: Context, root: Path, activities: list[Activity], checkpoints: Checkpoints, now: float
) -> list[Saved]:
    """The checkpoints that the sessions name, the latest since the first began, and the one before."""
    store, project, tags = context.store, context.project(), checkpoint_id_tags(context.workspace)

    read_once = cache(lambda entry: saved_of(store, entry, root, now))

    def read(entries: list[Entry]) -> Iterator[Saved]:
        return filter(None, map(read_once, entries))

    opened = (checkpoints.named(opening.name) for each in activities for opening in each.openings[-1:])
    named = [Entry(each.id, each.project_id) for each in opened if each]
    saves = list(read([*named, *entries_known_to(activities, store)]))

    began = min(each.started_at for each in activities)
    latest = {*islice(store.entries(tag=worktree_tag(worktree_digest(root))), _MAX_SAVES)}
    latest |= {*islice(store.entries(tag=tags.repository), _MAX_SAVES)}
    for saved in read(sorted(latest, reverse=True)):
        saves.append(saved)
        if saved.at < began:
            break
    ours = {project.id, *project.saved_to}
    # A folder outside Git is often the parent of projects, and its sessions save to those.
    return list({each.id: each for each in saves if each.project_id in ours or not context.checkout}.values())


def _sent_sessions(
    context: Context, applies: dict[str, LastApplied], parcels: list[Parcel], now: float
) -> dict[str, tuple[Activity, Excerpt]]:
    """The latest version of each session that a parcel brought, applied or not, by its id."""
    applied = [(task, False) for last in applies.values() for task in tasks_in(last)]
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
