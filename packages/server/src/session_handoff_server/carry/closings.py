"""Tells the other machines which unsaved sessions were closed here.

A clone sends that in a parcel of its own, which holds only session ids and times. So it needs no
`carry_work`, and no apply removes it.
"""

import platform
import time
from pathlib import Path

from session_handoff_briefing.facts import REACH_SECONDS
from session_handoff_gitsync.cargo import Cargo
from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_schema.parcel import Additions, Code, Manifest
from session_handoff_store.state import CLOSINGS

from ..context import Context
from ..gather.parcel_file import pack
from ..gather.parcels import ParcelName, may_receive, own_name, worktree_in_name
from .fetch import CLOSINGS_BRANCH, MAX_CLOSINGS, named
from .own import is_from_worktree, is_own, put_own, remove_own
from .senders import remote_takes_no_parcels

_NO_CODE = Code(branch=None, tip=None, bases=(), commits=0, files={}, left_behind={})


def note_closed(context: Context, up_to: dict[str, float]) -> None:
    """Keep these sessions' ids for the next `send_closings`."""
    if context.checkout and up_to:
        key = str(context.checkout.main_root)
        earlier = CLOSINGS.read(key)
        CLOSINGS.write(key, {"up_to": (earlier["up_to"] if earlier else {}) | up_to, "is_sent": False})


def send_closings(context: Context) -> None:
    """Send what is new, and take back what is too old to be told anyway. A failure is a warning."""
    checkout = context.checkout
    record = CLOSINGS.read(str(checkout.main_root)) if checkout else None
    if not (checkout and record and may_receive(context)) or remote_takes_no_parcels():
        return
    latest = sorted(record["up_to"].items(), key=lambda each: each[1])[-MAX_CLOSINGS:]
    up_to = {session_id: at for session_id, at in latest if at > time.time() - REACH_SECONDS}
    if record["is_sent"] and up_to:
        return
    root = checkout.main_root
    name = own_name(context)._replace(worktree=worktree_in_name(root), branch=CLOSINGS_BRANCH)
    try:
        remote = context.data_folder().parcels()
        with remote.turn_of(name.worktree):
            _replace(remote, name, root, up_to)
    except (ShelfError, OSError) as error:
        context.warn(f"The other machines have not heard what was closed here: {error}")
        return
    if CLOSINGS.read(str(root)) != record:
        return  # More was closed meanwhile.
    if up_to:
        CLOSINGS.write(str(root), {"up_to": up_to, "is_sent": True})
    else:
        CLOSINGS.remove(str(root))


def _replace(remote: Shelf, name: ParcelName, root: Path, up_to: dict[str, float]) -> None:
    earlier = {
        each: commit
        for each, commit in named(remote.versions()).items()
        if each.branch == CLOSINGS_BRANCH and is_from_worktree(each, root)
    }
    if up_to:
        manifest = Manifest(
            sent_at=time.time(),
            host=platform.node(),
            folder="",
            code=_NO_CODE,
            additions=Additions(closed=up_to),
        )
        put_own(remote, name, pack(manifest, Cargo(_NO_CODE, b"", {})), root, over=earlier.pop(name, ""))
    remove_own(remote, {each: commit for each, commit in earlier.items() if is_own(remote, each, commit)})
