"""Finds a folder's worktree without running Git."""

import os
from pathlib import Path

__all__ = ["find_root"]


def find_root(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that holds a repository or a link to one."""
    for path in (folder, *folder.parents):
        if os.path.isfile(path / ".git") or os.path.exists(path / ".git" / "HEAD"):
            return path
    return None
