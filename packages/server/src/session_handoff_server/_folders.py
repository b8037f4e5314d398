"""Which folders are projects. No Git runs here, so every hook can afford it."""

import os
from pathlib import Path
from typing import TypeGuard

from session_handoff_gitsync.roots import find_root
from session_handoff_store.errors import HandoffError


def is_project_folder(folder: Path | None) -> TypeGuard[Path]:
    """Every folder but the home folder and a file system's root."""
    if folder is None:
        return False
    is_root = folder == folder.parent
    return not is_root and folder != Path(os.path.realpath(Path.home()))


def worktree_of(folder: Path) -> Path | None:
    """The folder's worktree. A dotfiles repository at home does not count."""
    root = find_root(folder)
    return root if is_project_folder(root) else None


def working_folder() -> Path | None:
    """The working directory, unless it is gone: a worktree can be removed under a running server."""
    try:
        return Path.cwd()
    except OSError:
        return None


def folder_of_call(project_path: str | None, reported: Path | None) -> Path | None:
    """The folder that the call names, else the one that the client reports, else the working directory.

    Raises:
        HandoffError: `project_path` is not a folder.
    """
    base = reported if reported and os.path.isdir(reported) else working_folder()
    if project_path is None:
        return Path(os.path.realpath(base)) if base else None
    if "\0" not in project_path:
        folder = Path(base or Path.home(), os.path.expanduser(project_path))
        if os.path.isdir(folder):
            return Path(os.path.realpath(folder))
    raise HandoffError(f"`project_path` {project_path!r} is not a folder. Pass the project's absolute path.")


def subfolder_of(folder: str | Path, root: Path) -> str | None:
    """The folder's path from the worktree's root. None for the root itself, and outside it."""
    is_below = Path(folder) != root and Path(folder).is_relative_to(root)
    return (
        os.fsencode(Path(folder).relative_to(root).as_posix()).decode(errors="replace") if is_below else None
    )
