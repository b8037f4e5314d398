"""Puts together the parcel of one worktree."""

import platform
import time
from pathlib import Path

from session_handoff_gitsync.cargo import Code, is_taken_along
from session_handoff_gitsync.checkout import Checkout
from session_handoff_gitsync.outgoing import gather
from session_handoff_schema.parcel import Applied, Manifest, SentTask
from session_handoff_store.redaction import holds_credential

from .._threads.board import Board
from .._threads.listing import most_worth_listing
from .._threads.work import Work
from ..context import Context
from ..folders import from_home, is_ignored
from .parcel import Parcel, tidied
from .receipts import receipts_of

_MAX_TASKS = 3
_MAX_SESSIONS = 8


def make_parcel(context: Context, checkout: Checkout) -> Parcel:
    """Raises GitError or OSError."""
    config = context.config

    def is_excluded(path: Path) -> bool:
        return is_ignored(path, (*config.ignore_folders, config.data_repo_path))

    cargo = gather(checkout, holds_credential, is_excluded=is_excluded)
    manifest = Manifest(
        sent_at=time.time(),
        host=platform.node(),
        folder=from_home(str(checkout.root)),
        code=cargo.code,
        applied=_carried_on_from(checkout, cargo.code),
        tasks=_tasks(context),
    )
    return Parcel(manifest, cargo)


def _carried_on_from(checkout: Checkout, code: Code) -> Applied | None:
    """The code that was last applied on this branch, or on one whose changes were taken along to it."""
    for branch, receipt in reversed(receipts_of(checkout.root).items()):
        applied = receipt.applied
        if branch == (code.branch or ""):
            return applied
        if applied.files and is_taken_along(checkout, applied.tip, applied.files, code):
            return applied
    return None


def _tasks(context: Context) -> tuple[SentTask, ...]:
    """The unsaved work that a session here took part in, on this branch."""
    board = Board(context)
    works = [
        work for work in board.recent() if work.links and work.branch in (None, context.workspace.branch)
    ]
    return tuple(_task(context, board, work) for work in most_worth_listing(works, at_most=_MAX_TASKS))


def _task(context: Context, board: Board, work: Work) -> SentTask:
    """It passes on what came from other machines too, or a task's first words would be lost on the way."""
    origin = {"machine": context.workspace.machine or "", "host": platform.node(), "transcript": ""}
    own = [excerpt.model_copy(update=origin) for excerpt in board.excerpts(work._replace(carried=()))]
    sessions = sorted([*work.carried, *own], key=lambda session: session.ended)
    kept = (*sessions[:1], *sessions[1:][-(_MAX_SESSIONS - 1) :])
    return tidied(SentTask(checkpoint_id=work.checkpoint.id if work.checkpoint else None, sessions=kept))
