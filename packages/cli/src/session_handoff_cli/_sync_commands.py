"""The commands that reach the data repository's remote.

Each imports its own machinery, so that the everyday commands do not wait for it.
"""

from typing import TYPE_CHECKING, Annotated

import typer

from session_handoff_briefing.text import count
from session_handoff_server.folders import from_home
from session_handoff_store.config import load_config

from ._terminal import AsJson, caller, expected_failures, print_json, say, warn

if TYPE_CHECKING:
    from session_handoff_server.sync import Delivery

TAKES_NO_CODE = (
    "Code cannot travel through this remote, since it takes only branches and tags. Checkpoints still sync. "
    "To carry code, have its host allow `refs/session-handoff/*`, "
    "and run `session-handoff connect --carry-work`."
)


@expected_failures()
def connect(
    url: Annotated[
        str | None,
        typer.Argument(
            metavar="URL", help="A private Git repository, not your code's. Default: the one in use."
        ),
    ] = None,
    carry_work: Annotated[
        bool,
        typer.Option(
            "--carry-work", help="Also send the uncommitted and unpushed code of this repository's worktrees."
        ),
    ] = False,
) -> None:
    """Set up sync on this machine, and sync for the first time. Its checkpoints are kept."""
    from session_handoff_server.connect import connect as connect_machine
    from session_handoff_server.connect import current_remote
    from session_handoff_server.sync import exchange_parcels

    config = load_config()
    connected = connect_machine(
        config, current_remote(config) if url is None else url, caller(), carry_work=carry_work
    )
    warn(connected.first_sync.warnings)
    say("Connected. Each save is now pushed, and each resume pulls first. Restart any open session.")
    if connected.carried:
        folder = from_home(str(connected.carried))
        say(f"Uncommitted and unpushed code in {folder} and its linked worktrees now travels too.")
    if connected.refuses_code:
        warn([TAKES_NO_CODE])
    _report(exchange_parcels(load_config(), connected.first_sync))


@expected_failures()
def disconnect() -> None:
    """Stop syncing, and remove this machine's parcels from the remote. No checkpoint is deleted."""
    from session_handoff_server.connect import disconnect as disconnect_machine

    done = disconnect_machine(load_config())
    if done.address is None:
        say("Sync is off. This machine has no remote.")
        return
    say(f"Disconnected from {done.address}, and removed {count(done.removed, 'parcel')} from it.")
    say("The checkpoints stay, here and there. Restart any open session.")


@expected_failures()
def sync(
    new_machine: Annotated[
        bool,
        typer.Option("--new-machine", help="First part this computer from one whose home folder it copies."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Commit any checkpoints left uncommitted, pull and push. Send the work under carry_work."""
    from session_handoff_server.connect import become_new_machine
    from session_handoff_server.sync import exchange_parcels
    from session_handoff_server.sync import sync as sync_checkpoints

    config = load_config()
    if new_machine:
        become_new_machine()
    result = sync_checkpoints(config)
    delivery = exchange_parcels(config, result)
    warn(result.warnings)
    if as_json:
        warn(delivery.warnings)
        print_json(
            result._asdict() | {"warnings": result.warnings + delivery.warnings, "parcels": delivery.news}
        )
    else:
        if result.git_status == "pushed":
            say("Pulled and pushed.")
        _report(delivery)
    if result.git_status != "pushed" or delivery.has_failed:
        raise typer.Exit(1)


@expected_failures()
def apply(
    branch: Annotated[
        str | None,
        typer.Argument(
            metavar="BRANCH", help="Whose work. Default: the current branch's, or else the latest."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Put the worktree and branch back as before the last apply.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Apply the last parcel once more, after you discarded its work.")
    ] = False,
) -> None:
    """Bring another machine's unpushed commits and uncommitted files into this worktree.

    It switches to their branch. It refuses, changing nothing, if that would overwrite work of yours.
    """
    from session_handoff_server.apply import apply as apply_parcel
    from session_handoff_server.apply import undo as undo_apply

    if undo + again + (branch is not None) > 1:
        raise typer.BadParameter("Give only one of BRANCH, --undo and --again.")
    if undo:
        report = undo_apply(load_config(), caller(), dry_run=dry_run)
    else:
        report = apply_parcel(load_config(), caller(), branch=branch, dry_run=dry_run, again=again)
    warn(report.warnings)
    for line in report.lines:
        say(line)


def _report(delivery: "Delivery") -> None:
    warn(delivery.warnings)
    for line in delivery.news:
        say(line)
