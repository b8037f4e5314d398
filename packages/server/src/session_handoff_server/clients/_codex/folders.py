"""Where Codex keeps its files."""

from pathlib import Path

from session_handoff_store.config import client_home

NAME = "codex"


def home() -> Path:
    return client_home(NAME)
