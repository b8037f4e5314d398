"""One driver for each real client, so that a test can treat them alike."""

from .claude import Claude
from .client import BIN
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .opencode import OpenCode

DRIVERS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "opencode": OpenCode, "copilot": Copilot}

__all__ = ["BIN", "DRIVERS"]
