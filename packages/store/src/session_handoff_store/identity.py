"""Decides "same machine", "same worktree" and "same repository". Its digests reveal no path or name."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .config import app_folder

__all__ = ["Clone", "Sighting", "digest", "is_same_repository", "keep_machine_digest", "worktree_digest"]


class Sighting(NamedTuple):
    """The repository that stood in a folder at some time."""

    repository: str | None
    commit: str | None
    at: float


class Clone(NamedTuple):
    """The repository that stands in that folder now."""

    repository: str | None
    """The digest of its remote's address, or for want of a remote that of its folder."""
    folder: str | None
    """The digest that it would have without a remote."""
    has_commit: Callable[[str], bool]
    created_at: float = 0


def is_same_repository(then: Sighting, now: Clone) -> bool:
    """A remote settles it. Without one, or after a change of it, the history does."""
    has_remote, had_remote = now.repository != now.folder, then.repository != now.folder
    if has_remote and then.repository == now.repository:
        return True
    if has_remote and had_remote and now.created_at > then.at:
        return False  # It was cloned later, from elsewhere. A commit in common may be a template's.
    return now.has_commit(then.commit) if then.commit else not had_remote


def machine_digest() -> str:
    """This user on this machine. It starts from the host's name, and is kept when that name changes."""
    return _kept_machine_digest() or _digest_of_host()


def keep_machine_digest() -> None:
    """Write the digest down, unless it is already."""
    if _kept_machine_digest() is None:
        from .files import replace_file  # Only once: it loads tempfile.

        with suppress(OSError):
            replace_file(_machine_file(), f"{_digest_of_host()} {digest(str(Path.home()))}\n".encode())


def worktree_digest(root: Path) -> str:
    """This folder on this machine."""
    return digest(f"{machine_digest()}\n{root}")


def digest(text: str) -> str:
    """Sixteen hex digits."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _kept_machine_digest() -> str | None:
    """The file names its home folder too, so that a copy of it in another home does not count."""
    try:
        kept = re.fullmatch(r"([0-9a-f]{16}) (\w+)\s*", _machine_file().read_text(encoding="ascii"))
    except (OSError, ValueError):
        return None
    return kept[1] if kept and kept[2] == digest(str(Path.home())) else None


def _digest_of_host() -> str:
    import platform  # Only until the digest is kept.

    return digest(f"{platform.node()}\n{Path.home()}")


def _machine_file() -> Path:
    return app_folder() / "machine"
