"""Where Gemini CLI keeps its files."""

import os
from pathlib import Path

NAME = "gemini-cli"


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"
