"""Taking the last apply back."""

import time
from pathlib import Path

from session_handoff_gitsync.undoing import carry_out_undo, plan_undo
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import replace_file
from session_handoff_store.state import APPLYING, UNDONE_AT

from .apply import Report
from .caller import Caller
from .carry.applying import changing_nothing, finished_by, locked_worktree, name_files, remember
from .context import open_context
from .gather.applies import JOURNAL, LAST_APPLIED, RECEIVED, Journal
from .gather.parcels import copies, copy_of, parse_name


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
