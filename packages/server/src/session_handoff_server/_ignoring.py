"""Which folders and sessions `ignore_folders` leaves out."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from session_handoff_clients.session import Command, Edit, Session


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
    return {Path(name.lower() if sys.platform == "darwin" else name) for name in names}
