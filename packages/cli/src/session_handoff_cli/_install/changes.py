"""Plans the change to one settings file. Planning writes nothing, and `apply` writes the file whole."""

import os
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from session_handoff_clients.settings import SERVER_NAME, SettingsFile

from .backups import Backup
from .entries import editors_of, is_skill
from .formats import FORMATS, Format, content_of, text_of
from .swap import check_unchanged, swap


class Action(Enum):
    """What a change does to its file."""

    NOTHING = auto()
    CREATE = auto()
    UPDATE = auto()
    RESTORE = auto()
    DELETE = auto()
    KEEP_UNRECORDED = auto()
    """The file has entries of ours, but no backup says that install put them there."""


class Addition(NamedTuple):
    """What install would do to a file."""

    file: SettingsFile
    action: Action
    old: bytes | None = None
    new: bytes = b""

    def apply(self) -> None:
        if self.action is not Action.NOTHING:
            Backup(self.file.path).keep(self.old)
            swap(self.file.path, self.old, self.new)


class Removal(NamedTuple):
    """What uninstall would do to a file."""

    file: SettingsFile
    action: Action
    old: bytes | None = None
    new: bytes = b""

    def apply(self) -> None:
        backup = Backup(self.file.path)
        if self.action is Action.RESTORE:
            swap(self.file.path, self.old, self.new)
        elif self.action is Action.DELETE:
            check_unchanged(self.file.path, self.old)
            _delete(self.file)
        elif backup.exists():
            backup.discard()  # Only now has a second look found our entries gone.


def plan_addition(file: SettingsFile, script: str) -> Addition:
    """Raises OSError, NotOurs, Unparsable or WrongShape."""
    file_format = FORMATS[file.format]
    old = content_of(file.path)
    document = file_format.decode(old) or dict(file.boilerplate or {})
    for editor in editors_of(file):
        editor.add(document, script)
    if document == file_format.decode(old):
        return Addition(file, Action.NOTHING)
    action = Action.CREATE if old is None else Action.UPDATE
    return Addition(file, action, old, file_format.encode(document, like=old))


def plan_removal(file: SettingsFile) -> Removal:
    """Raises OSError, Unparsable or WrongShape."""
    file_format = FORMATS[file.format]
    backup = Backup(file.path)
    current = content_of(file.path)
    mentions_us = SERVER_NAME.encode() in (current or b"")
    if not (backup.exists() or mentions_us):
        return Removal(file, Action.NOTHING)  # It is not parsed, since its faults are none of our business.

    original = backup.content()
    document = file_format.decode(current)
    for editor in editors_of(file):
        editor.remove(document, before=file_format.decode(original))
    if document == file_format.decode(current):
        return Removal(file, Action.NOTHING)
    if not backup.exists():
        return Removal(file, Action.KEEP_UNRECORDED)

    if not file_format.decode(original) and document.keys() <= (file.boilerplate or {}).keys():
        document = {}
    new = file_format.encode(document, like=current)
    if _differ_only_in_layout(file_format, new, original):
        new = original or b""  # The file comes back as it was, byte for byte.
    if original is None and not new:
        return Removal(file, Action.DELETE, current)
    return Removal(file, Action.RESTORE, current, new)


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
