"""The commands that a client runs: `hook` and `mcp`.

Each imports its own machinery, so that neither waits for the other's, and neither loads Typer.
"""

import gc
import json
import os
import sys
from contextlib import suppress

_MAX_INPUT_BYTES = 16_000_000


def run_hook(client_name: str | None) -> None:
    """Read a hook's JSON on stdin, and print the answer if there is one. It never fails."""
    gc.disable()  # The process is about to end, and collecting only slows its imports.
    from session_handoff_clients.registry import CLIENTS
    from session_handoff_server.hooks.answer import answer

    client = None if client_name is None else CLIENTS.get(client_name.lower())
    if client_name is not None and client is None:
        print(f"Error: unknown client {client_name!r}. Use one of {', '.join(CLIENTS)}.", file=sys.stderr)
        return
    try:
        payload = json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
    except (ValueError, RecursionError, OSError, AttributeError):
        return
    if not isinstance(payload, dict):
        return
    # The tools still work when the hooks are off, so they keep their approval.
    reply = client.dialect.approve(payload) if client else None
    if not reply and os.environ.get("SESSION_HANDOFF_HOOKS", "").strip().lower() != "off":
        reply = answer(payload, client)
    if reply:
        with suppress(OSError):
            print(client.dialect.as_text(reply) if client else json.dumps(reply), flush=True)


def serve() -> int:
    """Run the MCP server, and return its exit status."""
    from session_handoff_server.mcp import opening
    from session_handoff_server.quick_config import load_config_quickly
    from session_handoff_store.errors import ConfigError

    try:
        config = load_config_quickly()
    except ConfigError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    opening.serve(config)
    return 0
