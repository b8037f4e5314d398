"""Installs and uninstalls any client's set-up. A file that cannot be changed does not stop the others."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from session_handoff_server.clients import Hooks, Permission, SettingsFile, Setup

from .changes import Action, Addition, Removal, plan_addition, plan_removal
from .documents import NotOurs, Unparsable, WrongShape
from .registration import may_grant_permission

Obstacle = OSError | NotOurs | Unparsable | WrongShape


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
        files = [_without(Hooks, file) for file in files]
        files = [file for file in files if file.entries]
    if not may_grant_permission(setup):
        files = [_without(Permission, file) for file in files]
    plan = partial(plan_addition, script=script)
    return [_change(file, plan, dry_run=dry_run) for file in files]


def uninstall(setup: Setup, *, dry_run: bool) -> list[Result]:
    """Take our entries out. Files that had none are not reported."""
    results = [_change(file, plan_removal, dry_run=dry_run) for file in (*setup.files, *setup.other_files)]
    return [result for result in results if result.obstacle or result.action is not Action.NOTHING]


def _without(kind: type, file: SettingsFile) -> SettingsFile:
    return file._replace(entries=tuple(entry for entry in file.entries if not isinstance(entry, kind)))


def _change(
    file: SettingsFile, plan: Callable[[SettingsFile], Addition | Removal], *, dry_run: bool
) -> Result:
    try:
        change = plan(file)
        if not dry_run:
            change.apply()
    except (OSError, NotOurs, Unparsable, WrongShape) as obstacle:
        return Result(file.path, Action.NOTHING, obstacle)
    return Result(file.path, change.action)
