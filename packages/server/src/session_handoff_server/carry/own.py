"""Tells which parcels this machine sent, since it may replace or remove no others.

A parcel's name cannot tell: two computers with a copied home folder use the same names. Its commit can.
"""

import json
import platform
import time
import zipfile
from collections.abc import Collection
from pathlib import Path

from session_handoff_gitsync.shelf import Mark, Shelf, ShelfError
from session_handoff_schema.parcel import Manifest
from session_handoff_store.config import app_folder
from session_handoff_store.identity import digest, machine_digest
from session_handoff_store.state import SENDERS, SENT_PARCELS

from ..gather.parcel_file import DamagedParcel, unpack
from ..gather.parcels import KEEP_SECONDS, ParcelName, copy_of, delete_copy, read_copy, worktree_in_name
from .fetch import fetch_parcel

SHARED_IDENTITY = (
    "a parcel on the remote has this machine's name, but was not sent from here, as happens when a home "
    "folder is copied. It is left alone. To part the two computers, run `session-handoff sync --new-machine` "
    "on the newer one."
)
_KEPT_COMMITS = 50  # A push that fails may have landed or not, so the earlier ones count too.


def put_own(
    remote: Shelf, name: ParcelName, content: bytes, root: Path, *, over: str, marks: Collection[Mark] = ()
) -> None:
    """Send a parcel in place of the commit `over`, which is "" if there is none. Raises ShelfError."""
    if over and not is_own(remote, name, over):
        raise ShelfError(SHARED_IDENTITY)
    try:
        unpack(content)  # The receiver's own check, so that the two cannot disagree.
    except DamagedParcel as error:
        raise ShelfError(
            f"no machine would take its parcel, since {error}. "
            "Push the work, or have Git ignore the files that are no part of it."
        ) from None

    def remember(commit: str) -> None:
        earlier = [each for each in sent_commits(name) if each != over][-_KEPT_COMMITS:]
        commits = [*earlier, *filter(None, [over]), commit]
        host, inode = _this_computer()
        if not SENT_PARCELS.write(
            str(name), {"root": str(root), "commits": commits, "host": host, "inode": inode}
        ):
            raise ShelfError(f"cannot write in {app_folder()}. Free some space, or make it writable.")

    remote.put(str(name), content, over=over, marks=marks, before_push=remember)


def remove_own(remote: Shelf, parcels: dict[ParcelName, str], marks: Collection[Mark] = ()) -> None:
    remote.remove({str(name): commit for name, commit in parcels.items()}, marks=marks)
    for name, commit in parcels.items():
        delete_copy(name, commit)
        SENT_PARCELS.remove(str(name))


def sent_commits(name: ParcelName) -> list[str]:
    """The latest is last. A renamed host keeps its folder, and a restored backup its name; a copy neither."""
    record = SENT_PARCELS.read(str(name))
    if record is None:
        return []
    host, inode = _this_computer()
    return record["commits"] if record["host"] == host or record["inode"] == inode else []


def is_from_worktree(name: ParcelName, root: Path) -> bool:
    """Going by its name, which may be from before `sync --new-machine`."""
    record = SENT_PARCELS.read(str(name))
    return record["root"] == str(root) if record else name.worktree == worktree_in_name(root)


def is_own(remote: Shelf, name: ParcelName, commit: str) -> bool:
    """Whether this machine sent that version. Raises ShelfError or OSError."""
    if commit in sent_commits(name):
        return True
    if not machine_digest().startswith(name.machine):
        return False
    fetch_parcel(remote, name, commit)
    try:
        manifest, _ = read_copy(name, commit)
    except DamagedParcel:
        return True  # Nobody can apply it.
    is_this_host = manifest.host == platform.node()
    if _is_from_0_2(name, commit):
        return is_this_host or _fits_a_sender(remote, name, manifest)
    return is_this_host and manifest.sent_at < time.time() - KEEP_SECONDS  # Its record may have expired.


def shares_identity(remote: Shelf, parcels: dict[ParcelName, str]) -> bool:
    """Whether another computer sends under this machine's name. Raises ShelfError or OSError."""
    under_our_name = (each for each in parcels.items() if machine_digest().startswith(each[0].machine))
    return not all(is_own(remote, name, commit) for name, commit in under_our_name)


def content_digest(remote: Shelf, name: ParcelName, manifest: Manifest) -> str:
    """It changes when there is something new to send. Release 0.2 computes the same."""
    timeless = manifest.model_dump(mode="json", exclude={"format"}) | {"sent_at": 0}
    timeless |= manifest.additions.model_dump(mode="json", exclude_defaults=True)
    return digest(json.dumps([remote.address, name, timeless]))


def _is_from_0_2(name: ParcelName, commit: str) -> bool:
    """That release recorded no commits."""
    with zipfile.ZipFile(copy_of(name, commit)) as archive:
        return "additions.json" not in archive.namelist()


def _fits_a_sender(remote: Shelf, name: ParcelName, manifest: Manifest) -> bool:
    """Whether a worktree's record speaks of it. That outlasts a change of the host's name."""
    return any(
        sender.get("content") == content_digest(remote, name, manifest) or sender.get("has_other_parcels")
        for sender in SENDERS.read_all()
        if worktree_in_name(Path(sender["root"])) == name.worktree
    )


def _this_computer() -> tuple[str, int]:
    return platform.node(), app_folder().stat().st_ino
