"""Puts together the parcel of one worktree."""

import platform

from session_handoff_briefing.compose import most_worth_listing
from session_handoff_briefing.facts import Facts
from session_handoff_briefing.task import Task
from session_handoff_briefing.tasks import tasks_of
from session_handoff_gitsync.cargo import Cargo, is_taken_along
from session_handoff_gitsync.checkout import Checkout
from session_handoff_gitsync.outgoing import gather as gather_code
from session_handoff_schema.parcel import Additions, Applied, Code, Manifest, SentTask
from session_handoff_store.redaction import credentials_in, holds_credential
from session_handoff_store.state import APPLYING, TRAVELLED

from ..context import Context
from ..folders import from_home, is_ignored
from ..gather.applies import received
from ..gather.facts import gather
from ..gather.parcel_file import tidied
from ..gather.parcels import (
    last_applied,
)

_MAX_TASKS = 3
_MAX_SESSIONS = 8
_MAX_TRAVELLED = 4000


def make_parcel(context: Context, checkout: Checkout, now: float) -> tuple[Manifest, Cargo]:
    left_out = (*context.config.ignore_folders, context.config.data_repo_path)
    key = str(checkout.root)
    applied = [path for last in reversed(last_applied(context).values()) for path in last.applied.files]
    stored = TRAVELLED.read(key) or []
    cargo = gather_code(
        checkout,
        holds_credential,
        is_excluded=lambda path: is_ignored(path, left_out),
        credentials_in=credentials_in,
        # In the middle of an apply, a missing file says nothing about what the user wants.
        earlier=() if APPLYING.read(key) else {*applied, *stored},
        received=received(checkout.root),
    )
    travelled = list(dict.fromkeys([*cargo.code.files, *applied, *stored]))[:_MAX_TRAVELLED]
    if travelled != stored:
        TRAVELLED.write(key, travelled)
    manifest = Manifest(
        sent_at=now,
        host=platform.node(),
        folder=from_home(str(checkout.root)),
        code=cargo.code,
        applied=_carried_on_from(context, checkout, cargo.code),
        tasks=_sent_tasks(gather(context, now)),
        additions=Additions(dropped=tuple(sorted(cargo.dropped)), normalised=tuple(sorted(cargo.normalised))),
    )
    return manifest, cargo


def _carried_on_from(context: Context, checkout: Checkout, code: Code) -> Applied | None:
    """The code that was last applied on this branch, or on one whose changes were taken along to it."""
    for branch, last in reversed(last_applied(context).items()):
        if branch == (code.branch or ""):
            return last.applied
        if last.applied.files and is_taken_along(checkout, last.applied.tip, last.applied.files, code):
            return last.applied
    return None


def _sent_tasks(facts: Facts) -> tuple[SentTask, ...]:
    """The unsaved tasks that a session here took part in, on this branch."""
    recent = tasks_of(facts).recent()
    ours = [task for task in recent if task.here and task.branch in (None, facts.workspace.branch)]
    return tuple(_as_sent(task, facts) for task in most_worth_listing(ours, at_most=_MAX_TASKS))


def _as_sent(task: Task, facts: Facts) -> SentTask:
    """It passes on what came from other machines too, or a task's first words would be lost on the way."""
    origin = {"machine": facts.workspace.machine or "", "host": platform.node(), "transcript": ""}
    own = [excerpt.model_copy(update=origin) for excerpt in facts.excerpts(task.here)]
    sessions = sorted([*task.elsewhere, *own], key=lambda session: session.ended)
    kept = (*sessions[:1], *sessions[1:][-(_MAX_SESSIONS - 1) :])
    return tidied(SentTask(checkpoint_id=task.checkpoint.id if task.checkpoint else None, sessions=kept))
