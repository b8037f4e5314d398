"""A copy of each settings file as it first was. It is also the record that install edited the file."""

import hashlib
import os
from pathlib import Path

from session_handoff_store.config import app_folder
from session_handoff_store.files import create_file

from .formats import content_of


class Backup:
    """The backup of one file, whether or not it exists."""

    def __init__(self, path: Path) -> None:
        digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
        name = f"{digest}-{path.name.lstrip('.')}"
        self._copy = app_folder() / "backups" / name
        self._absence_marker = app_folder() / "backups" / f"{name}.absent"

    def exists(self) -> bool:
        return self._copy.exists() or self._absence_marker.exists()

    def content(self) -> bytes | None:
        """The file as it first was, or None if there was none."""
        return content_of(self._copy)

    def keep(self, content: bytes | None) -> None:
        """Record what the file holds before an edit, unless an earlier edit did."""
        if content is None:
            self._copy.unlink(missing_ok=True)  # The file that it copied has since been deleted.
        if self.exists():
            return
        if content is None:
            create_file(self._absence_marker, b"")
        else:
            create_file(self._copy, content)

    def discard(self) -> None:
        self._copy.unlink(missing_ok=True)
        self._absence_marker.unlink(missing_ok=True)
