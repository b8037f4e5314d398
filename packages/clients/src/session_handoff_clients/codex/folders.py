"""Where Codex keeps its files."""

import os
from pathlib import Path

from .. import disk

NAME = "codex"


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def wrote(path: str) -> bool:
    """Whether the file is a rollout."""
    return os.path.basename(path).startswith("rollout-") or b'"session_meta"' in disk.peek(path, 200)
