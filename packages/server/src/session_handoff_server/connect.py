"""Setting up sync on a machine in one step, and ending it."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.text import names
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.connecting import ConnectError, Probe, attached, probe
from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_store import state
from session_handoff_store.config import Config, app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import make_folder
from session_handoff_store.identity import machine_digest, renew_machine_digest
from session_handoff_store.projects import Place
from session_handoff_store.setup import turn_off_sync, turn_on_sync

from .caller import Caller
from .carry.fetch import named
from .carry.own import is_own, remove_own
from .carry.senders import carry_whole_clone, is_listed, update_sender
from .context import data_folder, open_context, presentable
from .folders import is_ignored, is_project_folder
from .gather.parcels import copies, delete_copy, parse_name
from .sync import SyncResult, sync

__all__ = ["Connected", "connect"]

_MIN_SECONDS = 60  # The first sync may bring every checkpoint at once.
_NEW_REPOSITORY = "Create an empty private repository for the checkpoints, and give its address."
# A host offers to put these into a new repository.
_BOILERPLATE = re.compile(r"(?i)(readme|licen[cs]e)(\.\w+)?|\.git\w+")


class Connected(NamedTuple):
    """The first sync, and the folder whose work is now carried, if that was asked for."""

    first_sync: SyncResult
    carried: Path | None
    refuses_code: bool = False
    """Code was to travel, but the remote takes only branches and tags."""


class Disconnected(NamedTuple):
    """The remote that this machine synced with, if it had one, and how many parcels were taken off it."""

    address: str | None
    removed: int = 0


def connect(config: Config, url: str, caller: Caller, *, carry_work: bool = False) -> Connected:
    """Make the data folder a repository with this remote, sync it, and turn `sync_mode` on.

    Raises:
        HandoffError: The remote cannot be used. The configuration and the data folder are as they were.
    """
    config = config._replace(git_timeout_seconds=max(config.git_timeout_seconds, _MIN_SECONDS))
    # Git runs in the data folder, where a relative path would mean another place.
    url = os.path.abspath(url) if os.path.isdir(url) else url.strip()
    context = open_context(config, caller)
    checkout = context.checkout
    if checkout and checkout.root == config.data_repo_path.resolve():
        checkout = None
    try:
        carried = _folder_to_carry(config, checkout) if carry_work else None
        connected = _connect(config, url, checkout, carried)
    except (ConnectError, GitError, OSError) as error:
        raise HandoffError(f"Not connected: {presentable([str(error)])[0]}") from None
    if checkout:
        context.keep_identity(time.time())
    return connected


def current_remote(config: Config) -> str:
    """The address that this machine syncs with. Raises HandoffError."""
    try:
        return data_folder(config).parcels().address_as_given
    except ShelfError:
        raise HandoffError(f"This machine has no remote yet. {_NEW_REPOSITORY}") from None


def disconnect(config: Config) -> Disconnected:
    """Turn sync off, take this machine's parcels off the remote, and forget that. Checkpoints stay.

    Raises:
        HandoffError: The config cannot be written, or the remote failed. A second run finishes it.
    """
    turn_off_sync(config)
    state.WHOLE_CLONES.remove("all")
    state.REMOTE_TAKES_NO_PARCELS.remove("all")
    folder = data_folder(config._replace(git_timeout_seconds=max(config.git_timeout_seconds, _MIN_SECONDS)))
    health = None if folder.why_no_sync else folder.inspect(network=False)
    if health is None or not (health.remote or health.problem):
        return Disconnected(None)
    try:
        remote = folder.parcels()
        done = Disconnected(presentable([remote.address_as_given])[0], _take_back_parcels(remote))
        remote.detach()  # An open session still has the old configuration, and would go on sending.
    except (ShelfError, OSError) as error:
        cause = presentable([str(error)])[0].replace("session-handoff sync", "session-handoff disconnect")
        raise HandoffError(
            f"Sync is off, but this machine's parcels may still be on the remote: {cause}"
        ) from None
    return done


def become_new_machine() -> None:
    """Part this computer from the one whose home folder it shares. Raises HandoffError."""
    try:
        renew_machine_digest()
    except OSError as error:
        raise HandoffError(f"Cannot write in {app_folder()}: {error.strerror}. Make it writable.") from None


def _take_back_parcels(remote: Shelf) -> int:
    listing = remote.listing()
    own = {name: commit for name, commit in named(listing.versions).items() if is_own(remote, name, commit)}
    marks = [
        mark
        for mark in listing.marks
        if (name := parse_name(mark.name)) and machine_digest().startswith(name.machine)
    ]
    remove_own(remote, own, marks)
    for name, commit in copies():
        delete_copy(name, commit)
    for sender in state.SENDERS.read_all():  # After the next `connect`, unchanged work is sent again.
        update_sender(Path(sender["root"]), {"content": "", "failure": None})
    return len(own)


def _connect(config: Config, url: str, checkout: Checkout | None, carry: Path | None) -> Connected:
    if not config.git_enabled:
        raise ConnectError("`git_enabled` is false in the config. Set it to true.")
    if checkout and _is_remote_of(checkout, url):
        raise ConnectError(f"that is this code repository's own remote. {_NEW_REPOSITORY}")
    found = probe(url, timeout=config.git_timeout_seconds)
    _check_it_holds_no_code(found, checkout)
    make_folder(config.data_repo_path)
    with attached(config.data_repo_path, url, found.branch, hash_name=found.hash_name):
        first_sync = sync(config)
        if first_sync.sync_status != "pulled" or first_sync.git_status not in ("pushed", "skipped"):
            raise ConnectError(f"the first sync failed. {' '.join(first_sync.warnings)}")
        refuses_code = bool(carry or config.carry_work) and not _takes_parcels(config)
        carry = None if refuses_code else carry
        turn_on_sync(config, carry=None if carry and is_listed(config, carry) else carry)
    state.REMOTE_TAKES_NO_PARCELS.write("all", refuses_code)
    if carry:
        carry_whole_clone(carry)
    return Connected(first_sync, carry, refuses_code)


def _takes_parcels(config: Config) -> bool:
    try:
        return data_folder(config).parcels().takes_parcels()
    except ShelfError as error:
        raise ConnectError(str(error)) from None


def _folder_to_carry(config: Config, checkout: Checkout | None) -> Path:
    if checkout is None:
        raise ConnectError(
            "--carry-work needs a code repository. Run this in the one whose work should travel."
        )
    if is_ignored(checkout.root, config.ignore_folders):
        raise ConnectError(
            "this folder is under `ignore_folders`, so it sends nothing. Take it off that list."
        )
    can_take_clone = is_project_folder(checkout.main_root) and not is_ignored(
        checkout.main_root, config.ignore_folders
    )
    return checkout.main_root if can_take_clone else checkout.root


def _is_remote_of(checkout: Checkout, url: str) -> bool:
    """One repository has several addresses, such as an ssh and an https one."""
    urls = re.findall(r"(?m)\t(.+) \((?:fetch|push)\)", checkout.git("remote", "--verbose").stdout)
    wanted, *own = (
        Place(checkout.root, checkout.main_root, each).workspace().repository
        for each in (url, *urls, str(checkout.main_root))
    )
    return wanted in own


def _check_it_holds_no_code(found: Probe, checkout: Checkout | None) -> None:
    if checkout and found.commit and checkout.has_commit(found.commit):
        raise ConnectError(f"that remote holds this code repository's own history. {_NEW_REPOSITORY}")
    strangers = [name for name in found.top_level if not _BOILERPLATE.fullmatch(name)]
    if strangers and "projects" not in strangers:
        raise ConnectError(f"that remote holds other files ({names(strangers)}). {_NEW_REPOSITORY}")
