"""Reads what `relate` needs of a checkpoint. Nothing here loads pydantic."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from session_handoff_briefing.activity import Activity, Saved, plain_objective
from session_handoff_schema import is_checkpoint_id, worktree_tag
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.identity import worktree_digest

_CLOCK_SLACK_SECONDS = 300


def saved_of(store: Store, entry: Entry, root: Path, now: float) -> Saved | None:
    """None for a file that cannot be read."""
    heading = store.heading(entry)
    if heading is None:
        return None
    try:
        created_at = datetime.fromisoformat(heading.created_at or "").timestamp()
    except (ValueError, OverflowError):
        return None
    return Saved(
        entry.id,
        entry.project_id,
        believable_time(store, entry, created_at, now),
        objective=plain_objective(heading.objective or ""),
        thread=heading.thread,
        is_done=heading.done,
        folder=heading.folder,
        session_id=heading.session_id,
        covers=heading.covers,
        files_touched=tuple(relative(path, root) for path in heading.files_touched),
        is_from_here=worktree_tag(worktree_digest(root)) in entry.id,
        is_typed=heading.source_client == "cli" and heading.session_id is None,
    )


def entries_known_to(activities: list[Activity], store: Store) -> list[Entry]:
    """The checkpoints that the sessions last saved, or were briefed on."""
    ids = {save.checkpoint_id for each in activities for save in each.saves[-1:]}
    ids |= {each.briefed_on or "" for each in activities}
    return list(filter(None, map(store.entry, filter(is_checkpoint_id, sorted(ids)))))


def believable_time(store: Store, entry: Entry, created_at: float, now: float) -> float:
    """A date in the future would hide all the work until then, so the file's own time serves instead."""
    latest = now + _CLOCK_SLACK_SECONDS
    if created_at <= latest:
        return created_at
    with suppress(OSError):
        if (written := os.path.getmtime(store.path(entry))) <= latest:
            return written
    return now - 86400


def relative(path: str, root: Path) -> str:
    return str(PurePosixPath(path.removeprefix(f"{root}{os.sep}").replace("\\", "/")))
