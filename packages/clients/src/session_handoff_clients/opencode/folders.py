"""Where OpenCode keeps its files. It uses these folders on every platform."""

import os
from pathlib import Path

NAME = "opencode"


def home() -> Path:
    """The folder of its database."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share").absolute() / NAME


def settings_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute() / NAME
