"""The commands that set things up, and check them.

Each imports its own machinery, so that the everyday commands do not wait for it.
"""

import os
import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from session_handoff_briefing.text import count
from session_handoff_clients.client import Client
from session_handoff_clients.registry import CLIENTS
from session_handoff_server.homes import forget_home, remember_home
from session_handoff_store.config import config_path, load_config
from session_handoff_store.errors import HandoffError
from session_handoff_store.setup import current_data_folder, set_up

from ._terminal import AsJson, expected_failures, print_json, say, warn

ClientName = StrEnum("ClientName", {name: name for name in CLIENTS})  # type: ignore[misc]
OneClient = Annotated[
    ClientName | None, typer.Argument(case_sensitive=False, help="Only this client. Default: each one found.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]
_OTHER_MACHINE = (
    "{path} named {script}, which is not on this machine, so install replaces it. If a container or its host "
    "shares that file, Session Handoff stops working there. To serve both, put `session-handoff` on the PATH "
    "of each, and change the path in that file to this bare name. Install leaves it so."
)


@expected_failures()
def install(
    client: OneClient = None,
    dry_run: DryRun = False,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Leave out the hooks.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set up your coding agents: the server, the hooks, the handoff skill and permission."""
    from ._install import installer
    from ._install.invocation import installed_script

    script = installed_script()
    chosen = [CLIENTS[client]] if client else _present_clients()
    setups = installer.setups_to_install({each.name: each.setup() for each in chosen})
    absent = installer.absent_scripts(setups.values())
    results = {
        name: installer.install(setup, script, hooks=not no_hooks, dry_run=dry_run)
        for name, setup in setups.items()
    }
    notes = []
    if not dry_run:
        for each in chosen:
            remember_home(each)
        if not installer.has_obstacle(results):
            notes.append("Start a new session to use it.")
        notes += [setup.note for setup in setups.values() if setup.note]
        notes += [setup.hook_note for setup in setups.values() if setup.hook_note and not no_hooks]
        absent -= installer.absent_scripts(setups.values())  # Those are in files that were left alone.
    cautions = [_OTHER_MACHINE.format(path=path, script=old) for path, old in sorted(absent)]
    installer.report(results, notes, cautions=cautions, dry_run=dry_run, as_json=as_json)


@expected_failures()
def uninstall(client: OneClient = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove what install added. Checkpoints and the configuration stay."""
    from ._install import installer

    chosen = [CLIENTS[client]] if client else CLIENTS.values()
    others = [each.setup() for each in CLIENTS.values() if each not in chosen]
    setups = installer.setups_to_uninstall({each.name: each.setup() for each in chosen}, others)
    results = {name: installer.uninstall(setup, dry_run=dry_run) for name, setup in setups.items()}
    if not dry_run:
        for each in chosen:
            forget_home(each)
    files = [file for each in chosen for file in each.setup().files]
    kept = [file.path for file in files if installer.has_respelled_command(file)]
    notes = [f"{path} still runs session-handoff in your own words. Remove that by hand." for path in kept]
    if not notes and not any(results.values()):
        notes.append("Nothing was installed.")
    installer.report(results, notes, dry_run=dry_run, as_json=as_json)


@expected_failures()
def init(
    data_dir: Annotated[str | None, typer.Option(metavar="PATH", help="Where to keep checkpoints.")] = None,
    non_interactive: Annotated[bool, typer.Option("--non-interactive", help="Never ask.")] = False,
    force: Annotated[
        bool,
        typer.Option("--force", help="Point an existing config at --data-dir, and copy checkpoints there."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented config file, and set up the data folder. The defaults work without this."""
    may_ask = sys.stdin.isatty() and not (non_interactive or as_json)
    will_write_config = force or not config_path().exists()
    if may_ask and will_write_config and not data_dir:
        data_dir = typer.prompt("Folder for checkpoints", default=str(current_data_folder()))
    folder = Path(os.path.abspath(os.path.expanduser(data_dir))) if data_dir else None
    setup = set_up(folder, force=force)
    git = _describe_git(setup.data_repo_path)
    warn(setup.warnings)
    if as_json:
        print_json(setup._asdict() | {"git": git})
        return
    say(f"Config: {setup.config_path}\nData:   {setup.data_repo_path}\nGit:    {git}")
    if setup.copied:
        say(f"Copied {count(setup.copied, 'checkpoint')} from the folder used until now, which is untouched.")
    if not setup.changed:
        say("Nothing needed changing.")


def doctor(as_json: AsJson = False) -> None:
    """Check the configuration, the store, Git, the remote, the clients and a real start of the server."""
    from ._doctor import examine

    checks = examine()
    healthy = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [check._asdict() for check in checks]})
    else:
        for check in checks:
            verdict = "note" if check.notice else "ok" if check.ok else "FAIL"
            say(f"{verdict:4}  {check.name}: {check.detail}")
    if not healthy:
        raise typer.Exit(1)


def _present_clients() -> list[Client]:
    from ._install.installer import is_present

    present = [client for client in CLIENTS.values() if is_present(client)]
    if not present:
        titles = ", ".join(client.title for client in CLIENTS.values())
        example = f"session-handoff install {next(iter(CLIENTS))}"
        raise HandoffError(f"Found no supported client ({titles}). Install one, or name it: `{example}`.")
    return present


def _describe_git(data: Path) -> str:
    from session_handoff_server.sync import data_folder

    if shutil.which("git") is None:
        return "not installed, so checkpoints stay on this machine."
    config = load_config()._replace(data_repo_path=data)
    folder = data_folder(config)
    if folder.why_no_sync:
        return f"{'commits only' if folder.commits else 'not used'}: {folder.why_no_sync}"
    health = folder.inspect(network=False)
    if health.problem:
        return health.problem
    if health.remote is None:
        return "a repository with no remote. Each save is committed."
    return f"a repository with the remote `{health.remote}`. `sync_mode` is {config.sync_mode}."
