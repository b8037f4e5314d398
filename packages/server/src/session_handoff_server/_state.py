"""Small facts that belong to this machine. They are never synced, and losing one costs only time."""

import json
import os
import re
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from session_handoff_store.config import app_folder

_KEEP_SECONDS = 130 * 86400  # Longer than any transcript is looked for.


def read_state(kind: str, name: str) -> Any:
    """The value that was written under this name, or None if there is none or it is damaged."""
    return _read(_file(kind, name))


def read_states(kind: str) -> list[Any]:
    """Every sound value of this kind."""
    return list(filter(None, map(_read, (app_folder() / kind).glob("[!.]*"))))


def write_state(kind: str, name: str, value: object, *, only_if_new: bool = False) -> bool:
    """Keep a value that JSON can hold. Returns whether the disk took it.

    With `only_if_new`, only the first of several processes that try gets True.
    """
    # Not on a hook's quiet path: it loads tempfile.
    from session_handoff_store.files import create_file, replace_file

    body = json.dumps(value, separators=(",", ":")).encode()
    content = b"%d\n%b" % (zlib.crc32(body), body)
    file = _file(kind, name)
    is_new = not os.path.exists(file)
    try:
        if only_if_new:
            create_file(file, content)
        else:
            replace_file(file, content, flush=False)
    except OSError:
        return False
    if is_new:
        _remove_old_files(file.parent)
    return True


def remove_state(kind: str, name: str) -> None:
    """Forget a value."""
    with suppress(OSError):
        _file(kind, name).unlink()


def _read(file: Path) -> Any:
    try:
        checksum, _, body = file.read_bytes().partition(b"\n")
        return json.loads(body) if int(checksum) == zlib.crc32(body) else None
    except (OSError, ValueError):
        return None


def _file(kind: str, name: str) -> Path:
    """The name may come from a client, so it is made safe for a path."""
    readable = re.sub("[^A-Za-z0-9-]", "_", name)[-60:]
    return app_folder() / kind / f"{readable}-{zlib.crc32(name.encode(errors='replace')):08x}"


def _remove_old_files(folder: Path) -> None:
    with suppress(OSError):
        for file in folder.iterdir():
            if file.stat().st_mtime < time.time() - _KEEP_SECONDS:
                file.unlink()
