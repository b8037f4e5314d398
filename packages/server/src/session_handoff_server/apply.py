"""Bringing another machine's code into this worktree."""

import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.text import count, names, one_line
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.incoming import Past, Plan, Refusal, carry_out, make_plan
from session_handoff_schema.parcel import Applied
from session_handoff_store.config import Config, app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import make_folder
from session_handoff_store.state import APPLYING

from .caller import Caller
from .carry.fetch import pull_with_parcels
from .carry.send import remove_from_remote
from .carry.senders import sender_of
from .context import Context, open_context
from .gather.parcels import (
    KEEP_SECONDS,
    LAST_APPLIED,
    LastApplied,
    Parcel,
    choose_parcel,
    fetched_parcels,
    last_applied,
    may_receive,
    offered,
    waiting_among,
)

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
    is_online = pull_with_parcels(context) == "pulled"
    parcels, damage = fetched_parcels(context)
    waiting = waiting_among(context, parcels)
    parcel = _unfinished(checkout, parcels, branch) or choose_parcel(context, waiting, branch)
    if parcel is None:
        if damage or not is_online:
            raise HandoffError(
                f"Nothing was changed. {damage[0] if damage else ' '.join(context.warnings())}"
            )
        return _nothing_to_apply(context, parcels, waiting, branch, dry_run=dry_run)
    plan = _plan(context, checkout, parcel)
    backup = app_folder() / "replaced" / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}"
    if not dry_run:
        _carry_out(checkout, parcel, plan, backup)
        _remember(context, checkout.root, parcel)
    if is_online and not dry_run:
        remove_from_remote(context, parcel)
    others = [wording.offer(each.manifest, time.time()) for each in waiting if each is not parcel]
    return Report([*_describe(parcel, plan, None if dry_run else backup), *others], context.warnings())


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
    if context.data_folder().why_no_sync:
        raise HandoffError(
            "Nothing was changed: this machine does not sync. Run `session-handoff connect URL`."
        )
    try:
        return context.checkout.refreshed(seconds=_GIT_SECONDS)
    except GitError as error:
        raise HandoffError(f"Nothing was changed: {error}. Check `git status` here.") from None


def _begun(root: Path) -> Applied | None:
    """What an apply that was killed had begun to bring."""
    stored = APPLYING.read(str(root))
    return Applied(parcel=stored[0], tip=stored[1], files=stored[2]) if stored else None


def _unfinished(checkout: Checkout, parcels: list[Parcel], branch: str | None) -> Parcel | None:
    begun = _begun(checkout.root)
    return next((each for each in parcels if branch in (None, each.branch) and _applied(each) == begun), None)


def _applied(parcel: Parcel) -> Applied:
    code = parcel.manifest.code
    return Applied(parcel=str(parcel.name), tip=code.tip, files=code.files)


def _nothing_to_apply(
    context: Context, parcels: list[Parcel], waiting: list[Parcel], branch: str | None, *, dry_run: bool
) -> Report:
    now = time.time()
    others = wording.offers(offered(context, parcels, waiting, now), now)
    if branch and waiting:
        raise HandoffError(f"No code waits for the branch `{one_line(branch, 60)}`. {' '.join(others)}")
    advice = "To send some, run `session-handoff sync` on the other machine, in a folder under `carry_work`."
    if not dry_run:
        # Code that came by a push leaves its parcel with nothing to offer, unless it has sessions to tell of.
        for each in parcels:
            if each.has_new_code and not each.manifest.tasks:
                remove_from_remote(context, each)
    verdict = "the other machines' code is already here." if parcels else f"no code waits. {advice}"
    return Report(
        ["Nothing to apply." if others else f"Nothing to apply: {verdict}", *others], context.warnings()
    )


def _plan(context: Context, checkout: Checkout, parcel: Parcel) -> Plan:
    name, manifest = str(parcel.name), parcel.manifest
    last, begun = last_applied(context).get(parcel.branch or ""), _begun(checkout.root)
    earlier = [each for each in (last.applied if last else None, begun) if each and each.parcel == name]
    # The way back: the sender carried on from what this worktree had sent.
    earlier += [manifest.applied] if manifest.applied and parcel.is_reply else []
    past = Past(
        superseded=tuple(each.files for each in earlier),
        never_sent=set(sender_of(checkout.root).get("left_behind", ())),
        was_interrupted=begun in earlier,
    )
    try:
        return make_plan(checkout, parcel.cargo, past)
    except Refusal as error:
        raise HandoffError(f"Nothing was changed: {error}") from None
    except (GitError, OSError) as error:
        raise HandoffError(
            f"Nothing was changed: {one_line(str(error), 300)}. Check `git status` here."
        ) from None


def _carry_out(checkout: Checkout, parcel: Parcel, plan: Plan, backup: Path) -> None:
    applied = _applied(parcel)
    APPLYING.write(str(checkout.root), (applied.parcel, applied.tip, applied.files))
    try:
        make_folder(backup.parent)
        _remove_old_backups(backup.parent)
        carry_out(checkout, parcel.cargo, plan, backup=backup)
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


def _remember(context: Context, root: Path, parcel: Parcel) -> None:
    branch, earlier = parcel.branch or "", last_applied(context)
    earlier.pop(branch, None)
    LAST_APPLIED.write(
        str(root), earlier | {branch: LastApplied(applied=_applied(parcel), tasks=parcel.manifest.tasks)}
    )
    APPLYING.remove(str(root))


def _describe(parcel: Parcel, plan: Plan, backup: Path | None) -> list[str]:
    """There is no backup in a dry run."""
    manifest = parcel.manifest
    code = manifest.code
    origin = wording.origin(manifest, time.time())
    lines = [f"{'Applied' if backup else 'Would apply'} {wording.contents(code)} from {origin}."]
    lines += [f"Uncommitted: {names(sorted(code.files))}"] if code.files else []
    if plan.tip != code.tip:
        lines.append("The branch has later commits here, and keeps them. The files go on top.")
    if plan.replaced:
        earlier = f"the earlier changes to {count(len(plan.replaced), 'file')}"
        lines.append(f"Replaced {earlier}; copies are in {backup}" if backup else f"Would replace {earlier}.")
    if stays := wording.left_behind(code):
        lines.append(f"This stayed on the other machine: {stays}.")
    return lines
