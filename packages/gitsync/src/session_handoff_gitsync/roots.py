"""Finds a folder's worktree without running Git."""

import os
from contextlib import suppress
from pathlib import Path

__all__ = ["created_at", "find_root", "other_worktrees"]


def find_root(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that holds a repository or a link to one."""
    for path in (folder, *folder.parents):
        if os.path.isfile(path / ".git") or os.path.exists(path / ".git" / "HEAD"):
            return path
    return None


def main_root_of(root: Path) -> Path:
    """The main worktree of this one's clone."""
    git_dir = _linked(root / ".git", prefix="gitdir: ")
    common_dir = _linked(git_dir / "commondir") if git_dir else None
    return main_worktree_of(common_dir) if common_dir else root


def main_worktree_of(common_dir: Path) -> Path:
    """A bare repository has none, so its own folder stands in."""
    return common_dir.parent if common_dir.name == ".git" else common_dir


def other_worktrees(root: Path) -> tuple[Path, ...]:
    """The repository's other worktrees that still exist."""
    git_dir = _linked(root / ".git", prefix="gitdir: ") or root / ".git"
    common_dir = _linked(git_dir / "commondir") or git_dir
    dot_gits = [common_dir] if common_dir.name == ".git" else []
    with suppress(OSError):
        dot_gits += filter(None, (_linked(each / "gitdir") for each in (common_dir / "worktrees").iterdir()))
    return tuple(each.parent for each in dot_gits if each.parent != root and os.path.exists(each))


def created_at(root: Path) -> float:
    """When the worktree was made, going by a file that Git writes only then. Zero if there is none."""
    dot_git = root / ".git"
    try:
        return os.path.getmtime(dot_git if os.path.isfile(dot_git) else dot_git / "description")
    except OSError:
        return 0


def _linked(file: Path, prefix: str = "") -> Path | None:
    """The path that one of Git's link files holds."""
    try:
        target = os.fsdecode(file.read_bytes()).removeprefix(prefix).rstrip("\r\n")
        return Path(os.path.realpath(file.parent / target))
    except (OSError, ValueError):
        return None
