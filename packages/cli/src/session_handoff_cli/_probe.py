"""Starts a server as a client would, and calls a tool. Only a call shows that the server's SDK loads."""

import asyncio
import logging
import os
import tempfile
from typing import IO, TextIO, cast

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import Implementation

_SECONDS = 30
# The SDK raises the last two when an answer does not fit the protocol or the tool's schema.
_FAILURES = (MCPError, TimeoutError, ValueError, RuntimeError)


def server_fault(script: str) -> str | None:
    """Why the server gave no result, in its own last words if it had any. None if it works."""
    # Without a handler, the SDK would print a traceback for each stray line that a broken server writes.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        try:
            if asyncio.run(_answers(script, stderr)):
                return None
        except OSError as error:
            return str(error)
        stderr.seek(0)
        return stderr.read().strip().rpartition("\n")[2] or "no answer"


async def _answers(script: str, stderr: IO[str]) -> bool:
    # The SDK passes on only a few variables, and the server must see the same configuration as we do.
    command = StdioServerParameters(command=script, args=["mcp"], env=dict(os.environ))
    client = Client(
        stdio_client(command, errlog=cast(TextIO, stderr)),
        mode="legacy",
        client_info=Implementation(name="doctor", version="1"),
        read_timeout_seconds=_SECONDS,
    )
    answered = False
    try:
        async with client:
            result = await client.call_tool("memory_history", {"project_key": "doctor", "limit": 1})
            answered = result.structured_content is not None
    except* _FAILURES:
        answered = False
    return answered
