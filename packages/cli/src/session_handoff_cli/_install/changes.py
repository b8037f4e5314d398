"""Changes one settings file. Planning writes nothing, and `apply` writes the file whole.

A running client may be writing the file too, and clients share no lock with us.
"""

import hashlib
import math
import os
import shutil
import uuid
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.settings import SERVER_NAME, SettingsFile
from session_handoff_store.config import app_folder
from session_handoff_store.files import create_file, move_over, overwrite

from .entries import editors_of, is_skill
from .formats import FORMATS, Format, content_of, text_of


class Rewritten(Exception):
    """Another program wrote the file while we were changing it."""


class Action(Enum):
    """What a change does to its file, in the words of the report."""

    NOTHING = "unchanged"
    CREATE = "created"
    UPDATE = "updated"
    RESTORE = "restored"
    DELETE = "removed"
    KEEP_UNRECORDED = "kept, since there is no record that install edited it:"


class _Backup:
    """A copy of a settings file as it first was. It is also the record that install edited the file."""

    def __init__(self, path: Path) -> None:
        digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
        name = f"{digest}-{path.name.lstrip('.')}"
        self._copy = app_folder() / "backups" / name
        self._absence_marker = app_folder() / "backups" / f"{name}.absent"

    def exists(self) -> bool:
        return self._copy.exists() or self._absence_marker.exists()

    def time(self) -> float:
        """When it was made, which is never if there is none."""
        made = (path.stat().st_mtime for path in (self._copy, self._absence_marker) if path.exists())
        return min(made, default=math.inf)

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


class FileChange(NamedTuple):
    """What install or uninstall would do to a file."""

    file: SettingsFile
    action: Action
    old: bytes | None = None
    new: bytes = b""
    discards_backup: bool = False

    def apply(self) -> None:
        """Raises OSError or Rewritten."""
        path = self.file.path
        if self.action in (Action.CREATE, Action.UPDATE):
            _Backup(path).keep(self.old)
            _replace_file(path, self.old, self.new)
        elif self.action is Action.RESTORE:
            _replace_file(path, self.old, self.new)
        elif self.action is Action.DELETE:
            _check_unchanged(path, self.old)
            _delete(self.file)
        elif self.discards_backup:
            _Backup(path).discard()


def plan_addition(file: SettingsFile, script: str) -> FileChange:
    """Raises OSError, NotOurs or Unparsable."""
    file_format = FORMATS[file.format]
    old = content_of(file.path)
    document = file_format.decode(old) or dict(file.boilerplate or {})
    for editor in editors_of(file):
        editor.add(document, script)
    if document == file_format.decode(old):
        return FileChange(file, Action.NOTHING)
    action = Action.CREATE if old is None else Action.UPDATE
    return FileChange(file, action, old, file_format.encode(document, like=old))


def plan_removal(file: SettingsFile) -> FileChange:
    """Raises OSError or Unparsable."""
    file_format = FORMATS[file.format]
    backup = _Backup(file.path)
    current = content_of(file.path)
    mentions_us = SERVER_NAME.encode() in (current or b"")
    if not (backup.exists() or mentions_us):
        # It is not parsed, since its faults are none of our business.
        return FileChange(file, Action.NOTHING)

    original = backup.content()
    document = file_format.decode(current)
    for editor in editors_of(file):
        editor.remove(document, before=file_format.decode(original))
    if document == file_format.decode(current):
        # The backup outlives the removal until this later look, since a client may write our entries back.
        return FileChange(file, Action.NOTHING, discards_backup=backup.exists())
    if not backup.exists():
        return FileChange(file, Action.KEEP_UNRECORDED)

    if not file_format.decode(original) and document.keys() <= (file.boilerplate or {}).keys():
        document = {}
    new = file_format.encode(document, like=current)
    if _differ_only_in_layout(file_format, new, original):
        new = original or b""  # The file comes back as it was, byte for byte.
    if original is None and not new:
        return FileChange(file, Action.DELETE, current)
    return FileChange(file, Action.RESTORE, current, new)


def first_edited(file: SettingsFile) -> float:
    """When install first edited the file by this path. It is infinite if install never did."""
    return _Backup(file.path).time()


def _differ_only_in_layout(file_format: Format, one: bytes, other: bytes | None) -> bool:
    if file_format.words and file_format.words(text_of(one)) != file_format.words(text_of(other)):
        return False
    return file_format.decode(one) == file_format.decode(other)


def _delete(file: SettingsFile) -> None:
    # Install wrote through any symlink, so the target goes and the user's link stays.
    os.unlink(os.path.realpath(file.path))
    if is_skill(file):
        with suppress(OSError):  # The folder stays if the user put anything else there.
            file.path.parent.rmdir()


def _check_unchanged(path: Path, old: bytes | None) -> None:
    """Raises Rewritten."""
    if content_of(path) != old:
        raise Rewritten


def _replace_file(path: Path, old: bytes | None, new: bytes) -> None:
    """Write through any symlink and keep the mode. Raises Rewritten unless the file still holds `old`."""
    target = Path(os.path.realpath(path))
    staged = target.with_name(f".{uuid.uuid4().hex}.tmp")
    # The slow write to disk comes first, so that only a rename follows the check.
    create_file(staged, new)
    try:
        with suppress(FileNotFoundError):
            shutil.copymode(target, staged)
        _check_unchanged(target, old)
        if old is not None and target.stat().st_nlink > 1:
            overwrite(target, new)  # A rename would part the file from its other names.
        else:
            move_over(staged, target)
    finally:
        staged.unlink(missing_ok=True)
