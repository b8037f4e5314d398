"""Serves the tools through the SDK, and learns from each call who makes it, and where."""

import functools
import gc
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, cast

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from session_handoff_briefing.text import one_line
from session_handoff_clients.disk import path_of
from session_handoff_clients.recorder import PENDING_CALL
from session_handoff_clients.registry import CLIENTS
from session_handoff_schema import InvalidArguments
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError

from ..caller import Caller
from ..folders import is_project_folder, working_folder
from .network import may_use_network
from .tools import INSTRUCTIONS, TOOLS

_ROOTS_SECONDS = 2

Request = ServerRequestContext[Any]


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
        arguments = tool.arguments.parse(_without_added(params.arguments or {}))
        caller = await _with_root(request, params, _identify(request))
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


def _identify(request: Request) -> Caller:
    """The caller, as far as the call itself tells. No failure to learn more fails a call."""
    about = request.session.client_params
    name = one_line(about.client_info.name, 100) if about else ""
    our_names = {client.mcp.alias: client.name for client in CLIENTS.values()}
    # A client's editor extension may give another name, so every client's keys are tried.
    habits = [client.mcp for client in CLIENTS.values()]
    meta: dict[str, Any] = dict(request.meta or {})
    folders = [folder for each in habits if (folder := each.folder_in(meta))]
    caller = Caller(
        client=our_names.get(name, name or "unknown"),
        folder=_path(folders[0]) if folders else None,
        session_id=_first_id(meta, (each.session_key for each in habits)),
        call_id=_first_id(meta, (each.call_key for each in habits)),
    )
    client = CLIENTS.get(caller.client)
    if client and client.mcp.has_session_in_environment:
        return caller._replace(session_id=_first_id(os.environ, [client.session_variable]))
    return caller._replace(call_id=PENDING_CALL) if client and client.mcp.is_known_by_pending_call else caller


def _without_added(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that are meant for us. Any other unknown one is still refused, as it may be a typo."""
    added = {name for client in CLIENTS.values() for name in client.mcp.added_arguments}
    return {name: value for name, value in arguments.items() if name not in added}


async def _with_root(
    request: Request, params: types.CallToolRequestParams, caller: Caller
) -> Caller | types.InputRequiredResult:
    """Add the client's first root, or ask for it. Only a fresh list shows a newly entered worktree."""
    capabilities = request.session.client_capabilities
    if caller.folder or not (capabilities and capabilities.roots):
        return caller
    is_repeated_call = params.input_responses is not None or params.request_state is not None
    answer: object = None
    if request.session.can_send_request:
        answer = await _list_roots(request)
    elif is_repeated_call:
        answer = (params.input_responses or {}).get("roots")
    elif _is_safe_to_ask(caller):
        return types.InputRequiredResult(
            input_requests={"roots": types.ListRootsRequest()}, request_state="asked"
        )
    roots = answer.roots if isinstance(answer, types.ListRootsResult) else []
    return caller._replace(folder=_path(str(roots[0].uri))) if roots else caller


async def _list_roots(request: Request) -> types.ListRootsResult | None:
    try:
        return await request.session.send_request(
            types.ListRootsRequest(), types.ListRootsResult, request_read_timeout_seconds=_ROOTS_SECONDS
        )
    except Exception:  # noqa: BLE001 - The working directory serves instead.
        logging.getLogger(__name__).warning("The client did not list its roots.")
        return None


def _is_safe_to_ask(caller: Caller) -> bool:
    """To answer, the client has to repeat its call. One that cannot list its roots drops the call instead."""
    client = CLIENTS.get(caller.client)
    is_known_to_answer = client is not None and client.mcp.always_lists_roots
    has_nothing_to_lose = not is_project_folder(working_folder())
    return is_known_to_answer or has_nothing_to_lose


def _path(location: str) -> Path | None:
    """The folder that a `file:` URI or an absolute path names."""
    path = Path(path_of(location))
    return path if path.is_absolute() else None


def _first_id(meta: Mapping[str, Any], keys: Iterable[str | None]) -> str | None:
    values = (meta.get(key) for key in keys if key)
    ids = (one_line(value, 200) for value in values if isinstance(value, str))
    return next(filter(None, ids), None)
