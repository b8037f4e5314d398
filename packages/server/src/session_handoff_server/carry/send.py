"""Replaces a worktree's parcel on the remote, and removes those that are no longer needed."""

import platform
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.sent import tasks_to_send
from session_handoff_briefing.tasks import tasks_of
from session_handoff_briefing.text import one_line
from session_handoff_gitsync.cargo import Cargo, is_pushed, is_taken_along
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.limits import MAX_FILES
from session_handoff_gitsync.outgoing import count_unpushed
from session_handoff_gitsync.outgoing import gather as gather_code
from session_handoff_gitsync.shelf import Listing, Mark, Shelf, ShelfError
from session_handoff_schema import CheckpointResult, Workspace
from session_handoff_schema.parcel import Applied, Code, Manifest
from session_handoff_store.identity import digest
from session_handoff_store.redaction import credentials_in, holds_credential
from session_handoff_store.state import APPLYING, TRAVELLED, WARNED_THAT_CODE_STAYS, Sender

from ..context import Context
from ..folders import from_home, is_ignored
from ..gather.applies import received
from ..gather.facts import gather
from ..gather.parcel_file import DamagedParcel, pack, tidied
from ..gather.parcels import (
    KEEP_SECONDS,
    Parcel,
    ParcelName,
    delete_copy,
    last_applied,
    may_receive,
    own_name,
    parse_name,
    read_copy,
    worktree_in_name,
)
from .closings import send_closings
from .fetch import CLOSINGS_BRANCH, fetch_parcel, named
from .own import content_digest, is_from_worktree, is_own, put_own, remove_own, sent_commits
from .senders import (
    forget_sender,
    is_carried,
    note_failure,
    remote_takes_no_parcels,
    removed_worktrees,
    sender_of,
    update_sender,
)

_GATHER_SECONDS = 30
_MAX_TRAVELLED = 4000
HOW_TO_CARRY = "To have it on another, push it, or run `session-handoff connect --carry-work` here."


class Sending(NamedTuple):
    """How a send went."""

    outcome: Literal["sent", "unchanged", "failed"]
    code: Code | None = None
    failure: str = ""


def send(context: Context, *, even_if_lost: bool = False) -> Sending:
    """For a call from a worktree that sends its work. A failure is remembered too.

    With `even_if_lost`, an unchanged parcel is sent again if it is gone though nobody applied it.
    """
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
            sending = _send_if_changed(
                own_name(context), manifest, cargo, checkout, remote, even_if_lost=even_if_lost
            )
            _clear_up_after_removed_worktrees(manifest, checkout, remote)
        return sending
    except ShelfError as error:
        cause = str(error)
    except (GitError, OSError) as error:
        cause = f"its repository could not be read ({one_line(str(error), 200)}). Check `git status` there."
    return Sending("failed", failure=note_failure(root, cause))


def is_sent(context: Context, checkout: Checkout) -> bool:
    """Whether a send would have nothing to do. It uses no network."""
    before = sender_of(checkout.root)
    try:
        checkout = checkout.refreshed(seconds=_GATHER_SECONDS)
        context = context.for_worktree(checkout)
        manifest, _ = make_parcel(context, checkout, time.time())
        content = content_digest(context.data_folder().parcels(), own_name(context), manifest)
    except (ShelfError, GitError, OSError):
        return False
    is_empty = manifest.code.is_empty and not manifest.tasks
    return not before.get("failure") and (content == before["content"] if "content" in before else is_empty)


def send_code_after_save(context: Context, saved: CheckpointResult, workspace: Workspace) -> None:
    """The code is sent with the checkpoint, or a warning says that it stays."""
    checkout = context.checkout
    if checkout is None or not context.config.pushes or saved.git_status == "disabled":
        return
    if saved.git_status == "pushed":
        send_closings(context)
    if not is_carried(context.config, checkout.root):
        _warn_once_that_code_stays(context, checkout, saved, workspace)
    elif saved.git_status == "push_failed":  # A second wait for the same remote would only hold up the agent.
        context.warn(note_failure(checkout.root, "the push failed. `session-handoff doctor` shows why."))
    elif may_receive(context):
        _warn_of_sending(context, checkout, send(context))


def remove_from_remote(context: Context, parcel: Parcel) -> None:
    """For a parcel whose code is here."""
    try:
        context.data_folder().parcels().remove_applied(str(parcel.name), parcel.commit)
    except ShelfError as error:
        context.warn(f"The parcel stays on the remote until its sender replaces it: {error}")
    else:
        delete_copy(parcel.name, parcel.commit)


def code_that_stays(checkout: Checkout, uncommitted_files: int) -> str:
    """For a worktree that does not send. It is empty if there is none, or nothing can be done about it."""
    if remote_takes_no_parcels():
        return ""
    commits = 0
    with suppress(GitError):
        commits = count_unpushed(checkout) if checkout.remote else 0
    return wording.amount(commits, uncommitted_files)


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
    # A receiver takes only so many paths, so the latest are listed. It keeps the others' files.
    dropped = [path for path in dict.fromkeys([*applied, *stored]) if path in cargo.dropped]
    cargo = cargo._replace(dropped=frozenset(dropped[:MAX_FILES]))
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


def _send_if_changed(
    name: ParcelName,
    manifest: Manifest,
    cargo: Cargo,
    checkout: Checkout,
    remote: Shelf,
    *,
    even_if_lost: bool,
) -> Sending:
    code, before = manifest.code, sender_of(checkout.root)
    content = content_digest(remote, name, manifest)
    has_changed = content != before.get("content")
    is_worth_sending = not code.is_empty or code.has_work_left_behind or bool(manifest.tasks)
    may_be_lost = even_if_lost and is_worth_sending
    if not (has_changed or may_be_lost or before.get("failure") or before.get("has_other_parcels")):
        return Sending("unchanged", code)

    listing = remote.listing()
    others, marks = _parcels_of(listing, checkout.root), _marks_of(listing, checkout.root)
    over = others.pop(name, "") if is_worth_sending else ""
    must_send = is_worth_sending and (has_changed or (may_be_lost and _is_lost(name, over, marks, remote)))
    if must_send:
        put_own(remote, name, pack(manifest, cargo), checkout.root, over=over, marks=marks)
    spent_marks = marks if has_changed and not must_send else []
    has_other_parcels = _remove_spent(others, spent_marks, manifest, checkout, remote)
    after: Sender = {
        "main_root": str(checkout.main_root),
        "content": content,
        "left_behind": list(code.left_behind),
        "failure": None,
        "has_other_parcels": has_other_parcels,
    }
    update_sender(checkout.root, after)
    return Sending("sent" if must_send else "unchanged", code)


def _is_lost(name: ParcelName, on_remote: str, marks: list[Mark], remote: Shelf) -> bool:
    """Whether the last parcel that was sent under this name is gone, though nobody applied it."""
    commits = sent_commits(name)
    if not commits or Mark(str(name), commits[-1]) in marks:
        return False
    return not (on_remote and is_own(remote, name, on_remote))


def _clear_up_after_removed_worktrees(current: Manifest, checkout: Checkout, remote: Shelf) -> None:
    """They send no more, so another worktree of the same clone removes their parcels."""
    for root in removed_worktrees(checkout.main_root):
        listing = remote.listing()
        if not _remove_spent(_parcels_of(listing, root), _marks_of(listing, root), current, checkout, remote):
            forget_sender(root)


def _parcels_of(listing: Listing, root: Path) -> dict[ParcelName, str]:
    return {
        name: commit
        for name, commit in named(listing.versions).items()
        if name.branch != CLOSINGS_BRANCH and is_from_worktree(name, root)
    }


def _marks_of(listing: Listing, root: Path) -> list[Mark]:
    return [
        mark for mark in listing.marks if (name := parse_name(mark.name)) and is_from_worktree(name, root)
    ]


def _remove_spent(
    parcels: dict[ParcelName, str], marks: list[Mark], current: Manifest, checkout: Checkout, remote: Shelf
) -> bool:
    """Returns whether any of this machine's own stays."""
    own = {name: commit for name, commit in parcels.items() if is_own(remote, name, commit)}
    spent = {
        name: commit for name, commit in own.items() if _is_spent(name, commit, current, checkout, remote)
    }
    remove_own(remote, spent, marks)
    return len(spent) < len(own)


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
    stays = wording.stays_here(sending.code)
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
    if stays := code_that_stays(checkout, len(workspace.uncommitted or ()) + workspace.uncommitted_omitted):
        WARNED_THAT_CODE_STAYS.write(task_key, True)
        context.warn(f"Only the checkpoint syncs. This code stays on this machine: {stays}. {HOW_TO_CARRY}")
