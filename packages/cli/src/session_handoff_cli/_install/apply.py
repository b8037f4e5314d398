"""Edits settings files: whole or not at all, and with a copy of each as it first was."""

import codecs
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from session_handoff_store.config import app_folder
from session_handoff_store.files import create_file, replace_file

from .formats import JSON, Format
from .parts import Document, NotOurs, Part

# The last two come from valid JSON or TOML in which a setting has an unexpected shape.
UNUSABLE = (OSError, ValueError, TOMLKitError, RecursionError, TypeError, AttributeError)


class Edit(NamedTuple):
    """Our parts of one file."""

    path: Path
    format: Format
    parts: list[Part]

    def read(self) -> Document:
        """The file's document, which is empty if there is no file. Raises one of UNUSABLE."""
        document: Document = self.format.parse(_text(_content(self.path)))
        return document


class Result(NamedTuple):
    """What became of one file."""

    path: Path
    action: str
    problem: str | None = None


def install(edits: list[Edit], *, dry_run: bool) -> list[Result]:
    """Add our parts to each file."""
    return [_guarded(_add, edit, dry_run) for edit in edits]


def uninstall(edits: list[Edit], *, dry_run: bool) -> list[Result]:
    """Take our parts out, and report the files that had any."""
    results = [_guarded(_remove, edit, dry_run) for edit in edits]
    return [result for result in results if result.action != "unchanged"]


def _guarded(change: Callable[[Edit, bool], str], edit: Edit, dry_run: bool) -> Result:
    try:
        action = change(edit, dry_run)
    except NotOurs as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.strerror}. Make it readable and writable, then run this again"
    except (TypeError, AttributeError):
        problem = "a setting that we need has an unexpected shape. Correct it, then run this again"
    except UNUSABLE as error:
        problem = f"it cannot be parsed ({error}). Correct it, then run this again"
    else:
        return Result(edit.path, f"would be {action}" if dry_run and action != "unchanged" else action)
    return Result(edit.path, "left alone", f"Left {edit.path} alone: {problem}.")


def _add(edit: Edit, dry_run: bool) -> str:
    content = _content(edit.path)
    document = edit.format.parse(_text(content))
    for part in edit.parts:
        part.add(document)
    if document == edit.format.parse(_text(content)):
        return "unchanged"
    updated = _encoded(edit, document, content)
    if not dry_run:
        backup, was_absent = _backups(edit.path)
        if content is None:
            backup.unlink(missing_ok=True)  # The file that it copied has since been deleted.
        if not (backup.exists() or was_absent.exists()):
            create_file(was_absent if content is None else backup, content or b"")
        replace_file(edit.path, updated)
    return "created" if content is None else "updated"


def _remove(edit: Edit, dry_run: bool) -> str:
    content, backups = _content(edit.path), _backups(edit.path)
    was_edited = any(map(Path.exists, backups))
    if not was_edited and b"session-handoff" not in (content or b""):
        return "unchanged"
    original = _content(backups[0])
    document, before = edit.format.parse(_text(content)), edit.format.parse(_text(original))
    for part in edit.parts:
        part.remove(document, before)
    if document == edit.format.parse(_text(content)):
        action = "unchanged"
    elif not was_edited:
        return "kept, since there is no record that install edited it:"
    else:
        updated = _encoded(edit, document, content)
        # With nothing else changed, the file comes back as it was, byte for byte.
        if document == before and (edit.format is JSON or _words(updated) == _words(original)):
            updated = original or b""
        action = "removed" if not updated and original is None else "restored"
        if not dry_run:
            _restore(edit.path, None if action == "removed" else updated)
    for backup in () if dry_run else backups:
        backup.unlink(missing_ok=True)
    return action


def _words(content: bytes | None) -> list[str]:
    """Unlike a document, these include the comments."""
    return _text(content).split()


def _restore(path: Path, content: bytes | None) -> None:
    if content is not None:
        replace_file(path, content)
        return
    os.unlink(os.path.realpath(path))
    if path.name == "SKILL.md":
        with suppress(OSError):  # Only if empty.
            path.parent.rmdir()


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig").replace("\r\n", "\n")


def _encoded(edit: Edit, document: Document, like: bytes | None) -> bytes:
    """The document, with the line ends and the BOM of the file that it came from."""
    like = like or b""
    text = edit.format.dump(document, _text(like))
    if edit.format.parse(text) != document:
        raise ValueError("its layout cannot be edited safely")
    text = text.replace("\n", "\r\n") if b"\r\n" in like else text
    # A lone surrogate, which JSON allows, goes back as the escape that it was.
    return text.encode("utf-8-sig" if like.startswith(codecs.BOM_UTF8) else "utf-8", "backslashreplace")


def _backups(path: Path) -> tuple[Path, Path]:
    """Where the first copy of a file is kept, and the marker that there was no file to copy."""
    name = f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}-{path.name.lstrip('.')}"
    return app_folder() / "backups" / name, app_folder() / "backups" / f"{name}.absent"
