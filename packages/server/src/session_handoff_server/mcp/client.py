"""What each client reveals of itself and its folder. No failure here fails a call."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext

from session_handoff_briefing.text import one_line
from session_handoff_clients.disk import path_of
from session_handoff_clients.recorder import PENDING_CALL
from session_handoff_clients.registry import CLIENTS

from ..caller import Caller
from ..folders import is_project_folder, working_folder

_ROOTS_SECONDS = 2

Request = ServerRequestContext[Any]


def identify(request: Request) -> Caller:
    """The caller, as far as the call itself tells."""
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


def without_added(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that are meant for us. Any other unknown one is still refused, as it may be a typo."""
    added = {name for client in CLIENTS.values() for name in client.mcp.added_arguments}
    return {name: value for name, value in arguments.items() if name not in added}


async def with_root(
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
