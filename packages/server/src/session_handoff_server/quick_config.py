"""Loads the configuration without PyYAML, which takes as long to import as Python takes to start."""

from pathlib import Path

from session_handoff_store import state
from session_handoff_store.config import Config, Line, app_folder, lines_in, load_config

__all__ = ["load_config_quickly"]


def load_config_quickly() -> Config:
    """Like `load_config`. The YAML is parsed only when the file's text has changed."""
    return load_config(read_lines=_remembered_lines)


def _remembered_lines(text: str, path: Path) -> list[Line]:
    known = state.PARSED_CONFIG.read(str(path))
    if known and known["text"] == text:
        return known["lines"]
    lines = lines_in(text, path)
    if app_folder().is_dir():
        state.PARSED_CONFIG.write(str(path), {"text": text, "lines": lines})
    return lines
