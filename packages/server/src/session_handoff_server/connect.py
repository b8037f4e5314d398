"""Setting up sync on a machine, in one step."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.text import names
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.connecting import ConnectError, Probe, attached, probe
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import make_folder
from session_handoff_store.projects import Place
from session_handoff_store.setup import turn_on_sync

from .caller import Caller
from .carry.senders import is_carried
from .context import open_context, presentable
from .folders import is_ignored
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


def connect(config: Config, url: str, caller: Caller, *, carry_work: bool = False) -> Connected:
    """Make the data folder a repository with this remote, sync it, and turn `sync_mode` on.

    Raises:
        HandoffError: The remote cannot be used. The configuration and the data folder are as they were.
    """
    config = config._replace(git_timeout_seconds=max(config.git_timeout_seconds, _MIN_SECONDS))
    # Git runs in the data folder, where a relative path would mean another place.
    url = os.path.abspath(url) if os.path.isdir(url) else url.strip()
    checkout = open_context(config, caller).checkout
    if checkout and checkout.root == config.data_repo_path.resolve():
        checkout = None
    try:
        carried = _folder_to_carry(config, checkout) if carry_work else None
        first_sync = _connect(
            config, url, checkout, None if carried and is_carried(config, carried) else carried
        )
    except (ConnectError, GitError, OSError) as error:
        raise HandoffError(f"Not connected: {presentable([str(error)])[0]}") from None
    return Connected(first_sync, carried)


def _connect(config: Config, url: str, checkout: Checkout | None, carry: Path | None) -> SyncResult:
    if not config.git_enabled:
        raise ConnectError("`git_enabled` is false in the config. Set it to true.")
    if checkout and _is_remote_of(checkout, url):
        raise ConnectError(f"that is this code repository's own remote. {_NEW_REPOSITORY}")
    found = probe(url, timeout=config.git_timeout_seconds)
    _check_it_holds_no_code(found, checkout)
    make_folder(config.data_repo_path)
    with attached(config.data_repo_path, url, found.branch):
        first_sync = sync(config)
        if first_sync.sync_status != "pulled" or first_sync.git_status not in ("pushed", "skipped"):
            raise ConnectError(f"the first sync failed. {' '.join(first_sync.warnings)}")
        turn_on_sync(config, carry=carry)
    return first_sync


def _folder_to_carry(config: Config, checkout: Checkout | None) -> Path:
    if checkout is None:
        raise ConnectError(
            "--carry-work needs a code repository. Run this in the one whose work should travel."
        )
    if is_ignored(checkout.root, config.ignore_folders):
        raise ConnectError(
            "this folder is under `ignore_folders`, so it sends nothing. Take it off that list."
        )
    return checkout.main_root if checkout.root.is_relative_to(checkout.main_root) else checkout.root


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
