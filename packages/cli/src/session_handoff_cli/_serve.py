"""The `mcp` command."""

import sys


def serve() -> int:
    """Run the MCP server, and return its exit status."""
    # Imported here, since every hook loads this module through `entry`.
    from session_handoff_server import stdio
    from session_handoff_server.quick_config import load_config_quickly
    from session_handoff_store.errors import ConfigError

    try:
        config = load_config_quickly()
    except ConfigError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    stdio.serve(config)
    return 0
