"""Serves the tools through the SDK."""

import functools
import gc
import json
import logging
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, BinaryIO, cast

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from session_handoff_briefing.text import one_line
from session_handoff_clients.registry import CLIENTS
from session_handoff_schema import InvalidArguments
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError

from .client import Request, identify, with_root, without_added
from .network import may_use_network
from .tools import INSTRUCTIONS, TOOLS


class _Server(Server[Any]):
    def get_capabilities(self, *args: Any, **kwargs: Any) -> types.ServerCapabilities:
        # The SDK takes experimental capabilities for `initialize` only, and a client may open with discovery.
        wanted = [name for client in CLIENTS.values() for name in client.mcp.capabilities]
        capabilities = super().get_capabilities(*args, **kwargs)
        return capabilities.model_copy(update={"experimental": {name: {} for name in wanted}})


def serve(config: Config, lines: Iterator[bytes], wire: BinaryIO, *, answered_id: str | None = None) -> None:
    """Serve until the lines end. The answer to the request `answered_id` was already sent, and is dropped."""
    server = _Server(
        "session-handoff",
        version=version("session-handoff-server"),
        instructions=INSTRUCTIONS,
        on_list_tools=functools.partial(_list_tools, config),
        on_call_tool=functools.partial(_call_tool, config),
    )
    streams = cast("anyio.AsyncFile[str]", _Streams(lines, wire, answered_id))

    async def run() -> None:
        async with stdio_server(streams, streams) as (read, write):
            await server.run(read, write, server.create_initialization_options())

    anyio.run(run)


class _Streams:
    """The parts of a file that the SDK's transport uses, over a connection that is already open."""

    def __init__(self, lines: Iterator[bytes], wire: BinaryIO, answered_id: str | None) -> None:
        self._lines = lines
        self._wire = anyio.wrap_file(wire)
        self._answered_id = answered_id

    def __aiter__(self) -> "_Streams":
        return self

    async def __anext__(self) -> str:
        line = await anyio.to_thread.run_sync(lambda: next(self._lines, None), abandon_on_cancel=True)
        if line is None:
            raise StopAsyncIteration
        return line.decode(errors="replace")

    async def write(self, line: str) -> None:
        if self._answered_id and json.loads(line).get("id") == self._answered_id:
            self._answered_id = None
        else:
            await self._wire.write(line.encode())

    async def flush(self) -> None:
        await self._wire.flush()
        gc.collect()  # A call's listing of the store hangs in reference cycles, and a dozen would pile up.


async def _list_tools(
    config: Config, request: Request, params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    up_front = {key: True for client in CLIENTS.values() if (key := client.mcp.load_up_front_key)}
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool.input_schema(),
                output_schema=tool.result.model_json_schema(),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only,
                    destructive_hint=False,
                    open_world_hint=may_use_network(name, config),
                ),
                _meta=up_front if tool.load_up_front else None,
            )
            for name, tool in TOOLS.items()
        ]
    )


async def _call_tool(
    config: Config, request: Request, params: types.CallToolRequestParams
) -> types.CallToolResult | types.InputRequiredResult:
    tool = TOOLS.get(params.name)
    if tool is None:
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool {params.name!r}. Use {', '.join(TOOLS)}.")
    try:
        arguments = tool.arguments.parse(without_added(params.arguments or {}))
        caller = await with_root(request, params, identify(request))
        if isinstance(caller, types.InputRequiredResult):
            return caller
        result = await anyio.to_thread.run_sync(tool.run, config, arguments, caller)
    except InvalidArguments as error:
        return _error(f"{error}{'' if tool.read_only else ' Nothing was saved.'}")
    except HandoffError as error:
        return _error(str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", params.name)
        return _error(f"{params.name} failed with {type(error).__name__}. Run `session-handoff doctor`.")
    text = result.model_dump_json()
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=json.loads(text))


def _error(message: str) -> types.CallToolResult:
    # Some clients hide the flag from the model, so the text has to say it.
    return types.CallToolResult(
        content=[types.TextContent(text=f"Error: {one_line(message)}")], is_error=True
    )
