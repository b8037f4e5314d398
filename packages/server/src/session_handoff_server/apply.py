"""Bringing another machine's code into this worktree."""

import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.text import count, names, one_line
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.incoming import Past, Plan, Refusal, carry_out, make_plan
from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_schema.parcel import Applied
from session_handoff_store import state
from session_handoff_store.config import Config, app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import make_folder

from ._parcels import wording
from ._parcels.fetching import pull_with_parcels
from ._parcels.inbox import KEEP_SECONDS, Inbox, Offer, Received, may_receive
from ._parcels.ledger import noted
from ._parcels.receipts import Receipt, keep_receipt
from .caller import Caller
from .context import Context, data_folder, open_context

__all__ = ["Report", "apply"]

_GIT_SECONDS = 300


class Report(NamedTuple):
    """What was done, or would be, in sentences."""

    lines: list[str]
    warnings: list[str]


def apply(config: Config, caller: Caller, *, branch: str | None = None, dry_run: bool = False) -> Report:
    """Fetch the parcels, and apply the latest of that branch.

    Raises:
        HandoffError: It was refused, and nothing was changed; or it failed, and a second run finishes it.
    """
    context = open_context(config, caller)
    checkout = _checkout(context)
    is_fresh = pull_with_parcels(context) == "pulled"
    inbox = Inbox(context)
    received = _unfinished(checkout, inbox, branch) or inbox.choose(branch)
    if received is None:
        return _nothing_to_apply(context, inbox, branch, is_fresh=is_fresh, dry_run=dry_run)
    plan = _plan(checkout, inbox, received)
    backup = app_folder() / "replaced" / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}"
    if not dry_run:
        _carry_out(checkout, received, plan, backup)
        _acknowledge(context, checkout.root, received, is_online=is_fresh)
    others = [wording.offer(Offer(each, is_default=False)) for each in inbox.waiting if each is not received]
    return Report([*_describe(received, plan, None if dry_run else backup), *others], context.warnings())


def _checkout(context: Context) -> Checkout:
    if context.checkout is None:
        cause = context.git_problem or "this folder is not in a Git repository"
        raise HandoffError(
            f"Nothing was changed: {cause}. Run `session-handoff apply` in a clone of the project."
        )
    if not may_receive(context):
        raise HandoffError(
            "Nothing was changed: this folder is under `ignore_folders`. Take it off that list."
        )
    if data_folder(context.config).why_no_sync:
        raise HandoffError(
            "Nothing was changed: this machine does not sync. Run `session-handoff connect URL`."
        )
    try:
        return Checkout(context.checkout.root, seconds=_GIT_SECONDS)
    except GitError as error:
        raise HandoffError(f"Nothing was changed: {error}. Check `git status` here.") from None


def _begun(root: Path) -> Applied | None:
    """What an apply that was killed had begun to bring."""
    stored = state.APPLYING.read(str(root))
    return Applied(parcel=stored[0], tip=stored[1], files=stored[2]) if stored else None


def _unfinished(checkout: Checkout, inbox: Inbox, branch: str | None) -> Received | None:
    begun = _begun(checkout.root)
    fitting = (each for each in inbox.received if branch in (None, each.branch))
    return next((each for each in fitting if _applied(each) == begun), None)


def _applied(received: Received) -> Applied:
    code = received.parcel.cargo.code
    return Applied(parcel=str(received.copy.name), tip=code.tip, files=code.files)


def _nothing_to_apply(
    context: Context, inbox: Inbox, branch: str | None, *, is_fresh: bool, dry_run: bool
) -> Report:
    if inbox.damage:
        raise HandoffError(f"Nothing was changed. {inbox.damage[0]}")
    if not is_fresh:
        raise HandoffError(f"Nothing was changed. {' '.join(context.warnings())}")
    offers = [wording.offer(each) for each in inbox.offers()]
    if branch and inbox.waiting:
        raise HandoffError(f"No code waits for the branch `{one_line(branch, 60)}`. {' '.join(offers)}")
    advice = "To send some, run `session-handoff sync` on the other machine, in a folder under `carry_work`."
    if not dry_run:
        # Code that came by a push leaves its parcel with nothing to offer, unless it has sessions to tell of.
        for each in inbox.received:
            if inbox.has_new_code(each) and not each.parcel.manifest.tasks:
                _remove_from_remote(context, each)
    verdict = "the other machines' code is already here." if inbox.received else f"no code waits. {advice}"
    return Report(
        ["Nothing to apply." if offers else f"Nothing to apply: {verdict}", *offers], context.warnings()
    )


def _plan(checkout: Checkout, inbox: Inbox, received: Received) -> Plan:
    name, manifest = str(received.copy.name), received.parcel.manifest
    receipt, begun = inbox.receipts.get(received.branch or ""), _begun(checkout.root)
    earlier = [each for each in (receipt.applied if receipt else None, begun) if each and each.parcel == name]
    # The way back: the sender carried on from what this worktree had sent.
    earlier += [manifest.applied] if manifest.applied and inbox.is_reply(received) else []
    past = Past(
        superseded=tuple(each.files for each in earlier),
        never_sent=set(noted(checkout.root).get("left_behind", ())),
        was_interrupted=begun in earlier,
    )
    try:
        return make_plan(checkout, received.parcel.cargo, past)
    except Refusal as error:
        raise HandoffError(f"Nothing was changed: {error}") from None
    except (GitError, OSError) as error:
        raise HandoffError(
            f"Nothing was changed: {one_line(str(error), 300)}. Check `git status` here."
        ) from None


def _carry_out(checkout: Checkout, received: Received, plan: Plan, backup: Path) -> None:
    applied = _applied(received)
    state.APPLYING.write(str(checkout.root), (applied.parcel, applied.tip, applied.files))
    try:
        make_folder(backup.parent)
        _remove_old_backups(backup.parent)
        carry_out(checkout, received.parcel.cargo, plan, backup=backup)
    except (GitError, OSError) as error:
        raise HandoffError(
            f"Stopped halfway: {one_line(str(error), 300)}. Nothing is lost. "
            "Mend that, and run `session-handoff apply` again to finish."
        ) from None


def _remove_old_backups(folder: Path) -> None:
    for backup in folder.iterdir():
        with suppress(OSError):
            if backup.stat().st_mtime < time.time() - KEEP_SECONDS:
                shutil.rmtree(backup)


def _acknowledge(context: Context, root: Path, received: Received, *, is_online: bool) -> None:
    keep_receipt(
        root, received.branch, Receipt(applied=_applied(received), tasks=received.parcel.manifest.tasks)
    )
    state.APPLYING.remove(str(root))
    if is_online:
        _remove_from_remote(context, received)


def _remove_from_remote(context: Context, received: Received) -> None:
    try:
        shelf = Shelf(context.config.data_repo_path, timeout=context.config.git_timeout_seconds)
        shelf.remove({str(received.copy.name): received.copy.commit})
    except ShelfError as error:
        context.warn(f"The parcel stays on the remote until its sender replaces it: {error}")
    else:
        received.copy.delete()


def _describe(received: Received, plan: Plan, backup: Path | None) -> list[str]:
    """There is no backup in a dry run."""
    manifest = received.parcel.manifest
    code = manifest.code
    lines = [
        f"{'Applied' if backup else 'Would apply'} {wording.contents(code)} from {wording.origin(manifest)}."
    ]
    lines += [f"Uncommitted: {names(sorted(code.files))}"] if code.files else []
    if plan.tip != code.tip:
        lines.append("The branch has later commits here, and keeps them. The files go on top.")
    if plan.replaced:
        earlier = f"the earlier changes to {count(len(plan.replaced), 'file')}"
        lines.append(f"Replaced {earlier}; copies are in {backup}" if backup else f"Would replace {earlier}.")
    if stays := wording.left_behind(code):
        lines.append(f"This stayed on the other machine: {stays}.")
    return lines
