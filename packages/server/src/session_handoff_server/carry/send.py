"""Replaces a worktree's parcel on the remote, and removes those that are no longer needed."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.text import one_line
from session_handoff_gitsync.cargo import Cargo, is_pushed, is_taken_along
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.outgoing import count_unpushed
from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_schema import CheckpointResult, Workspace
from session_handoff_schema.parcel import Code, Manifest
from session_handoff_store.identity import digest
from session_handoff_store.state import WARNED_THAT_CODE_STAYS, Sender

from ..context import Context
from ..gather.parcel_file import DamagedParcel, pack
from ..gather.parcels import (
    KEEP_SECONDS,
    Parcel,
    ParcelName,
    delete_copy,
    may_receive,
    own_name,
    read_copy,
    worktree_in_name,
)
from .fetch import fetch_parcel, named
from .pack import make_parcel
from .senders import forget_sender, is_carried, note_failure, removed_worktrees, sender_of, update_sender

_GATHER_SECONDS = 30


class Sending(NamedTuple):
    """How a send went."""

    outcome: Literal["sent", "unchanged", "failed"]
    code: Code | None = None
    failure: str = ""


def send(context: Context) -> Sending:
    """For a call from a worktree under `carry_work`. A failure is remembered too."""
    root = context.place.root if context.place else Path()
    try:
        remote = context.data_folder().parcels()
        if context.checkout is None:
            raise GitError(context.git_problem)
        # Without the turns, an older parcel could land after a newer one.
        with remote.turn_of(worktree_in_name(root)):
            checkout = context.checkout.refreshed(seconds=_GATHER_SECONDS)
            context = context.for_worktree(checkout)
            manifest, cargo = make_parcel(context, checkout, time.time())
            remote.restart_clock()
            sending = _send_if_changed(own_name(context), manifest, cargo, checkout, remote)
            _clear_up_after_removed_worktrees(manifest, checkout, remote)
            return sending
    except ShelfError as error:
        cause = str(error)
    except (GitError, OSError) as error:
        cause = f"its repository could not be read ({one_line(str(error), 200)}). Check `git status` there."
    return Sending("failed", failure=note_failure(root, cause))


def send_code_after_save(context: Context, saved: CheckpointResult, workspace: Workspace) -> None:
    """The code is sent with the checkpoint, or a warning says that it stays."""
    checkout = context.checkout
    if checkout is None or not context.config.pushes or saved.git_status == "disabled":
        return
    if not is_carried(context.config, checkout.root):
        _warn_once_that_code_stays(context, checkout, saved, workspace)
    elif saved.git_status == "push_failed":  # A second wait for the same remote would only hold up the agent.
        context.warn(note_failure(checkout.root, "the push failed. `session-handoff doctor` shows why."))
    elif may_receive(context):
        _warn_of_sending(context, checkout, send(context))


def remove_from_remote(context: Context, parcel: Parcel) -> None:
    """For a parcel whose code is here."""
    try:
        context.data_folder().parcels().remove({str(parcel.name): parcel.commit})
    except ShelfError as error:
        context.warn(f"The parcel stays on the remote until its sender replaces it: {error}")
    else:
        delete_copy(parcel.name, parcel.commit)


def _send_if_changed(
    name: ParcelName, manifest: Manifest, cargo: Cargo, checkout: Checkout, remote: Shelf
) -> Sending:
    """An unchanged parcel is not sent again even if it is gone, since another machine has then applied it."""
    code, before = manifest.code, sender_of(checkout.root)
    timeless = manifest.model_dump(mode="json", exclude={"format"}) | {"sent_at": 0}
    timeless |= manifest.additions.model_dump(mode="json", exclude_defaults=True)
    content = digest(json.dumps([remote.address, name, timeless]))
    has_changed = content != before.get("content")
    if not (has_changed or before.get("failure") or before.get("has_other_parcels")):
        return Sending("unchanged", code)

    is_worth_sending = not code.is_empty or code.has_work_left_behind or bool(manifest.tasks)
    others = _parcels_of(remote, name.worktree)
    if is_worth_sending:
        others.pop(name, None)
        if has_changed:
            remote.put(str(name), pack(manifest, cargo))
    has_other_parcels = _remove_spent(others, manifest, checkout, remote)
    after: Sender = {
        "main_root": str(checkout.main_root),
        "content": content,
        "left_behind": list(code.left_behind),
        "failure": None,
        "has_other_parcels": has_other_parcels,
    }
    update_sender(checkout.root, after)
    return Sending("sent" if is_worth_sending and has_changed else "unchanged", code)


def _clear_up_after_removed_worktrees(current: Manifest, checkout: Checkout, remote: Shelf) -> None:
    """They send no more, so another worktree of the same clone removes their parcels."""
    for root in removed_worktrees(checkout.main_root):
        if not _remove_spent(_parcels_of(remote, worktree_in_name(root)), current, checkout, remote):
            forget_sender(root)


def _parcels_of(remote: Shelf, worktree: str) -> dict[ParcelName, str]:
    return {name: commit for name, commit in named(remote.versions()).items() if name.worktree == worktree}


def _remove_spent(
    parcels: dict[ParcelName, str], current: Manifest, checkout: Checkout, remote: Shelf
) -> bool:
    """Returns whether any stays."""
    spent = {
        name: commit for name, commit in parcels.items() if _is_spent(name, commit, current, checkout, remote)
    }
    remote.remove({str(name): commit for name, commit in spent.items()})
    for name, commit in spent.items():
        delete_copy(name, commit)
    return len(spent) < len(parcels)


def _is_spent(name: ParcelName, commit: str, current: Manifest, checkout: Checkout, remote: Shelf) -> bool:
    """Whether an earlier parcel has nothing left to offer."""
    if digest(current.code.branch or "").startswith(name.branch):
        return True
    fetch_parcel(remote, name, commit)
    try:
        manifest, cargo = read_copy(name, commit)
    except DamagedParcel:
        return True
    code = manifest.code
    if manifest.sent_at < current.sent_at - KEEP_SECONDS:
        return True
    if code.branch is not None and not checkout.has_branch(code.branch):
        return True
    if code.is_empty and manifest.tasks:
        return False  # No push takes its sessions anywhere.
    return is_pushed(checkout, cargo) or is_taken_along(checkout, code.tip, code.files, current.code)


def _warn_of_sending(context: Context, checkout: Checkout, sending: Sending) -> None:
    if sending.code is None:
        context.warn(sending.failure)
        return
    stays = wording.left_behind(sending.code)
    if stays != sender_of(checkout.root).get("told_of", ""):
        update_sender(checkout.root, {"told_of": stays})
        if stays:
            context.warn(f"The work was sent, but this stays on this machine: {stays}.")


def _warn_once_that_code_stays(
    context: Context, checkout: Checkout, saved: CheckpointResult, workspace: Workspace
) -> None:
    task_key = f"{saved.project_id} {saved.thread or f'on {workspace.branch}'}"
    if WARNED_THAT_CODE_STAYS.read(task_key):
        return
    files, commits = len(workspace.uncommitted or ()) + workspace.uncommitted_omitted, 0
    with suppress(GitError):
        commits = count_unpushed(checkout) if checkout.remote else 0
    if stays := wording.amount(commits, files):
        WARNED_THAT_CODE_STAYS.write(task_key, True)
        context.warn(
            f"Only the checkpoint syncs. This code stays on this machine: {stays}. "
            "To have it on another, push it, or add this folder to `carry_work` in the config."
        )
