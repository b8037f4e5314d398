"""Where Codex keeps its files."""

import os
from pathlib import Path

from session_handoff_store.config import client_home

from .. import _disk

NAME = "codex"


def home() -> Path:
    return client_home(NAME)


def wrote(path: str) -> bool:
    """Whether the file is a rollout."""
    return os.path.basename(path).startswith("rollout-") or b'"session_meta"' in _disk.peek(path, 200)
