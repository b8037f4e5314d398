"""Brings this machine's copies of other machines' parcels up to date."""

import threading
from contextlib import suppress

from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_schema import SyncStatus

from ..context import Context
from .cache import Copy, copies, copies_of
from .inbox import is_for, may_receive
from .names import name_of
from .parcel import MAX_PARCEL_BYTES, DamagedParcel


def pull_with_parcels(context: Context) -> SyncStatus:
    """Pull the checkpoints, and fetch the parcels for the call's worktree. Failures become warnings."""
    folder = context.data_folder()
    # Both ask the same remote, so asking at once costs one wait instead of two.
    listing = Listing(context) if may_receive(context) and not folder.why_no_sync else None
    status = folder.pull()
    context.forget_store()
    if listing:
        listing.wait()
    if listing and status == "pulled":
        listing.fetch()
    return status


class Listing:
    """Asks the remote for its parcels, in a thread of its own."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._answer: tuple[Shelf, list[Copy]] | ShelfError = ShelfError("Git gave no answer.")
        self._thread = threading.Thread(target=self._ask, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def fetch(self) -> None:
        """Call it after the pull, which may change the worktree's project."""
        self.wait()
        try:
            if isinstance(self._answer, ShelfError):
                raise self._answer
            self._update(*self._answer)
        except (ShelfError, OSError) as error:
            self._context.warn(f"Could not fetch the work of other machines: {error}")

    def _ask(self) -> None:
        config = self._context.config
        try:
            shelf = Shelf(config.data_repo_path, timeout=config.git_timeout_seconds)
            self._answer = shelf, copies_of(list(shelf.versions().items()))
        except ShelfError as error:
            self._answer = error

    def _update(self, shelf: Shelf, on_remote: list[Copy]) -> None:
        for copy in set(copies()) - set(on_remote):
            copy.delete()
        own = name_of(self._context)
        for copy in on_remote:
            if is_for(own, copy.name):
                fetch(shelf, copy)


def fetch(shelf: Shelf, copy: Copy) -> None:
    """Download the parcel, unless a sound copy is here. Raises ShelfError or OSError."""
    with suppress(DamagedParcel):
        copy.read()
        return
    copy.write(shelf.get(str(copy.name), copy.commit, max_bytes=MAX_PARCEL_BYTES))
