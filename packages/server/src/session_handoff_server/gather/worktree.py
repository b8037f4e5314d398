"""Which sessions and edits belong to a worktree."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

from session_handoff_briefing.activity import Activity
from session_handoff_clients.disk import real_path
from session_handoff_clients.session import Edit
from session_handoff_gitsync.roots import other_worktrees

from ..folders import worktree_of


class File(NamedTuple):
    """An edited file. The name is relative to the worktree, and empty when it is not known."""

    worktree: Path
    name: str


class Worktree:
    """A worktree and its siblings, or a folder outside Git."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._is_repository = worktree_of(root) == root
        self.siblings = other_worktrees(root) if self._is_repository else ()
        # Sessions name the same few folders and files many times over.
        self._owner_of = functools.cache(self._find_owner)
        self.real = functools.cache(real_path)
        self._file_at = functools.cache(self._find_file)

    def has_folder(self, folder: str) -> bool:
        """Whether the folder is part of this very worktree."""
        return self._owner_of(folder) == self.root

    def file_of(self, edit: Edit) -> File | None:
        """None for a file that is no part of the repository, such as a scratch file."""
        return self._file_at(edit.path, edit.cwd)

    def has_session(self, activity: Activity) -> bool:
        """A session belongs where it edited, and where it began or ended unless it left to work elsewhere."""
        files = filter(None, map(self.file_of, activity.edits))
        if any(file.worktree == self.root for file in files):
            return True
        if not any(map(self.has_folder, activity.folders[:1] + activity.folders[-1:])):
            return False
        # A folder outside Git is often the parent of repositories, and working in those is its purpose.
        left = any(self._owner_of(edit.cwd) is None and os.path.isdir(edit.cwd) for edit in activity.edits)
        return not (left and self._is_repository)

    def _find_file(self, edited: str, cwd: str) -> File | None:
        standing_in = self._owner_of(cwd)
        if not edited:
            return File(standing_in, "") if standing_in else None
        folder, name = os.path.split(edited)
        path = self.real(folder) / name
        worktree = self._owner_of(folder)
        # The file's own folder may be gone, or be a repository inside the one that the session stood in.
        if worktree is None and standing_in and path.is_relative_to(standing_in):
            worktree = standing_in
        worktree = worktree or self._removed_worktree(path, cwd)
        if worktree is None or ".git" in path.parts[len(worktree.parts) :]:
            return None
        return File(worktree, path.relative_to(worktree).as_posix())

    def _removed_worktree(self, path: Path, cwd: str) -> Path | None:
        """Git forgets it, so any folder that is gone counts, if the session stood there or it lay nearby."""
        gone = next((each for each in reversed(path.parents) if not os.path.isdir(each)), None)
        if gone is None or not self._is_repository:
            return None
        if (stood_in := self.real(cwd)).is_relative_to(gone):
            return stood_in if path.is_relative_to(stood_in) else gone
        return gone if gone.parent == self.root.parent else None

    def _find_owner(self, name: str) -> Path | None:
        # A folder that is gone may have been a worktree nested in this one, so it proves nothing.
        if not os.path.isabs(name) or not os.path.isdir(name):
            return None
        folder = self.real(name)
        worktree = worktree_of(folder)
        if worktree in (self.root, *self.siblings):
            return worktree
        return self.root if worktree is None and folder.is_relative_to(self.root) else None
