"""The console script. `mcp` and `hook` go on their way before Typer loads, because clients wait for them."""

import os
import sys

__all__ = ["main"]


def main() -> None:
    """Run the command that `sys.argv` names."""
    arguments = sys.argv[1:]
    if arguments == ["mcp"]:
        status = serve()
    elif arguments[:1] == ["hook"] and "--help" not in arguments:
        from ._hook import run_hook

        run_hook()  # Stray arguments are ignored: a usage error's exit 2 would block the client's turn.
        status = 0
    else:
        from ._app import app

        app(prog_name="session-handoff")
        return
    # Unloading modules would keep the client waiting, and a thread may be in mid-import.
    sys.stderr.flush()
    os._exit(status)


def serve() -> int:
    """Run the MCP server, and return its exit status."""
    from session_handoff_server import stdio
    from session_handoff_store.config import load_config
    from session_handoff_store.errors import ConfigError

    try:
        config = load_config()
    except ConfigError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    stdio.serve(config)
    return 0
