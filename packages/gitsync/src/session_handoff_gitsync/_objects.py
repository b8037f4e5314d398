"""Reads many of Git's objects with few commands, and in bounded memory."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

from ._runner import run, start_directly

_SECONDS = 60
_MAX_READ_BYTES = 50_000_000


def git_bytes(
    scratch: Path, *arguments: str, lines: Iterable[str] = (), max_bytes: int | None = None
) -> bytes:
    """The output of a command in a scratch repository, given the lines as its input.

    Raises:
        TooMuchOutput: It passed `max_bytes`.
        GitError: It failed.
    """
    stdin = scratch / "input"
    stdin.write_bytes(b"".join(os.fsencode(line) + b"\n" for line in lines))
    output = run(
        scratch,
        (f"--git-dir={scratch}", *arguments),
        start=start_directly,
        timeout=_SECONDS,
        stdin=stdin,
        max_bytes=max_bytes,
        encoding="latin-1",  # It has one character for each byte.
    )
    output.checked()
    return output.stdout.encode("latin-1")


def read_objects(scratch: Path, names: Iterable[str]) -> dict[str, bytes]:
    """The content of each object, in order, up to 50 MB in all. One that is missing or too large is left out.

    A name is an id, or `commit:path`.
    """
    wanted = [name for name in dict.fromkeys(names) if "\n" not in name and "\r" not in name]
    listing = git_bytes(scratch, "cat-file", "--batch-check=%(objectname) %(objectsize)", lines=wanted)
    ids: dict[str, str] = {}
    sizes: dict[str, int] = {}
    room = _MAX_READ_BYTES
    for name, line in zip(wanted, listing.decode("latin-1").split("\n"), strict=False):
        object_id, _, size = line.rpartition(" ")
        if size.isdecimal() and object_id not in sizes and int(size) <= room:
            sizes[object_id] = int(size)
            room -= int(size)
        if object_id in sizes:
            ids[name] = object_id
    stream = io.BytesIO(git_bytes(scratch, "cat-file", "--batch", lines=sizes) if sizes else b"")
    contents = {}
    for object_id, length in sizes.items():
        stream.readline()
        contents[object_id] = stream.read(length)
        stream.readline()
    return {name: contents[object_id] for name, object_id in ids.items()}
