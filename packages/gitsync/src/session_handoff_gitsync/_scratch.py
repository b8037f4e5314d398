"""A throwaway repository that borrows the code repository's objects, so that nothing is written there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._runner import Output, run, start_directly
from .checkout import Checkout

_SECONDS = 60
_SHA256_LENGTH = 64
_CONFIG = "[core]\nbare = true"
_SHA256_CONFIG = f"{_CONFIG}\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256"


class Scratch:
    """It sees every object of the code repository, and none of its refs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, text: str) -> None:
        """Write one of the repository's own files."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(f"{text}\n"))

    def git(self, *arguments: str) -> Output:
        settings = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false")
        command = (f"--git-dir={self.folder}", *arguments)
        return run(self.folder, command, start=start_directly, timeout=_SECONDS, settings=settings)


@contextmanager
def scratch_for(checkout: Checkout, *, like: str | None) -> Iterator[Scratch]:
    """`like` is any commit's id, which shows the repository's hash function. Raises OSError."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Scratch(Path(folder))
        # These are all that make a repository, so `git init` is not needed.
        scratch.write("HEAD", "ref: refs/heads/work")
        scratch.write("config", _SHA256_CONFIG if len(like or "") == _SHA256_LENGTH else _CONFIG)
        scratch.write("objects/info/alternates", str(checkout.common_dir / "objects"))
        (scratch.folder / "refs").mkdir()
        if (checkout.common_dir / "shallow").exists():
            shutil.copy(checkout.common_dir / "shallow", folder)
        yield scratch
