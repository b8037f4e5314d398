"""The clients whose transcripts can be read."""

from .claude_code import ClaudeCode
from .codex import Codex
from .record import Reader

# Claude Code's files have no mark of their own, so it comes last.
CLIENTS: tuple[type[Reader], ...] = (Codex, ClaudeCode)


def reader_for(path: str) -> type[Reader] | None:
    """The reader of the client that wrote this transcript."""
    return next((client for client in CLIENTS if client.wrote(path)), None)
