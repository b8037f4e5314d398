"""The coding agents that Session Handoff works with. Each has one folder, and one line in `CLIENTS`.

Hooks load this module after every turn, so it imports little.
"""

from . import claude_code, codex, copilot_cli, gemini_cli, opencode
from .client import Client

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
