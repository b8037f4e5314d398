"""Installs and uninstalls any client's set-up, and reports what became of each file.

A file that cannot be changed does not stop the others.
"""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import typer

from session_handoff_clients.client import Client
from session_handoff_clients.settings import SettingsFile, Setup
from session_handoff_store.config import app_folder
from session_handoff_store.files import is_in_use

from .._terminal import print_json, say, warn
from .changes import Action, FileChange, Rewritten, plan_addition, plan_removal
from .documents import UNREADABLE, NotOurs, Unparsable
from .entries import Purpose, ServerEditor, editors_of, invocations_in
from .formats import read_document
from .invocation import Invocation

Obstacle = OSError | NotOurs | Rewritten | Unparsable
_Planner = Callable[[SettingsFile], FileChange]

_WRITES = (Action.CREATE, Action.UPDATE, Action.RESTORE, Action.DELETE)
_ROUNDS = 8
_PAUSE_SECONDS = 0.05  # A client that read a file before our write gets this long to write it back.


class FileResult(NamedTuple):
    """What became of one file, or in a dry run what would."""

    path: Path
    action: Action
    obstacle: Obstacle | None = None
    """Why the file was left alone."""


def is_present(client: Client) -> bool:
    """Whether the client is on this machine."""
    return bool(shutil.which(client.program)) or client.home().is_dir()


def install(setup: Setup, script: str, *, hooks: bool, dry_run: bool) -> list[FileResult]:
    """Add our entries to each file."""
    files = list(setup.files)
    if not hooks:
        files = [_without_entries("hooks", file) for file in files]
    if not _may_grant_permission(setup):
        files = [_without_entries("permission", file) for file in files]
    files = [file for file in files if file.entries]
    plan = partial(plan_addition, script=script)
    return change_all(files, plan, dry_run=dry_run)


def uninstall(setup: Setup, *, dry_run: bool) -> list[FileResult]:
    """Take our entries out. Files that had none are not reported."""
    results = change_all((*setup.files, *setup.other_files), plan_removal, dry_run=dry_run)
    return [result for result in results if result.obstacle or result.action is not Action.NOTHING]


def absent_scripts(setups: Iterable[Setup]) -> set[tuple[Path, str]]:
    """Each file in which install has registered a script that is not on this machine, with that script."""
    return {
        (file.path, script)
        for setup in setups
        for file in setup.files
        for script, is_respelled in _invocations(file)
        if script and not is_respelled and not os.path.exists(script)
    }


def has_respelled_command(file: SettingsFile) -> bool:
    """Whether the file runs us in the user's own words, which uninstall leaves."""
    return any(invocation.is_respelled for invocation in _invocations(file))


def _invocations(file: SettingsFile) -> list[Invocation]:
    try:
        return invocations_in(file)
    except UNREADABLE:
        return []


def has_obstacle(results: dict[str, list[FileResult]]) -> bool:
    """Whether any file was left alone."""
    return any(result.obstacle for of_client in results.values() for result in of_client)


def report(
    results: dict[str, list[FileResult]],
    notes: list[str],
    *,
    cautions: Sequence[str] = (),
    dry_run: bool,
    as_json: bool,
) -> None:
    """Print the results under each client's name. Exit with status 1 if a file was left alone.

    `cautions` are warnings that leave the status as it is.
    """
    files, warnings = [], list(cautions)
    for client, of_client in results.items():
        for result in of_client:
            action = _describe_action(result, dry_run=dry_run)
            files.append({"client": client, "path": result.path, "action": action})
            if result.obstacle:
                warnings.append(f"Left {result.path} alone: {_advice(result.obstacle)}.")
    warn(warnings)
    if as_json:
        print_json({"files": files, "notes": notes, "warnings": warnings})
    else:
        for file in files:
            say(f"{file['client']}: {file['action']} {file['path']}")
        for note in notes:
            say(note)
    if has_obstacle(results):
        raise typer.Exit(1)


def change_all(files: Sequence[SettingsFile], plan: _Planner, *, dry_run: bool) -> list[FileResult]:
    """Change each file, and look again until the change has held: a running client may undo it."""
    if dry_run:
        return [_change(file, plan, dry_run=True) for file in files]
    latest: dict[Path, FileResult] = {}
    written: dict[Path, Action] = {}
    pending = files
    for _ in range(_ROUNDS):
        latest |= {file.path: _change(file, plan, dry_run=False) for file in pending}
        written |= {path: result.action for path, result in latest.items() if result.action in _WRITES}
        pending = [file for file in pending if _needs_another_look(latest[file.path])]
        if not pending:
            break
        time.sleep(_PAUSE_SECONDS)
    return [_outcome(result, written.get(path)) for path, result in latest.items()]


def _needs_another_look(result: FileResult) -> bool:
    if isinstance(result.obstacle, OSError):
        return is_in_use(result.obstacle)
    # A file that does not parse may have been read halfway through a client's write.
    return result.action in _WRITES or isinstance(result.obstacle, Rewritten | Unparsable)


def _outcome(last_look: FileResult, written: Action | None) -> FileResult:
    if last_look.action in _WRITES:  # Even the last round found our change undone.
        return FileResult(last_look.path, Action.NOTHING, Rewritten())
    if written and not last_look.obstacle:
        return FileResult(last_look.path, written)
    return last_look


def _may_grant_permission(setup: Setup) -> bool:
    """Only if the server's name is known to be ours or free, or a stranger's tools could run unasked."""
    servers = [each for file in setup.files for each in editors_of(file) if isinstance(each, ServerEditor)]
    try:
        return not any(server.is_taken(read_document(server.file)) for server in servers)
    except UNREADABLE:
        return False


def _without_entries(purpose: Purpose, file: SettingsFile) -> SettingsFile:
    kept = [editor.entry for editor in editors_of(file) if editor.purpose != purpose]
    return file._replace(entries=tuple(kept))


def _change(file: SettingsFile, plan: _Planner, *, dry_run: bool) -> FileResult:
    try:
        change = plan(file)
        if not dry_run:
            change.apply()
    except (OSError, NotOurs, Rewritten, Unparsable) as obstacle:
        return FileResult(file.path, Action.NOTHING, obstacle)
    return FileResult(file.path, change.action)


def _describe_action(result: FileResult, *, dry_run: bool) -> str:
    if result.obstacle:
        return "left alone"
    is_foreseen = dry_run and result.action is not Action.NOTHING
    return f"would be {result.action.value}" if is_foreseen else result.action.value


def _advice(obstacle: Obstacle) -> str:
    match obstacle:
        case NotOurs():
            return str(obstacle)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            places = f"for it and for its backup in {app_folder()}"
            return f"{obstacle.strerror}. Free some space {places}, then run this again"
        case OSError():
            fix = "Close the client, or make" if is_in_use(obstacle) else "Make"
            return f"{obstacle.strerror}. {fix} it a readable and writable file, then run this again"
        case Rewritten():
            return "another program keeps rewriting it. Close the client, then run this again"
        case Unparsable():
            return f"it cannot be parsed ({obstacle}). Correct it, then run this again"
