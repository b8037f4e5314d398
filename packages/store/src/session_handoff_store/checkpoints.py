"""The data folder: listing, reading and adding checkpoints."""

# Annotations are not evaluated, so that listing and headings work without loading pydantic.
from __future__ import annotations

import functools
import heapq
import os
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import session_handoff_schema as schema
from session_handoff_schema import MAX_FILE_BYTES, InvalidCheckpoint, is_checkpoint_id

from .errors import HandoffError
from .files import create_file

__all__ = ["Entry", "Store", "is_valid_file"]

_SUFFIX = ".yaml"
_MAX_NAMED = 5
_SMALL_BYTES = 20_000


class Entry(NamedTuple):
    """A checkpoint that a listing shows. Entries sort in order of saving."""

    id: str
    project_id: str


class Store:
    """One call's view of the data folder: each project is listed once, so make a new one for each call."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.skipped: dict[str, str] = {}
        """Each file or folder that could not be used, with the reason."""
        self._projects = os.path.join(root, "projects")
        self._listings: dict[str, list[str]] = {}

    @property
    def warnings(self) -> list[str]:
        """A sentence for each of the first skipped files, and one for the rest."""
        named = [f"Skipped {path}: {why}." for path, why in islice(self.skipped.items(), _MAX_NAMED)]
        if (more := len(self.skipped) - _MAX_NAMED) > 0:
            named.append(f"Skipped {more} more; `session-handoff doctor` lists them.")
        return named

    def project_ids(self) -> list[str]:
        """Every project that has a folder."""
        return sorted(name for name in self._list(self._projects) if not name.startswith("."))

    def entries(self, project_id: str | None = None, *, tag: str = "") -> Iterator[Entry]:
        """A project's entries, or every project's, newest first. With a tag, only ids that hold it."""
        if project_id is None:
            return heapq.merge(*(self.entries(each, tag=tag) for each in self.project_ids()), reverse=True)
        return self._entries(project_id, tag)

    def entry(self, checkpoint_id: str) -> Entry | None:
        """The entry with this very id, in whichever project."""
        candidates = (Entry(checkpoint_id, project_id) for project_id in self.project_ids())
        found = (each for each in candidates if os.path.isfile(self._file(each)))
        return next(found, None) if is_checkpoint_id(checkpoint_id) else None

    def entry_of_file(self, project_id: str, name: str) -> Entry | None:
        """None for a file that is no checkpoint."""
        if name.startswith(".") or not name.endswith(_SUFFIX):
            return None
        entry = Entry(name.removesuffix(_SUFFIX), project_id)
        if is_checkpoint_id(entry.id):
            return entry
        self.skipped[self._file(entry)] = "its name is not a checkpoint id"
        return None

    def file_names(self, project_id: str) -> list[str]:
        """Every name in a project's folder, in order of saving. Some may be no checkpoint's."""
        if project_id not in self._listings:
            if link := self._symlinked(project_id):
                self.skipped[link] = "it is a symlink"
                self._listings[project_id] = []
            else:
                self._listings[project_id] = sorted(self._list(self._folder(project_id)))
        return self._listings[project_id]

    def checkpoints(self, project_id: str | None = None, *, tag: str = "") -> Iterator[schema.Checkpoint]:
        """The valid checkpoints among `entries`, read one at a time."""
        return filter(None, map(self.load, self.entries(project_id, tag=tag)))

    def path(self, entry: Entry) -> Path:
        """Where the entry's file is."""
        return Path(self._file(entry))

    def changed_at(self, entry: Entry) -> float:
        """When the entry's file last changed in any way, or 0 if it is gone."""
        try:
            return os.lstat(self._file(entry)).st_ctime
        except OSError:
            return 0

    def read(self, entry: Entry) -> bytes | None:
        """The file's bytes, or None when it has to be skipped."""
        try:
            return _read(self._file(entry))
        except InvalidCheckpoint as error:
            self.skipped[self._file(entry)] = str(error)
            return None

    def heading(self, entry: Entry, keys: tuple[str, ...] | None = None) -> schema.Heading | None:
        """Like `load`, but only the keys that place the checkpoint, which is several times quicker."""
        content = self.read(entry)
        try:
            return None if content is None else schema.read_heading(content, keys or schema.Heading._fields)
        except InvalidCheckpoint as error:
            self.skipped[self._file(entry)] = str(error)
            return None

    def load(self, entry: Entry) -> schema.Checkpoint | None:
        """The checkpoint, or None when it has to be skipped."""
        content = self.read(entry)
        return None if content is None else self.parse(entry, content)

    def parse(self, entry: Entry, content: bytes) -> schema.Checkpoint | None:
        """Like `load`, for bytes that `read` already gave."""
        try:
            checkpoint = (_parse_once if len(content) <= _SMALL_BYTES else schema.parse_checkpoint)(content)
        except InvalidCheckpoint as error:
            self.skipped[self._file(entry)] = str(error)
            return None
        # People rename project folders, so the file's path overrides the ids written in it.
        return checkpoint.model_copy(update=entry._asdict())

    def find(self, fragment: str, *scopes: Iterable[Entry]) -> schema.Checkpoint:
        """The checkpoint whose id starts or ends with the fragment, in the first scope that has one.

        Raises:
            HandoffError: There is none, there are several, or the file is damaged.
        """
        wanted = fragment.strip().lower().removesuffix(_SUFFIX)
        for scope in scopes:
            found = [entry for entry in scope if _starts_or_ends_with(entry.id.lower(), wanted)]
            if len({entry.id for entry in found}) > 1:
                examples = ", ".join(entry.id for entry in found[:3])
                raise HandoffError(
                    f"{fragment!r} fits {len(found)} checkpoints ({examples}). Give more of it."
                )
            if found:
                if checkpoint := self.load(found[0]):
                    return checkpoint
                path = self._file(found[0])
                raise HandoffError(f"{path} cannot be read: {self.skipped[path]}.")
        raise HandoffError(
            f"No checkpoint has the id {fragment[:80]!r}. "
            "List the ids with memory_history or `session-handoff history`."
        )

    def add(self, checkpoint: schema.Checkpoint) -> Path:
        """Write the checkpoint's file, whole and flushed.

        Raises:
            HandoffError: The disk refused, and nothing was written.
        """
        path = self.path(Entry(checkpoint.id, checkpoint.project_id))
        if link := self._symlinked(checkpoint.project_id):
            raise HandoffError(f"{link} is a symlink, so nothing was saved. Replace it with a folder.")
        try:
            create_file(path, schema.dump_checkpoint(checkpoint).encode())
        except OSError as error:
            raise HandoffError(
                f"Cannot write in {path.parent}: {error.strerror or error}. Nothing was saved, and earlier "
                "checkpoints are untouched. Free some space or make the folder writable, then save again."
            ) from None
        self._listings.pop(checkpoint.project_id, None)
        return path

    def _folder(self, project_id: str) -> str:
        return f"{self._projects}{os.sep}{project_id}{os.sep}checkpoints"

    def _file(self, entry: Entry) -> str:
        return f"{self._folder(entry.project_id)}{os.sep}{entry.id}{_SUFFIX}"

    def _symlinked(self, project_id: str) -> str | None:
        # A synced repository can hold links, and they must not lead a read or a write out of the store.
        folder = self._folder(project_id)
        return next(filter(os.path.islink, (os.path.dirname(folder), folder)), None)

    def _entries(self, project_id: str, tag: str) -> Iterator[Entry]:
        names = self.file_names(project_id)
        if not (tag in "".join(names[-1:]) or tag in "/".join(names)):
            return  # One search of all the names is far quicker than one search of each.
        for name in reversed(names):
            if tag in name and (entry := self.entry_of_file(project_id, name)):
                yield entry

    def _list(self, folder: str) -> list[str]:
        try:
            return os.listdir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.skipped[folder] = str(error.strerror)
            return []


def is_valid_file(path: Path) -> bool:
    """Whether the file is a whole checkpoint under a checkpoint's name."""
    if path.suffix != _SUFFIX or not is_checkpoint_id(path.stem):
        return False
    try:
        schema.parse_checkpoint(_read(path))
    except InvalidCheckpoint:
        return False
    return True


@functools.lru_cache(maxsize=32)
def _parse_once(content: bytes) -> schema.Checkpoint:
    """A server reads the same few checkpoints at every call."""
    return schema.parse_checkpoint(content)


def _starts_or_ends_with(text: str, fragment: str) -> bool:
    return text.startswith(fragment) or text.endswith(fragment)


def _read(path: str | Path) -> bytes:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InvalidCheckpoint("it is a symlink" if stat.S_ISLNK(status.st_mode) else "it is not a file")
        if status.st_size > MAX_FILE_BYTES:
            raise InvalidCheckpoint("it is over 4 MB")
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise InvalidCheckpoint(error.strerror) from None
