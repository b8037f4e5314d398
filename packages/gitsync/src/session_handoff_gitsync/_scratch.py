"""A throwaway repository, so that nothing is written in the code repository."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ._runner import Output, run, start_directly
from ._temporary import temporary_folder
from .checkout import Checkout
from .disk import is_sha256

_SECONDS = 60
_MAX_READ_BYTES = 50_000_000
_SETTINGS = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false")
_CONFIG = "[core]\nbare = true"
_SHA256_CONFIG = f"{_CONFIG}\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256"


class Scratch:
    """It sees every object of the code repository, and none of its refs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, *lines: str) -> Path:
        """Write one of the repository's own files."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))
        return file

    def git(self, *arguments: str, lines: Iterable[str] = (), max_bytes: int | None = None) -> Output:
        """Run a command with the lines as its input. Raises TooMuchOutput past `max_bytes`."""
        return run(
            self.folder,
            (f"--git-dir={self.folder}", *arguments),
            start=start_directly,
            timeout=_SECONDS,
            settings=_SETTINGS,
            stdin=self.write("input", *lines),
            max_bytes=max_bytes,
            encoding="latin-1",  # It has one character for each byte.
        )

    def read(self, *arguments: str, lines: Iterable[str] = (), max_bytes: int | None = None) -> bytes:
        """The output of a command, byte for byte. Raises GitError if it failed."""
        output = self.git(*arguments, lines=lines, max_bytes=max_bytes)
        output.checked()
        return output.stdout.encode("latin-1")

    def objects(self, names: Iterable[str]) -> dict[str, bytes]:
        """The content of each, in order, up to 50 MB in all. One that is missing or too large is left out.

        A name is an id, or `commit:path`.
        """
        wanted = [name for name in dict.fromkeys(names) if "\n" not in name and "\r" not in name]
        listing = self.git("cat-file", "--batch-check=%(objectname) %(objectsize)", lines=wanted).checked()
        ids: dict[str, str] = {}
        sizes: dict[str, int] = {}
        room = _MAX_READ_BYTES
        for name, line in zip(wanted, listing.split("\n"), strict=False):
            object_id, _, size = line.rpartition(" ")
            if size.isdecimal() and object_id not in sizes and int(size) <= room:
                sizes[object_id] = int(size)
                room -= int(size)
            if object_id in sizes:
                ids[name] = object_id
        stream = io.BytesIO(self.read("cat-file", "--batch", lines=sizes) if sizes else b"")
        contents = {}
        for object_id, length in sizes.items():
            stream.readline()
            contents[object_id] = stream.read(length)
            stream.readline()
        return {name: contents[object_id] for name, object_id in ids.items()}


@contextmanager
def scratch_for(checkout: Checkout, *, like: str | None) -> Iterator[Scratch]:
    """`like` is any commit's id, which shows the repository's hash function. Raises OSError."""
    with temporary_folder() as folder:
        scratch = Scratch(folder)
        # These are all that make a repository, so `git init` is not needed.
        scratch.write("HEAD", "ref: refs/heads/work")
        scratch.write("config", _SHA256_CONFIG if is_sha256(like) else _CONFIG)
        scratch.write("objects/info/alternates", str(checkout.common_dir / "objects"))
        (folder / "refs").mkdir()
        if (checkout.common_dir / "shallow").exists():
            shutil.copy(checkout.common_dir / "shallow", folder)
        yield scratch
