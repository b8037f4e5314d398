"""Replaces a settings file that a running client may be writing too. Clients share no lock with us."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from session_handoff_store.files import create_file

from .formats import content_of


class Rewritten(Exception):
    """Another program wrote the file while we were changing it."""


def check_unchanged(path: Path, old: bytes | None) -> None:
    """Raises Rewritten."""
    if content_of(path) != old:
        raise Rewritten


def swap(path: Path, old: bytes | None, new: bytes) -> None:
    """Write through any symlink and keep the mode. Raises Rewritten unless the file still holds `old`."""
    target = Path(os.path.realpath(path))
    staged = target.with_name(f".{uuid.uuid4().hex}.tmp")
    # The slow write to disk comes first, so that only a rename follows the check.
    create_file(staged, new)
    try:
        with suppress(FileNotFoundError):
            shutil.copymode(target, staged)
        check_unchanged(target, old)
        os.replace(staged, target)
    finally:
        staged.unlink(missing_ok=True)
