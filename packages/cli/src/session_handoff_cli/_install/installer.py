"""Installs and uninstalls any client's set-up. A file that cannot be changed does not stop the others."""

import shutil
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.client import Client
from session_handoff_clients.settings import SettingsFile, Setup

from .changes import Action, FileChange, Rewritten, plan_addition, plan_removal
from .documents import UNREADABLE, NotOurs, Unparsable, WrongShape
from .entries import Purpose, ServerEditor, editors_of, invocations_in
from .formats import read_document

Obstacle = OSError | NotOurs | Rewritten | Unparsable | WrongShape
_Plan = Callable[[SettingsFile], FileChange]

_WRITES = (Action.CREATE, Action.UPDATE, Action.RESTORE, Action.DELETE)
_ROUNDS = 8
_PAUSE_SECONDS = 0.05  # A client that read a file before our write gets this long to write it back.


class Result(NamedTuple):
    """What became of one file, or in a dry run what would."""

    path: Path
    action: Action
    obstacle: Obstacle | None = None
    """Why the file was left alone."""


def is_present(client: Client) -> bool:
    """Whether the client is on this machine."""
    return bool(shutil.which(client.program)) or client.home().is_dir()


def install(setup: Setup, script: str, *, hooks: bool, dry_run: bool) -> list[Result]:
    """Add our entries to each file."""
    files = list(setup.files)
    if not hooks:
        files = [_without_entries("hooks", file) for file in files]
    if not _may_grant_permission(setup):
        files = [_without_entries("permission", file) for file in files]
    files = [file for file in files if file.entries]
    plan = partial(plan_addition, script=script)
    return change_all(files, plan, dry_run=dry_run)


def uninstall(setup: Setup, *, dry_run: bool) -> list[Result]:
    """Take our entries out. Files that had none are not reported."""
    results = change_all((*setup.files, *setup.other_files), plan_removal, dry_run=dry_run)
    return [result for result in results if result.obstacle or result.action is not Action.NOTHING]


def has_respelled_command(file: SettingsFile) -> bool:
    """Whether the file runs us in the user's own words, which uninstall leaves."""
    try:
        document = read_document(file)
        invocations = invocations_in(file, document, "server") + invocations_in(file, document, "hooks")
    except UNREADABLE:
        return False
    return any(invocation.is_respelled for invocation in invocations)


def change_all(files: Sequence[SettingsFile], plan: _Plan, *, dry_run: bool) -> list[Result]:
    """Change each file, and look again until the change has held: a running client may undo it."""
    if dry_run:
        return [_change(file, plan, dry_run=True) for file in files]
    latest: dict[Path, Result] = {}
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


def _needs_another_look(result: Result) -> bool:
    # A file that does not parse may have been read halfway through a client's write.
    return result.action in _WRITES or isinstance(result.obstacle, Rewritten | Unparsable)


def _outcome(last_look: Result, written: Action | None) -> Result:
    if last_look.action in _WRITES:  # Even the last round found our change undone.
        return Result(last_look.path, Action.NOTHING, Rewritten())
    if written and not last_look.obstacle:
        return Result(last_look.path, written)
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


def _change(file: SettingsFile, plan: _Plan, *, dry_run: bool) -> Result:
    try:
        change = plan(file)
        if not dry_run:
            change.apply()
    except (OSError, NotOurs, Rewritten, Unparsable, WrongShape) as obstacle:
        return Result(file.path, Action.NOTHING, obstacle)
    return Result(file.path, change.action)
