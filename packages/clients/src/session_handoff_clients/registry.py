"""The coding agents that Session Handoff works with. Each has one folder, and one line in `CLIENTS`.

Hooks load this module after every turn, so it imports little.
"""

from typing import TYPE_CHECKING

from . import claude_code, codex, copilot_cli, gemini_cli, opencode
from .client import Client, Reader

if TYPE_CHECKING:
    from .claude_code import transcript as claude_reader
    from .codex import transcript as codex_reader
    from .copilot_cli import transcript as copilot_reader
    from .gemini_cli import transcript as gemini_reader
    from .opencode import transcript as opencode_reader

    # A `LazyReader` imports by name, so this list is what has mypy check each reader.
    _READERS: list[Reader] = [claude_reader, codex_reader, copilot_reader, gemini_reader, opencode_reader]

CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        claude_code.CLIENT,
        codex.CLIENT,
        gemini_cli.CLIENT,
        opencode.CLIENT,
        copilot_cli.CLIENT,
    )
}


def client_of(transcript: str) -> Client:
    """The client of a hook that does not name one, going by its transcript.

    Only two clients run such hooks. Claude Code's files have no mark of their own, so it is the default.
    """
    return codex.CLIENT if codex.is_rollout(transcript) else claude_code.CLIENT
