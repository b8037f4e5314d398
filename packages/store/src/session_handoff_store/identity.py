"""Decides "same machine", "same worktree" and "same repository". Its digests reveal no path or name."""

import hashlib
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .config import app_folder
from .state import State

__all__ = ["Clone", "Sighting", "digest", "is_same_repository", "keep_machine_digest", "worktree_digest"]


class Sighting(NamedTuple):
    """The repository that stood in a folder at some time."""

    repository: str | None
    commit: str | None
    at: float


Stay = tuple[float, Sighting]
"""When a repository came to a folder, and how it was last seen there."""
_STAYS = State("tenants", list[Stay], "record")
"""By a folder's path, the oldest first. Transcripts name only the folder, and repositories take turns."""
_MAX_STAYS = 50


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


def stays_in(root: Path, clone: Clone, commit: str | None, now: float) -> list[Stay]:
    """The repositories that were seen in the folder, oldest first. The last is the one that is there now."""
    stays, seen = _STAYS.read(str(root)), Sighting(clone.repository, commit, now)
    if not stays:
        return [(0, seen)]
    since, last = stays[-1]
    if (last.repository, last.commit) == (seen.repository, seen.commit):
        return stays
    if is_same_repository(last, clone):
        return [*stays[:-1], (since, seen)]
    # It was made here, or moved here, which changes the folder above. Else only the present is sure.
    moved_at = math.inf
    with suppress(OSError):
        moved_at = os.path.getmtime(root.parent)
    came_at = next((min(at, now) for at in (clone.created_at, moved_at) if at > last.at), now)
    return [*stays, (came_at, seen)][-_MAX_STAYS:]


def keep_stays(root: Path, stays: list[Stay]) -> None:
    if stays != _STAYS.read(str(root)):
        _STAYS.write(str(root), stays)


def was_there(clone: Clone, stays: list[Stay], at: float) -> bool:
    """Whether today's repository stood in its folder at that time. In doubt, it did."""
    then = next((sighting for since, sighting in reversed(stays) if since <= at), None)
    return then is None or then is stays[-1][1] or is_same_repository(then, clone)


def machine_digest() -> str:
    """This user on this machine. It starts from the host's name, and is kept when that name changes."""
    return _kept_machine_digest() or _digest_of_host()


def keep_machine_digest() -> None:
    """Write the digest down, unless it is already."""
    if _kept_machine_digest() is None:
        with suppress(OSError):
            _write_machine_digest(_digest_of_host())


def renew_machine_digest() -> None:
    """Become another machine than the one that this home folder was copied from. Raises OSError."""
    _write_machine_digest(os.urandom(8).hex())


def worktree_digest(root: Path) -> str:
    """This folder on this machine."""
    return digest(f"{machine_digest()}\n{root}")


def digest(text: str) -> str:
    """Sixteen hex digits."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _write_machine_digest(machine: str) -> None:
    from .files import replace_file  # Not on a hook's quiet path: it loads tempfile.

    replace_file(_machine_file(), f"{machine} {digest(str(Path.home()))}\n".encode())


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
