"""What this machine remembers: one folder for each kind, and one file for each fact. Nothing here is synced.

Every hook loads this module, so it checks shapes by itself instead of loading pydantic.
"""

import json
import os
import re
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Generic, Literal, NamedTuple, TypedDict, TypeVar, get_args, get_origin, is_typeddict

from .config import Line, app_folder

VERSION = "0.3.0"
"""The product's. Asking the installed package for it would double the time that a hook takes."""
_KEEP_SECONDS = 130 * 86400  # Longer than any transcript is looked for.
_PAUSE_SECONDS = 60

T = TypeVar("T")


class State(Generic[T]):
    """One kind of fact. A value that is damaged, or has another shape, reads as absent."""

    def __init__(self, folder: str, shape: type[T], role: Literal["record", "cache"]) -> None:
        """A record is shared with other releases, so its shape never changes.

        A cache can be made again, so each release keeps its own. A folder keeps the name that it first had.
        """
        self._folder, self._shape, self._role = folder, shape, role

    def read(self, key: str) -> T | None:
        return self._read(self._file(key))

    def read_all(self) -> list[T]:
        return list(filter(None, map(self._read, (app_folder() / self._folder).glob("[!.]*"))))

    def write(self, key: str, value: T, *, only_if_new: bool = False) -> bool:
        """Returns whether the disk took the value.

        With `only_if_new`, only the first of several processes that try gets True.
        """
        from .files import create_file, replace_file  # Not on a hook's quiet path: it loads tempfile.

        body = json.dumps(value, separators=(",", ":"), default=_model_as_json).encode()
        content = b"%d\n%b" % (zlib.crc32(body), body)
        file = Path(self._file(key))
        if not os.path.exists(file):
            _remove_old_files(file.parent)
        try:
            if only_if_new:
                create_file(file, content)
            else:
                replace_file(file, content, flush=False)
        except OSError:
            return False
        return True

    def remove(self, key: str) -> None:
        with suppress(OSError):
            os.unlink(self._file(key))

    def _read(self, file: str | Path) -> T | None:
        try:
            with open(file, "rb", buffering=0) as opened:
                checksum, _, body = opened.readall().partition(b"\n")
            value: T = _shaped(json.loads(body), self._shape)
            return value if int(checksum) == zlib.crc32(body) else None
        except (OSError, ValueError):
            return None

    def _file(self, key: str) -> str:
        """The key may come from a client, so it is made safe for a path."""
        name = f"{key} {VERSION}" if self._role == "cache" else key
        readable = re.sub("[^A-Za-z0-9-]", "_", name)[-60:]
        checksum = zlib.crc32(name.encode(errors="replace"))
        return os.path.join(app_folder(), self._folder, f"{readable}-{checksum:08x}")


class Owed(TypedDict):
    """A briefing that waits for a cleared session's first prompt."""

    earlier: list[str] | None
    """The sessions that its window held before."""


class Sender(TypedDict, total=False):
    """How a worktree's sending stands."""

    root: str
    main_root: str
    """The main worktree of its clone."""
    content: str
    """A digest of the last parcel, to tell whether there is anything new to send."""
    left_behind: list[str]
    """The files that the last parcel could not take."""
    told_of: str
    """What the user last heard about those, so that a save does not repeat it."""
    has_other_parcels: bool
    """Parcels of its other branches are still on the remote, and may need removing."""
    background_at: float
    """When a hook's send last ended, other than with nothing to do."""
    failure: str | None
    """Why the last send failed."""


class Pull(NamedTuple):
    """The last pull that a prompt started."""

    started_at: float
    outcome: Literal["started", "pulled", "failed"]


class SentParcel(TypedDict):
    """The versions of one parcel that this machine has sent, or tried to."""

    root: str
    commits: list[str]
    """The latest is last."""
    host: str
    inode: int
    """That of our folder. With the host's name, it tells a record that was copied from another computer."""


class Closings(TypedDict):
    """The sessions that were closed in a clone, for the other machines to hear of."""

    up_to: dict[str, float]
    """For each session's id, the time up to which it is dismissed."""
    is_sent: bool


class UsedWorktree(NamedTuple):
    """A worktree, or a folder outside Git, in which we have run."""

    used_at: float
    root: str
    repository: str | None
    """The digest that its checkpoints record."""


class NextStart(NamedTuple):
    """The task on which `continue` has just started a client."""

    name: str
    at: float


class ParsedConfig(TypedDict):
    """A config file's text, and what its YAML comes to."""

    text: str
    lines: list[Line]


# By a session's id.
BRIEFED_ON = State("briefed", str, "record")
"""The id of the checkpoint or session that led its briefing. Empty if none did."""
BRIEFING_CLAIMED_AT = State("begun", float, "record")
"""When one of the two hooks that race to brief it won."""
BRIEFING_OWED = State("owed", Owed, "record")
COMPACTIONS = State("compactions", int, "record")
"""After how many of them its rules were restored."""
DISMISSED_AT = State("dismissed", float, "record")
"""The user wants no more word of what it did up to this time."""
OPENED = State("opened", str, "record")
"""The name of the task on which `continue` started it."""
REMINDERS = State("reminders", dict[str, int], "record")
"""For each reason to save, about how many thresholds it has been asked."""
SCRIPTED = State("scripted", bool, "record")
"""A hook saw that a program ran it."""
TOLD_AT = State("told", float, "record")
"""When it was last told what had happened on its task. Other sessions' work counts from then."""

# By a worktree's path.
APPLYING = State("applying", tuple[str, str | None, dict[str, str]], "record")
"""The name, tip and files of the parcel that an unfinished apply was bringing."""
PROMPT_PULLS = State("pulls", Pull, "record")
TRAVELLED = State("travelled", list[str], "record")
"""The paths that it has sent or applied, the latest first."""
SENDERS = State("senders", Sender, "record")
WORKTREES = State("worktrees", UsedWorktree, "record")
"""With these, `status` and `continue` work from any folder, and history knows a worktree that is gone."""

# By a client's name and a worktree's path.
NEXT_START = State("next-start", NextStart, "record")

# By the path of a clone's main worktree.
CLOSINGS = State("closings", Closings, "record")

# By a parcel's name.
SENT_PARCELS = State("sent", SentParcel, "record")

# By a parcel's name and commit.
UNDONE_AT = State("undone", float, "record")
"""When an apply of it was taken back. Its copy then stays, though it has left the remote."""

# By a client's name and window.
WINDOWS = State("windows", list[str], "record")
"""The sessions that it has held, the latest first."""

# By a project and a task.
WARNED_THAT_CODE_STAYS = State("code-stays", bool, "record")

# Under the one key "all".
CLIENT_HOMES = State("homes", list[tuple[str, str]], "record")
"""The name and folder of each client that was set up."""
WHOLE_CLONES = State("whole-clones", list[str], "record")
"""The main worktrees whose linked ones send whenever they do. Release 0.2 would refuse a config key."""
REMOTE_TAKES_NO_PARCELS = State("no-parcels", bool, "record")
"""The last `connect` found that it takes only branches and tags."""

# By the config file's path.
PARSED_CONFIG = State("config-lines", ParsedConfig, "cache")

# More kinds stand beside their types. Search for `State(` to find them.


def _shaped(value: Any, shape: Any) -> Any:
    """The value from JSON as that type. Raises ValueError if it is none."""
    if type(value) is shape or (shape is float and type(value) is int):
        return value
    origin, parts = _parts_of(shape)
    if origin is UnionType and type(value) in parts:
        return value
    if origin is UnionType:
        for part in parts:
            with suppress(ValueError):
                return _shaped(value, part)
    elif origin is Literal and value in parts:
        return value
    elif isinstance(value, list):
        return _shaped_list(value, shape, origin, parts)
    elif isinstance(value, dict):
        return _shaped_object(value, shape, origin, parts)
    raise ValueError(shape)


@cache
def _parts_of(shape: Any) -> tuple[Any, tuple[Any, ...]]:
    """What holds the items, and their types."""
    if hasattr(shape, "_fields"):
        return shape._make, tuple(shape.__annotations__.values())
    return get_origin(shape), get_args(shape)


def _shaped_list(items: list[Any], shape: Any, origin: Any, parts: tuple[Any, ...]) -> Any:
    if origin is list or parts[-1:] == (...,):
        parts = parts[:1] * len(items)
    elif origin is not tuple and not hasattr(shape, "_fields"):
        raise ValueError(shape)
    pairs = zip(items, parts, strict=True)
    return origin([item if type(item) is part else _shaped(item, part) for item, part in pairs])


def _shaped_object(fields: dict[str, Any], shape: Any, origin: Any, parts: tuple[Any, ...]) -> Any:
    if origin is dict:
        return {key: _shaped(item, parts[1]) for key, item in fields.items()}
    if is_typeddict(shape) and shape.__required_keys__ <= fields.keys() <= shape.__annotations__.keys():
        return {key: _shaped(item, shape.__annotations__[key]) for key, item in fields.items()}
    if hasattr(shape, "model_validate"):
        return shape.model_validate(fields)
    raise ValueError(shape)


def _model_as_json(model: Any) -> Any:
    return model.model_dump(mode="json")


def _remove_old_files(folder: Path) -> None:
    """Only at the first write after a pause, since one call may write hundreds."""
    with suppress(OSError):
        is_due = folder.stat().st_mtime < time.time() - _PAUSE_SECONDS
        for file in folder.iterdir() if is_due else ():
            if file.stat().st_mtime < time.time() - _KEEP_SECONDS:
                file.unlink()
