"""Finds the lock files that a crashed Git left behind."""

import os
import time
from pathlib import Path

_SETTLE_SECONDS = 0.5
# A lock in another worktree or in a submodule does not stop us, and our own locks end with their holder.
_NOT_OUR_CONCERN = ("worktrees", "modules", "session-handoff")


def left_behind(*git_dirs: Path) -> list[Path]:
    """Git's lock files that stay for longer than a running command would hold them."""
    found = []
    for git_dir in set(git_dirs):
        for folder, subfolders, names in os.walk(git_dir):
            if Path(folder) == git_dir:
                subfolders[:] = [name for name in subfolders if not name.startswith(_NOT_OUR_CONCERN)]
                names[:] = [name for name in names if not name.startswith(_NOT_OUR_CONCERN)]
            found += [Path(folder, name) for name in names if name.endswith(".lock")]
    if found:
        time.sleep(_SETTLE_SECONDS)
    return sorted(file for file in found if file.exists())
