"""Where Copilot CLI keeps its files."""

import os
from pathlib import Path

NAME = "copilot-cli"
SESSIONS = "session-state"
EVENTS = "events.jsonl"


def home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").absolute()
