"""Installs and uninstalls any client's set-up. A file that cannot be changed does not stop the others."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.settings import (
    Exemption,
    Hooks,
    Permission,
    PermissionHook,
    Plugin,
    SettingsFile,
    Setup,
)

from .changes import Action, Addition, Removal, plan_addition, plan_removal
from .documents import NotOurs, Unparsable, WrongShape
from .registration import may_grant_permission
from .swap import Rewritten

Obstacle = OSError | NotOurs | Rewritten | Unparsable | WrongShape
_Plan = Callable[[SettingsFile], Addition | Removal]

_HOOK_KINDS = (Hooks, Plugin)
_PERMISSION_KINDS = (Permission, Exemption, PermissionHook)
_WRITES = (Action.CREATE, Action.UPDATE, Action.RESTORE, Action.DELETE)
_ROUNDS = 8
_PAUSE_SECONDS = 0.05  # A client that read a file before our write gets this long to write it back.


class Result(NamedTuple):
    """What became of one file, or in a dry run what would."""

    path: Path
    action: Action
    obstacle: Obstacle | None = None
    """Why the file was left alone."""


def install(setup: Setup, script: str, *, hooks: bool, dry_run: bool) -> list[Result]:
    """Add our entries to each file."""
    files = list(setup.files)
    if not hooks:
        files = [_without(_HOOK_KINDS, file) for file in files]
    if not may_grant_permission(setup):
        files = [_without(_PERMISSION_KINDS, file) for file in files]
    files = [file for file in files if file.entries]
    plan = partial(plan_addition, script=script)
    return change_all(files, plan, dry_run=dry_run)


def uninstall(setup: Setup, *, dry_run: bool) -> list[Result]:
    """Take our entries out. Files that had none are not reported."""
    results = change_all((*setup.files, *setup.other_files), plan_removal, dry_run=dry_run)
    return [result for result in results if result.obstacle or result.action is not Action.NOTHING]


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


def _without(kinds: tuple[type, ...], file: SettingsFile) -> SettingsFile:
    return file._replace(entries=tuple(entry for entry in file.entries if not isinstance(entry, kinds)))


def _change(file: SettingsFile, plan: _Plan, *, dry_run: bool) -> Result:
    try:
        change = plan(file)
        if not dry_run:
            change.apply()
    except (OSError, NotOurs, Rewritten, Unparsable, WrongShape) as obstacle:
        return Result(file.path, Action.NOTHING, obstacle)
    return Result(file.path, change.action)
