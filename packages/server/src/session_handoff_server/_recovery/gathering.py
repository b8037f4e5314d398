"""Turns found sessions and stored checkpoints into plain values. Nothing here loads pydantic."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from session_handoff_schema import worktree_tag
from session_handoff_store import state
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.identity import worktree_digest

from ..folders import subfolder_of
from .facts import Saved, Touch, Visit
from .outline import Outline
from .scope import Scope

_CLOCK_SLACK_SECONDS = 300


def visit_of(session_id: str, outline: Outline, scope: Scope) -> Visit:
    """The session, with only its edits in the repository."""
    files = ((edit.at, scope.file_of(edit)) for edit in outline.edits)
    touches = tuple(Touch(at, file.name) for at, file in files if file)
    folder = subfolder_of(outline.folders[0], scope.root) if outline.folders else None
    briefed_on, dismissed_at = state.BRIEFED_ON.read(session_id), state.DISMISSED_AT.read(session_id) or 0
    return Visit(session_id, outline, touches, briefed_on, dismissed_at, folder)


def saved_of(store: Store, entry: Entry, root: Path) -> Saved | None:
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
        believable_time(store, entry, created_at),
        objective=plain_objective(heading.objective or ""),
        thread=heading.thread,
        is_done=heading.done,
        folder=heading.folder,
        session_id=heading.session_id,
        files_touched=tuple(_relative(path, root) for path in heading.files_touched),
        is_from_here=worktree_tag(worktree_digest(root)) in entry.id,
        is_typed=heading.source_client == "cli" and heading.session_id is None,
    )


def believable_time(store: Store, entry: Entry, created_at: float) -> float:
    """A date in the future would hide all the work until then, so the file's own time serves instead."""
    latest = time.time() + _CLOCK_SLACK_SECONDS
    if created_at <= latest:
        return created_at
    with suppress(OSError):
        if (written := os.path.getmtime(store.path(entry))) <= latest:
            return written
    return time.time() - 86400


def plain_objective(objective: str) -> str:
    """Objectives are compared without regard to case or spacing."""
    return " ".join(objective.casefold().split())


def _relative(path: str, root: Path) -> str:
    return str(PurePosixPath(path.removeprefix(f"{root}{os.sep}").replace("\\", "/")))
