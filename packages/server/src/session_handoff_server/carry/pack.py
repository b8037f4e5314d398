"""Puts together the parcel of one worktree."""

import platform

from session_handoff_briefing.sent import tasks_to_send
from session_handoff_briefing.tasks import tasks_of
from session_handoff_gitsync.cargo import Cargo, is_taken_along
from session_handoff_gitsync.checkout import Checkout
from session_handoff_gitsync.outgoing import gather as gather_code
from session_handoff_schema.parcel import Applied, Code, Manifest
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
        tasks=tuple(map(tidied, tasks_to_send(tasks_of(gather(context, now)), platform.node()))),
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
