"""Installs and uninstalls any client's set-up, and reports what became of each file.

A file that cannot be changed does not stop the others. One that several clients read, by one path or through
links, gets each entry once, and keeps our entries until the last of those clients is uninstalled.
"""

import errno
import os
import shutil
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import typer

from session_handoff_clients.client import Client
from session_handoff_clients.settings import Entry, SettingsFile, Setup
from session_handoff_store.config import app_folder
from session_handoff_store.files import is_in_use

from .._terminal import print_json, say, warn
from .changes import Action, FileChange, Rewritten, first_edited, plan_addition, plan_removal
from .documents import UNREADABLE, NotOurs, Unparsable
from .entries import Purpose, ServerEditor, editors_of, invocations_in, is_skill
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


def is_set_up(setup: Setup) -> bool:
    """Whether any of its files runs us. One that cannot be read may do so."""
    try:
        return any(map(invocations_in, _files_of(setup)))
    except UNREADABLE:
        return True


def setups_to_install(chosen: dict[str, Setup]) -> dict[str, Setup]:
    """The set-ups, less the files in which an earlier one puts the same entries."""
    seen: list[tuple[Hashable, tuple[Entry, ...]]] = []
    setups = {}
    for name, setup in chosen.items():
        files = tuple(file for file in setup.files if (_place(file), file.entries) not in seen)
        seen += [(_place(file), file.entries) for file in files]
        setups[name] = setup._replace(files=files)
    return setups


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


def setups_to_uninstall(chosen: dict[str, Setup], others: Iterable[Setup]) -> dict[str, Setup]:
    """The chosen set-ups, with each shared file once, and not at all if another client still uses it."""
    others = list(others)
    everyone = [*chosen.values(), *others]
    seen = {_place(file) for setup in others if _is_installed(setup, everyone) for file in setup.files}
    setups = {}
    # Installed clients come first, so that the report names one that used the file.
    for name, setup in sorted(chosen.items(), key=lambda item: not _is_installed(item[1], everyone)):
        files: list[SettingsFile] = []
        for file in _files_of(setup):
            if _place(file) not in seen:
                seen.add(_place(file))
                files += _with_everyones_entries(file, everyone)
        setups[name] = setup._replace(files=tuple(files), other_files=())
    return setups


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


def _place(file: SettingsFile) -> Hashable:
    """Where the file really is, whatever links, mounts or spellings lead to it."""
    try:
        status = file.path.stat()
    except OSError:
        return os.path.realpath(file.path)
    # Some network folders number no file.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(file.path)


def _files_of(setup: Setup) -> tuple[SettingsFile, ...]:
    return (*setup.files, *setup.other_files)


def _with_everyones_entries(file: SettingsFile, everyone: list[Setup]) -> list[SettingsFile]:
    """The file under each of its paths. The one whose backup shows it as it first was has all the entries.

    The other paths have none, and are listed so that their backups go too.
    """
    same = [file, *(each for setup in everyone for each in _files_of(setup) if _place(each) == _place(file))]
    entries: list[Entry] = []
    for each in same:
        entries += [entry for entry in each.entries if entry not in entries]
    first = min(same, key=first_edited)
    rest = {each.path: each._replace(entries=()) for each in same if each.path != first.path}
    return [first._replace(entries=tuple(entries)), *rest.values()]


def _is_installed(setup: Setup, everyone: list[Setup]) -> bool:
    """The settings themselves tell, since earlier releases kept no list of clients."""
    shared = {_place(file) for each in everyone if each is not setup for file in _files_of(each)}
    settings = [file for file in _files_of(setup) if not is_skill(file)]
    # An entry in a shared file may be there for another client.
    own = [file for file in settings if _place(file) not in shared]
    return any(map(_has_our_entries, own or settings))


def _has_our_entries(file: SettingsFile) -> bool:
    try:
        return plan_removal(file).action is not Action.NOTHING
    except UNREADABLE:
        return True  # When in doubt, the shared file stays.
