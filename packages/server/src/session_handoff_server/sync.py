"""Syncing on request: the checkpoints, and the parcels of the worktrees under `carry_work`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.text import one_line
from session_handoff_clients.disk import real_path
from session_handoff_gitsync.checkout import GitError, read_status
from session_handoff_gitsync.roots import main_root_of, other_worktrees
from session_handoff_gitsync.shelf import ShelfError
from session_handoff_schema import GitStatus, SyncStatus
from session_handoff_store.config import Config

from .caller import Caller
from .carry.closings import send_closings
from .carry.fetch import fetch_parcels, named
from .carry.own import SHARED_IDENTITY, shares_identity
from .carry.send import HOW_TO_CARRY, Sending, code_that_stays, send
from .carry.senders import failure_of, is_carried, is_whole_clone, known_senders, note_failure
from .context import Context, data_folder, open_context, presentable
from .folders import from_home, working_folder, worktree_of
from .gather.parcels import fetched_parcels, may_receive, offered, waiting_among

__all__ = ["Delivery", "SyncResult", "data_folder", "exchange_parcels", "failed_sends", "sync"]


class SyncResult(NamedTuple):
    """How the pull and the push went."""

    sync_status: SyncStatus
    git_status: GitStatus
    warnings: list[str]


class Delivery(NamedTuple):
    """How the exchange of parcels went."""

    news: list[str]
    """A sentence on each parcel that was sent, or that waits for this worktree."""
    warnings: list[str]
    has_failed: bool


def sync(config: Config) -> SyncResult:
    """Commit stragglers, pull and push the checkpoints, whatever `sync_mode` says."""
    folder = data_folder(config)
    return SyncResult(*folder.sync(), presentable(folder.warnings))


def exchange_parcels(config: Config, after: SyncResult) -> Delivery:
    """Send the work of each worktree under `carry_work`, and fetch what waits for the current one."""
    roots = _senders(config)
    if after.sync_status != "pulled":
        failures = [
            note_failure(root, "the sync failed. `session-handoff doctor` shows why.") for root in roots
        ]
        return Delivery([], presentable(failures), bool(failures))
    here = open_context(config, Caller("cli"))
    fetch_parcels(here)
    send_closings(here)
    _warn_if_code_stays(here)
    sendings = {root: send(open_context(config, Caller("cli", root)), even_if_lost=True) for root in roots}
    news = [
        f"Sent the work in {from_home(str(root))}: {wording.contents(sending.code)}."
        for root, sending in sendings.items()
        if sending.outcome == "sent" and sending.code
    ]
    parcels, _ = fetched_parcels(here)
    now = time.time()
    news += wording.offers(offered(here, parcels, waiting_among(here, parcels), now), now)
    warnings = [_warning(root, sending) for root, sending in sendings.items()]
    has_failed = any(sending.outcome == "failed" for sending in sendings.values())
    warnings += [] if has_failed else [identity_problem(config) or ""]
    return Delivery(
        list(map(one_line, news)), presentable(filter(None, [*warnings, *here.warnings()])), has_failed
    )


def failed_sends(config: Config) -> list[str]:
    """A sentence for each worktree whose last send failed."""
    return presentable(filter(None, (failure_of(config, root) for root in known_senders(config))))


def identity_problem(config: Config) -> str | None:
    """What to do, if another computer sends as this machine. A remote that fails is reported elsewhere."""
    with suppress(ShelfError, OSError):
        remote = data_folder(config).parcels()
        if shares_identity(remote, named(remote.versions())):
            return f"Two computers count as one machine: {SHARED_IDENTITY}"
    return None


def _warn_if_code_stays(context: Context) -> None:
    checkout = context.checkout
    if checkout is None or not may_receive(context) or is_carried(context.config, checkout.root):
        return
    with suppress(GitError):
        if stays := code_that_stays(checkout, len(read_status(checkout).paths)):
            folder = from_home(str(checkout.root))
            context.warn(f"{folder} does not send its work, so this stays here: {stays}. {HOW_TO_CARRY}")


def _senders(config: Config) -> list[Path]:
    """The current worktree, those in or directly below a listed folder, and those that have sent before.

    Where `connect` took in a whole clone, its other worktrees count too.
    """
    listed = [real_path(folder) for folder in config.carry_work]
    below = [git.parent for folder in listed for git in sorted(folder.glob("*/.git"))]
    folders = filter(None, [working_folder(), *listed, *below, *known_senders(config)])
    roots = list(filter(None, map(worktree_of, folders)))
    linked = [
        other for root in roots if is_whole_clone(main_root_of(root)) for other in other_worktrees(root)
    ]
    return [root for root in dict.fromkeys([*roots, *linked]) if is_carried(config, root)]


def _warning(root: Path, sending: Sending) -> str:
    stays = wording.stays_here(sending.code) if sending.code else ""
    return f"In {from_home(str(root))}, this stays on this machine: {stays}." if stays else sending.failure
