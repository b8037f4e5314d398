"""Replaces a worktree's parcel on the remote, and removes those that it no longer needs there."""

import json
import time
from pathlib import Path
from typing import Literal, NamedTuple

from session_handoff_briefing.text import one_line
from session_handoff_gitsync.cargo import Code, is_pushed, is_taken_along
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_store.identity import digest
from session_handoff_store.state import Sender

from ..context import Context, data_folder
from .cache import Copy, copies_of
from .fetching import fetch
from .inbox import KEEP_SECONDS
from .ledger import forget, note, note_failure, noted, removed_worktrees
from .names import branch_digest, name_of, worktree_in_name
from .packing import make_parcel
from .parcel import DamagedParcel, Parcel, pack

_GATHER_SECONDS = 30


class Sending(NamedTuple):
    """How a send went."""

    outcome: Literal["sent", "unchanged", "failed"]
    code: Code | None = None
    failure: str = ""


def send(context: Context) -> Sending:
    """For a call from a worktree under `carry_work`. A failure is kept in the ledger too."""
    config, root = context.config, context.place.root if context.place else Path()
    try:
        if cause := data_folder(config).why_no_sync:
            raise ShelfError(cause)
        shelf = Shelf(config.data_repo_path, timeout=config.git_timeout_seconds)
        # Without the turns, an older parcel could land after a newer one.
        with shelf.turn_of(name_of(context).worktree):
            checkout = Checkout(root, seconds=_GATHER_SECONDS)
            parcel = make_parcel(context, checkout)
            shelf.restart_clock()
            sending = _send_if_changed(context, checkout, shelf, parcel)
            _clear_up_after_removed_worktrees(checkout, shelf, parcel.cargo.code)
            return sending
    except ShelfError as error:
        cause = str(error)
    except (GitError, OSError) as error:
        cause = f"its repository could not be read ({one_line(str(error), 200)}). Check `git status` there."
    return Sending("failed", failure=note_failure(root, cause))


def _send_if_changed(context: Context, checkout: Checkout, shelf: Shelf, parcel: Parcel) -> Sending:
    """An unchanged parcel is not sent again even if it is gone, since another machine has then applied it."""
    name, code, before = name_of(context), parcel.cargo.code, noted(checkout.root)
    timeless = parcel.manifest.model_dump(mode="json", exclude={"format"}) | {"sent_at": 0}
    content = digest(json.dumps([shelf.address, name, timeless]))
    has_changed = content != before.get("content")
    if not (has_changed or before.get("failure") or before.get("has_other_parcels")):
        return Sending("unchanged", code)

    is_worth_sending = not code.is_empty or code.has_work_left_behind or bool(parcel.manifest.tasks)
    others = _parcels_of(shelf, name.worktree)
    if is_worth_sending:
        others = [each for each in others if each.name != name]
        if has_changed:
            shelf.put(str(name), pack(parcel))
    kept = _remove_spent(checkout, shelf, others, code)
    after: Sender = {
        "main_root": str(checkout.main_root),
        "content": content,
        "left_behind": list(code.left_behind),
        "failure": None,
        "has_other_parcels": bool(kept),
    }
    note(checkout.root, after)
    return Sending("sent" if is_worth_sending and has_changed else "unchanged", code)


def _clear_up_after_removed_worktrees(checkout: Checkout, shelf: Shelf, current: Code) -> None:
    """They send no more, so another worktree of the same clone removes their parcels."""
    for root in removed_worktrees(checkout.main_root):
        if not _remove_spent(checkout, shelf, _parcels_of(shelf, worktree_in_name(root)), current):
            forget(root)


def _parcels_of(shelf: Shelf, worktree: str) -> list[Copy]:
    return [each for each in copies_of(list(shelf.versions().items())) if each.name.worktree == worktree]


def _remove_spent(checkout: Checkout, shelf: Shelf, parcels: list[Copy], current: Code) -> list[Copy]:
    """Returns those that stay."""
    spent = [each for each in parcels if _is_spent(checkout, shelf, each, current)]
    shelf.remove({str(each.name): each.commit for each in spent})
    for each in spent:
        each.delete()
    return [each for each in parcels if each not in spent]


def _is_spent(checkout: Checkout, shelf: Shelf, copy: Copy, current: Code) -> bool:
    """Whether an earlier parcel has nothing left to offer."""
    if copy.name.branch == branch_digest(current.branch):
        return True
    fetch(shelf, copy)
    try:
        manifest, cargo = copy.read()
    except DamagedParcel:
        return True
    code = cargo.code
    if manifest.sent_at < time.time() - KEEP_SECONDS:
        return True
    if code.branch is not None and not checkout.has_branch(code.branch):
        return True
    if code.is_empty and manifest.tasks:
        return False  # No push takes its sessions anywhere.
    return is_pushed(checkout, cargo) or is_taken_along(checkout, code.tip, code.files, current)
