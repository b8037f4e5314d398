"""Which folders are projects, and which `ignore_folders` leaves out.

No Git runs here, so every hook can afford it.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeGuard

from session_handoff_clients.disk import folded, real_path
from session_handoff_clients.session import Command, Edit, Session
from session_handoff_gitsync.roots import find_root
from session_handoff_store.errors import HandoffError


def is_project_folder(folder: Path | None) -> TypeGuard[Path]:
    """Every folder but the home folder and a file system's root."""
    if folder is None:
        return False
    is_root = folder == folder.parent
    return not is_root and folder != real_path(Path.home())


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
        return real_path(base) if base else None
    if "\0" not in project_path:
        folder = Path(base or Path.home(), os.path.expanduser(project_path))
        if os.path.isdir(folder):
            return real_path(folder)
    raise HandoffError(f"`project_path` {project_path!r} is not a folder. Pass the project's absolute path.")


def subfolder_of(folder: str | Path, root: Path) -> str | None:
    """The folder's path from the worktree's root. None for the root itself, and outside it."""
    is_below = Path(folder) != root and Path(folder).is_relative_to(root)
    return (
        os.fsencode(Path(folder).relative_to(root).as_posix()).decode(errors="replace") if is_below else None
    )


def is_ignored(path: str | Path, ignored: Sequence[Path]) -> bool:
    """Whether the path is one of the folders, or lies under one."""
    return _is_any_under([path], ignored)


def worked_in(session: Session, ignored: Sequence[Path]) -> bool:
    """Whether the session ever stood or edited there. Any of its words may then be about that work."""
    if not ignored:
        return False
    edited = {edit.path for edit in session.of(Edit)}
    stood_in = {event.cwd for event in session.events if isinstance(event, Edit | Command)}
    return _is_any_under({*session.folders, *stood_in, *edited}, ignored)


def _is_any_under(paths: Iterable[str | Path], folders: Sequence[Path]) -> bool:
    roots = [root for folder in folders for root in _spellings(folder)]
    return any(each.is_relative_to(root) for path in paths for each in _spellings(path) for root in roots)


def _spellings(path: str | Path) -> set[Path]:
    """The path as it is written, and with its links followed."""
    if not os.path.isabs(path):
        return set()
    names = [os.path.normpath(path)]
    with suppress(ValueError):  # A damaged record may hold a name that no file system can.
        names.append(os.path.realpath(path))
    # A Mac's disk usually ignores letter case, and `Path` knows that only of Windows.
    return {Path(folded(name) if sys.platform == "darwin" else name) for name in names}


def from_home(path: str) -> str:
    """The path with `~` for the home folder."""
    home = f"{Path.home()}{os.sep}"
    return f"~{os.sep}{path.removeprefix(home)}" if path.startswith(home) else path
