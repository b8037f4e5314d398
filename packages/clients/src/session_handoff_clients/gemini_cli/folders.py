"""Where Gemini CLI keeps its files, and how they show a compaction."""

import os
from pathlib import Path

NAME = "gemini-cli"
# Gemini CLI puts these words into the model's mouth after each summary. Nothing else marks a compaction.
REPLY_TO_SUMMARY = "Got it. Thanks for the additional context!"


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"
