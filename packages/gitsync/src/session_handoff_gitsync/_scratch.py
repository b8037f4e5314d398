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


class Scratch:
    """It sees every object of the code repository, and none of its refs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def git(self, *arguments: str) -> Output:
        settings = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false")
        command = (f"--git-dir={self.folder}", *arguments)
        return run(self.folder, command, start=start_directly, timeout=_SECONDS, settings=settings)


@contextmanager
def scratch_for(checkout: Checkout, *, like: str | None) -> Iterator[Scratch]:
    """`like` is any commit's id, which shows the repository's hash function. Raises GitError."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Scratch(Path(folder))
        hashing = ["--object-format=sha256"] if len(like or "") == _SHA256_LENGTH else []
        scratch.git("init", "--quiet", "--bare", "--template=", *hashing).checked()
        (scratch.folder / "objects" / "info" / "alternates").write_bytes(
            os.fsencode(checkout.common_dir / "objects")
        )
        if (checkout.common_dir / "shallow").exists():
            shutil.copy(checkout.common_dir / "shallow", folder)
        yield scratch
