"""The `hook` command: JSON in, JSON out, and never a failure."""

import gc
import json
import os
import sys
from contextlib import suppress

from session_handoff_clients.registry import CLIENTS
from session_handoff_server.hook import answer

_MAX_INPUT_BYTES = 16_000_000


def run_hook(client_name: str | None) -> None:
    """Read a hook's JSON on stdin, and print the answer if there is one."""
    if os.environ.get("SESSION_HANDOFF_HOOKS", "").strip().lower() == "off":
        return
    client = None if client_name is None else CLIENTS.get(client_name.lower())
    if client_name is not None and client is None:
        print(f"Error: unknown client {client_name!r}. Use one of {', '.join(CLIENTS)}.", file=sys.stderr)
        return
    gc.disable()  # The process is about to end, and collecting only slows its imports.
    try:
        payload = json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
    except (ValueError, RecursionError, OSError, AttributeError):
        return
    if isinstance(payload, dict) and (reply := answer(payload, client)):
        with suppress(OSError):
            print(json.dumps(reply), flush=True)
