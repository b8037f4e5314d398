"""The commands that set things up, and check them."""

import os
import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from session_handoff_server.sync import data_folder
from session_handoff_server.text import count
from session_handoff_store.config import config_path, load_config
from session_handoff_store.errors import HandoffError
from session_handoff_store.setup import current_data_folder, set_up

from ._doctor import examine
from ._install import apply
from ._install.clients import CLIENTS, Client
from ._install.script import installed_script
from ._output import AsJson, expected_failures, print_json, say, warn

ClientName = StrEnum("ClientName", {name: name for name in CLIENTS})  # type: ignore[misc]
OneClient = Annotated[
    ClientName | None, typer.Argument(case_sensitive=False, help="Only this client. Default: each one found.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]


@expected_failures()
def install(
    client: OneClient = None,
    dry_run: DryRun = False,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Leave out the hooks.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set up Claude Code and Codex: the server, the hooks, the handoff skill and permission."""
    script = installed_script()
    chosen = [CLIENTS[client]] if client else [each for each in CLIENTS.values() if each.is_present()]
    if not chosen:
        raise HandoffError(
            "Found neither Claude Code nor Codex. Install one, or name it: `session-handoff install codex`."
        )
    results = {
        each: apply.install(each.edits(script, hooks=not no_hooks), dry_run=dry_run) for each in chosen
    }
    is_complete = not any(result.problem for each in results.values() for result in each)
    notes = [] if dry_run or not is_complete else ["Start a new session to use it."]
    if not (dry_run or no_hooks):
        notes += [each.hook_note for each in chosen if each.hook_note]
    _report(results, notes, as_json=as_json)


@expected_failures()
def uninstall(client: OneClient = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove what install added. Checkpoints and the configuration stay."""
    chosen = [CLIENTS[client]] if client else CLIENTS.values()
    results = {each: apply.uninstall(each.removals(), dry_run=dry_run) for each in chosen}
    _report(results, [] if any(results.values()) else ["Nothing was installed."], as_json=as_json)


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
    may_ask = (
        not (non_interactive or as_json) and sys.stdin.isatty() and (force or not config_path().exists())
    )
    if not data_dir and may_ask:
        data_dir = typer.prompt("Folder for checkpoints", default=str(current_data_folder()))
    setup = set_up(Path(os.path.abspath(os.path.expanduser(data_dir))) if data_dir else None, force=force)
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
    checks = examine()
    healthy = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [check._asdict() for check in checks]})
    else:
        for check in checks:
            say(f"{'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}")
    if not healthy:
        raise typer.Exit(1)


def _describe_git(data: Path) -> str:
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


def _report(results: dict[Client, list[apply.Result]], notes: list[str], *, as_json: bool) -> None:
    changes = [(client.name, result) for client, each in results.items() for result in each]
    problems = [result.problem for _, result in changes if result.problem]
    warn(problems)
    if as_json:
        listed = [{"client": name, "path": result.path, "action": result.action} for name, result in changes]
        print_json({"files": listed, "notes": notes, "warnings": problems})
    else:
        for line in [f"{name}: {result.action} {result.path}" for name, result in changes] + notes:
            say(line)
    if problems:
        raise typer.Exit(1)
