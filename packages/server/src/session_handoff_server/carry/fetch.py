"""Pulls the checkpoints, and brings this machine's copies of parcels up to date. Failures become warnings.

Without sync a start needs only `pull`, so the slow imports wait inside the functions.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING

from session_handoff_gitsync.background import Early
from session_handoff_schema import SyncStatus
from session_handoff_store.files import replace_file
from session_handoff_store.state import DISMISSED_AT, UNDONE_AT

from ..context import Context
from ..gather.parcel_file import MAX_PARCEL_BYTES, DamagedParcel
from ..gather.parcels import (
    KEEP_SECONDS,
    ParcelName,
    copies,
    copy_of,
    delete_copy,
    may_receive,
    own_name,
    parse_name,
    read_copy,
)
from .senders import failure_of

if TYPE_CHECKING:
    from session_handoff_gitsync.shelf import Shelf

CLOSINGS_BRANCH = "0" * 12
"""In place of a branch's digest, it names the parcel that tells which sessions were closed."""
MAX_CLOSINGS = 200
NOT_FETCHED = "Could not fetch the work of other machines"


def pull(context: Context, sync: str | None = None) -> None:
    """Pull if `sync`, or else the configuration, says so. Warn if this worktree's last send failed."""
    if (sync or context.config.sync_mode) != "none":
        context.sync_status = pull_with_parcels(context)
    if context.place and (failure := failure_of(context.config, context.place.root)):
        context.warn(failure)


def pull_with_parcels(context: Context) -> SyncStatus:
    """Pull the checkpoints, and fetch the parcels for the worktree."""
    from session_handoff_gitsync.shelf import ShelfError

    folder, remote = context.data_folder(), None
    with suppress(ShelfError):  # The pull meets the same fault, and reports it.
        remote = folder.parcels() if may_receive(context) else None
    # Both ask the same remote, so asking at once costs one wait instead of two.
    listing = Early(remote.versions if remote else dict)
    status = folder.pull()
    context.reread_store()
    if remote and status == "pulled":
        with _failing_with_a_warning(context):
            _update_copies(context, remote, listing.wait())
    return status


def fetch_parcels(*contexts: Context) -> None:
    """For a call that has pulled already. One question to the remote serves all the worktrees."""
    if receivers := list(filter(may_receive, contexts)):
        with _failing_with_a_warning(receivers[0]):
            remote = receivers[0].data_folder().parcels()
            versions = remote.versions()
            for context in receivers:
                _update_copies(context, remote, versions)


def fetch_parcel(remote: "Shelf", name: ParcelName, commit: str) -> None:
    """Download the parcel, unless a sound copy is here. Raises ShelfError or OSError."""
    with suppress(DamagedParcel):
        read_copy(name, commit)
        return
    replace_file(copy_of(name, commit), remote.get(str(name), commit, max_bytes=MAX_PARCEL_BYTES))


def named(versions: dict[str, str]) -> dict[ParcelName, str]:
    """The commit of each parcel on the remote whose name we understand."""
    return {name: commit for text, commit in sorted(versions.items()) if (name := parse_name(text))}


def _update_copies(context: Context, remote: "Shelf", versions: dict[str, str]) -> None:
    on_remote = named(versions)
    for name, commit in set(copies()) - on_remote.items():
        undone_at = UNDONE_AT.read(f"{name}.{commit}") or 0
        if name in on_remote or undone_at < time.time() - KEEP_SECONDS:
            delete_copy(name, commit)
    for name, commit in on_remote.items():
        if name.is_for(own_name(context)):
            fetch_parcel(remote, name, commit)
            if name.branch == CLOSINGS_BRANCH:
                _dismiss_closed(name, commit)


def _dismiss_closed(name: ParcelName, commit: str) -> None:
    """What another machine closed is closed here too."""
    with suppress(DamagedParcel):
        manifest, _ = read_copy(name, commit)
        for session_id, up_to in islice(manifest.additions.closed.items(), MAX_CLOSINGS):
            if up_to > (DISMISSED_AT.read(session_id) or 0):
                DISMISSED_AT.write(session_id, min(up_to, time.time()))


@contextmanager
def _failing_with_a_warning(context: Context) -> Iterator[None]:
    from session_handoff_gitsync.shelf import ShelfError

    try:
        yield
    except (ShelfError, OSError) as error:
        context.warn(f"{NOT_FETCHED}: {error}")
