"""Bringing another machine's code into this worktree, and taking that back."""

import shutil
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.text import one_line
from session_handoff_gitsync.cargo import has_arrived
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.incoming import Past, Plan, carry_out, make_plan, received_from
from session_handoff_gitsync.incoming_files import Changes
from session_handoff_gitsync.undoing import carry_out_undo, note_after, note_before, plan_undo
from session_handoff_schema.parcel import Additions, Applied
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import make_folder, replace_file
from session_handoff_store.state import APPLYING, UNDONE_AT

from .caller import Caller
from .carry.applying import backups, changing_nothing, finished_by, locked_worktree, name_files, remember
from .carry.fetch import NOT_FETCHED, pull_with_parcels
from .carry.send import remove_from_remote
from .carry.senders import sender_of
from .context import Context, open_context
from .gather.applies import (
    APPLIED_STEPS,
    JOURNAL,
    LAST_APPLIED,
    RECEIVED,
    Journal,
    LastApplied,
    received,
    steps_key,
)
from .gather.parcel_file import pack, steps_in
from .gather.parcels import (
    KEEP_SECONDS,
    Parcel,
    choose_parcel,
    copies,
    copy_of,
    fetched_parcels,
    journal_parcel,
    last_applied,
    offered,
    parse_name,
    superseded_by,
    waiting_among,
)

__all__ = ["Report", "apply"]


class Report(NamedTuple):
    """What was done, or would be, in sentences."""

    lines: list[str]
    warnings: list[str]


def apply(
    config: Config, caller: Caller, *, branch: str | None = None, dry_run: bool = False, again: bool = False
) -> Report:
    """Fetch the parcels, and apply the latest of that branch. With `again`, the one last applied.

    Once applied, a parcel is removed from the remote.

    Raises:
        HandoffError: It was refused, and nothing was changed; or it failed, and a second run finishes it.
    """
    context = open_context(config, caller)
    with locked_worktree(context, dry_run=dry_run) as checkout:
        if context.data_folder().why_no_sync:
            raise HandoffError(
                "Nothing was changed: this machine does not sync. Run `session-handoff connect URL`."
            )
        context = replace(context, checkout=checkout)
        is_online = pull_with_parcels(context) == "pulled"
        parcels, damage = fetched_parcels(context)
        waiting = waiting_among(context, parcels)
        half_applied = _half_applied(context, checkout, parcels, branch)
        wanted = _last_parcel(context, checkout) if again else choose_parcel(context, waiting, branch)
        parcel, past, plan = _plan_or_refuse(context, checkout, half_applied, wanted)
        if not (parcel and plan):
            _fail_if_parcels_were_missed(context, damage, is_online=is_online)
            return _nothing_to_apply(context, checkout, parcels, waiting, branch, dry_run=dry_run)
        if dry_run:
            with changing_nothing():
                lines = _describe(parcel, plan, plan.changes, backups() / "dry-run", dry_run=True)
        else:
            lines = _carry_out(context, checkout, parcel, past, plan)
            if is_online and copy_of(parcel.name, parcel.commit).exists():
                remove_from_remote(context, parcel)
    others = [each for each in waiting if (each.name, each.commit) != (parcel.name, parcel.commit)]
    return Report(
        [*lines, *(wording.offer(each.manifest, time.time()) for each in others)], context.warnings()
    )


def _last_parcel(context: Context, checkout: Checkout) -> Parcel:
    if parcel := journal_parcel(context, checkout.root):
        return parcel
    raise HandoffError(
        "Nothing was changed: this worktree has no copy of an applied parcel. "
        "On the other machine, change a file and run `session-handoff sync`."
    )


def _half_applied(
    context: Context, checkout: Checkout, parcels: list[Parcel], branch: str | None
) -> Parcel | None:
    """The parcel of an apply that did not finish. Release 0.2 kept no copy but the fetched one."""
    if begun := _begun(checkout.root):
        copied = journal_parcel(context, checkout.root)
        for each in filter(None, [copied, *parcels]):
            if branch in (None, each.branch) and _applied(each) == begun:
                return each
    return None


def _begun(root: Path) -> Applied | None:
    """What an apply that was killed had begun to bring."""
    stored = APPLYING.read(str(root))
    return Applied(parcel=stored[0], tip=stored[1], files=stored[2]) if stored else None


def _applied(parcel: Parcel) -> Applied:
    code = parcel.manifest.code
    return Applied(parcel=str(parcel.name), tip=code.tip, files=code.files)


def _plan_or_refuse(
    context: Context, checkout: Checkout, half_applied: Parcel | None, wanted: Parcel | None
) -> tuple[Parcel | None, Past, Plan | None]:
    """A stopped apply comes first, but does not block a newer parcel once the user has moved on."""
    if half_applied and wanted and half_applied.commit != wanted.commit:
        with suppress(HandoffError):
            return _plan_or_refuse(context, checkout, half_applied, None)
        half_applied = None
    if not (parcel := half_applied or wanted):
        return None, Past(), None
    past = _past(context, checkout, parcel)
    with changing_nothing():
        return parcel, past, make_plan(checkout, parcel.cargo, past)


def _past(context: Context, checkout: Checkout, parcel: Parcel) -> Past:
    """What earlier sends and applies left in this worktree, so that a plan can tell it from new work."""
    root = checkout.root
    past = Past(
        superseded=superseded_by(context, parcel),
        never_sent=set(sender_of(root).get("left_behind", ())),
        kept=received(root).kept,
    )
    begun, journal = _begun(root), JOURNAL.read(str(root))
    if begun is None or begun.parcel != str(parcel.name):
        return past
    written = journal.before.committed if journal and journal.name == begun.parcel else {}
    return past._replace(superseded=(*past.superseded, begun.files), was_interrupted=True, begun=written)


def _fail_if_parcels_were_missed(context: Context, damage: list[str], *, is_online: bool) -> None:
    """To say that no code waits, we must have seen every parcel."""
    if damage:
        raise HandoffError(f"Nothing was changed. {damage[0]}")
    if not is_online or any(each.startswith(NOT_FETCHED) for each in context.warnings()):
        raise HandoffError(f"Nothing was changed. {' '.join(context.warnings())}")


def _nothing_to_apply(
    context: Context,
    checkout: Checkout,
    parcels: list[Parcel],
    waiting: list[Parcel],
    branch: str | None,
    *,
    dry_run: bool,
) -> Report:
    now = time.time()
    others = wording.offers(offered(context, parcels, waiting, now), now)
    if branch and waiting:
        raise HandoffError(f"No code waits for the branch `{one_line(branch, 60)}`. {' '.join(others)}")
    if not dry_run:
        _remove_arrived(context, checkout, parcels)
    if others:
        return Report(["Nothing to apply.", *others], context.warnings())
    if discarded := _no_longer_here(context, checkout):
        verdict = (
            f"no new code waits. What was last applied here, from {wording.origin(discarded.manifest, now)}, "
            "has since been changed or discarded. `session-handoff apply --again` brings it back."
        )
    elif any(not each.cargo.code.is_empty for each in parcels):
        verdict = "the other machines' code is already here."
    else:
        verdict = (
            "no code waits. To send some, run `session-handoff sync` on the other machine, "
            "in a folder under `carry_work`."
        )
    return Report([f"Nothing to apply: {verdict}"], context.warnings())


def _remove_arrived(context: Context, checkout: Checkout, parcels: list[Parcel]) -> None:
    """For parcels of which none waits. One may have been applied offline."""
    journal = JOURNAL.read(str(checkout.root))
    for each in parcels:
        was_applied = journal is not None and journal.commit == each.commit
        # Code that came by a push leaves its parcel with nothing to offer, unless it has sessions to tell of.
        came_by_push = each.has_new_code and not each.manifest.tasks
        if (was_applied or came_by_push) and copy_of(each.name, each.commit).exists():
            remove_from_remote(context, each)


def _no_longer_here(context: Context, checkout: Checkout) -> Parcel | None:
    if parcel := journal_parcel(context, checkout.root):
        with suppress(GitError, OSError):
            return None if has_arrived(checkout, parcel.cargo) else parcel
    return None


def _carry_out(context: Context, checkout: Checkout, parcel: Parcel, past: Past, plan: Plan) -> list[str]:
    root, applied = checkout.root, _applied(parcel)
    journal = JOURNAL.read(str(root))
    if not (journal and past.was_interrupted and journal.commit == parcel.commit):
        with changing_nothing():
            journal = _begin(context, checkout, parcel, plan)
    with finished_by("session-handoff apply"):
        carry_out(checkout, parcel.cargo, plan, backup=Path(journal.backup))
        remember(RECEIVED, root, received_from(checkout, parcel.cargo, plan, past))
        branch, last = parcel.branch or "", LastApplied(applied=applied, tasks=parcel.manifest.tasks)
        earlier = {name: each for name, each in journal.applied_before.items() if name != branch}
        remember(LAST_APPLIED, root, earlier | {branch: last})
        if steps := steps_in(last.tasks):
            APPLIED_STEPS.write(steps_key(last), Additions(steps=steps))
        remember(
            JOURNAL, root, journal._replace(step="applied", after=note_after(checkout, parcel.cargo, plan))
        )
        lines = _describe(parcel, plan, journal.changes, Path(journal.backup), dry_run=False)
    APPLYING.remove(str(root))
    return lines


def _begin(context: Context, checkout: Checkout, parcel: Parcel, plan: Plan) -> Journal:
    """Store all that a second run or an undo needs, before the worktree changes."""
    root, applied = checkout.root, _applied(parcel)
    _remove_old_backups()
    backup = backups() / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}"
    make_folder(backup)
    journal = Journal(
        step="applying",
        name=str(parcel.name),
        commit=parcel.commit,
        backup=str(backup),
        changes=plan.changes,
        before=note_before(checkout, parcel.cargo, plan, backup),
        after=None,
        applied_before=last_applied(context),
        received_before=received(root),
    )
    replace_file(journal.parcel_file, pack(parcel.manifest, parcel.cargo))
    remember(JOURNAL, root, journal)
    remember(APPLYING, root, (applied.parcel, applied.tip, applied.files))
    return journal


def _remove_old_backups() -> None:
    for backup in backups().glob("*"):
        with suppress(OSError):
            if backup.stat().st_mtime < time.time() - KEEP_SECONDS:
                shutil.rmtree(backup)


def _describe(parcel: Parcel, plan: Plan, changes: Changes, backup: Path, *, dry_run: bool) -> list[str]:
    code = parcel.manifest.code
    origin = wording.origin(parcel.manifest, time.time())
    lines = [f"{'Would apply' if dry_run else 'Applied'} {wording.contents(code)} from {origin}."]
    lines += name_files(changes, sorted(code.files), backup, dry_run=dry_run)
    if plan.tip != code.tip:
        lines.append("The branch has later commits here, and keeps them. The files go on top.")
    if stays := wording.left_behind(code):
        lines.append(f"This stayed on the other machine: {stays}.")
    if not dry_run and (changes.replaced or changes.removed):
        lines.append(f"`session-handoff apply --undo` takes this back. Copies are in {backup}")
    return lines


def undo(config: Config, caller: Caller, *, dry_run: bool = False) -> Report:
    """Put the worktree and its branch back as they were before the last finished apply. It needs no network.

    Raises:
        HandoffError: It was refused, and nothing was changed; or it failed, and a second run finishes it.
    """
    context = open_context(config, caller)
    with locked_worktree(context, dry_run=dry_run) as checkout:
        root = checkout.root
        journal = JOURNAL.read(str(root))
        if APPLYING.read(str(root)):
            raise HandoffError(
                "Nothing was changed: the last apply was stopped. Finish it with `session-handoff apply`."
            )
        if not (journal and journal.after and journal.step != "undone" and journal.parcel_file.exists()):
            raise HandoffError("Nothing was changed: this worktree has no apply to undo.")
        before, backup = journal.before, Path(journal.backup)
        with changing_nothing():
            cargo, plan = plan_undo(
                checkout, before, journal.after, backup, was_interrupted=journal.step == "undoing"
            )
            restored = [path for path in journal.changes.replaced if path in cargo.contents]
            files = name_files(plan.changes._replace(kept=[]), restored, backup / "undone", dry_run=dry_run)
        place = f"`{before.branch}`" if before.branch else "a detached HEAD"
        if dry_run:
            return Report([f"Would undo the last apply, and leave this worktree on {place}.", *files], [])
        with finished_by("session-handoff apply --undo"):
            remember(JOURNAL, root, journal._replace(step="undoing"))
            carry_out_undo(checkout, before, cargo, plan, backup)
            remember(LAST_APPLIED, root, journal.applied_before)
            remember(RECEIVED, root, journal.received_before)
            _offer_again(journal)
            remember(JOURNAL, root, journal._replace(step="undone"))
    lines = [f"Undid the last apply. This worktree is on {place}, as it was before.", *files]
    return Report([*lines, "`session-handoff apply` brings that work again."], context.warnings())


def _offer_again(journal: Journal) -> None:
    """The parcel goes back among the fetched ones, unless a version of it is there. Raises OSError."""
    name = parse_name(journal.name)
    if name and name not in dict(copies()):
        UNDONE_AT.write(f"{name}.{journal.commit}", time.time())
        replace_file(copy_of(name, journal.commit), journal.parcel_file.read_bytes())
