"""Puts the results of install and uninstall into words."""

import errno

import typer

from session_handoff_store.config import app_folder

from .._output import print_json, say, warn
from .changes import Action, Rewritten
from .documents import NotOurs, Unparsable, WrongShape
from .installer import Obstacle, Result

_PARTICIPLES = {
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.RESTORE: "restored",
    Action.DELETE: "removed",
    Action.KEEP_UNRECORDED: "kept, since there is no record that install edited it:",
}


def report(results: dict[str, list[Result]], notes: list[str], *, dry_run: bool, as_json: bool) -> None:
    """Print the results under each client's name. Exit with status 1 if a file was left alone."""
    files, warnings = [], []
    for client, of_client in results.items():
        for result in of_client:
            files.append({"client": client, "path": result.path, "action": _action(result, dry_run=dry_run)})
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
    if warnings:
        raise typer.Exit(1)


def _action(result: Result, *, dry_run: bool) -> str:
    if result.obstacle:
        return "left alone"
    if result.action is Action.NOTHING:
        return "unchanged"
    participle = _PARTICIPLES[result.action]
    return f"would be {participle}" if dry_run else participle


def _advice(obstacle: Obstacle) -> str:
    match obstacle:
        case NotOurs():
            return str(obstacle)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            places = f"for it and for its backup in {app_folder()}"
            return f"{obstacle.strerror}. Free some space {places}, then run this again"
        case PermissionError() | OSError(errno=errno.EROFS):
            return f"{obstacle.strerror}. Make it readable and writable, then run this again"
        case OSError():
            return f"{obstacle}. Correct that, then run this again"
        case Rewritten():
            return "another program keeps rewriting it. Close the client, then run this again"
        case WrongShape():
            return "a setting that we need has an unexpected shape. Correct it, then run this again"
        case Unparsable():
            return f"it cannot be parsed ({obstacle}). Correct it, then run this again"
