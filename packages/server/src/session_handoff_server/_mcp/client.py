"""What each client reveals of itself and its folder. No failure here fails a call."""

import logging
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp import types
from mcp.server import ServerRequestContext

from .._context import is_project_folder, working_folder
from ..caller import Caller
from ..text import one_line

CODEX_FOLDER = "codex/sandbox-state-meta"
"""Codex sends its working directory with each call to a server that declares this capability."""

_NAMES = {"codex-mcp-client": "codex"}
_ROOTS_SECONDS = 2

Request = ServerRequestContext[Any]


def identify(request: Request) -> Caller:
    """The caller, as far as the call itself tells."""
    about = request.session.client_params
    name = one_line(about.client_info.name, 100) if about else ""
    client = _NAMES.get(name, name or "unknown")
    meta: dict[str, Any] = dict(request.meta or {})
    return Caller(
        client=client,
        folder=_codex_folder(meta),
        # Claude Code's CLAUDE_CODE_SESSION_ID goes stale at the first /clear, so it is not used.
        session_id=_text(meta.get("sessionId")),
        call_id=_text(meta.get("claudecode/toolUseId")),
    )


async def with_root(
    request: Request, params: types.CallToolRequestParams, caller: Caller
) -> Caller | types.InputRequiredResult:
    """Add the client's first root, or ask for it. Only a fresh list shows a newly entered worktree."""
    capabilities = request.session.client_capabilities
    if caller.folder or not (capabilities and capabilities.roots):
        return caller
    answer: object = None
    if request.session.can_send_request:
        try:
            answer = await request.session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, request_read_timeout_seconds=_ROOTS_SECONDS
            )
        except Exception:  # noqa: BLE001 - The working directory serves instead.
            logging.getLogger(__name__).warning("The client did not list its roots.")
    elif params.input_responses is not None or params.request_state is not None:
        answer = (params.input_responses or {}).get("roots")
    elif caller.client == "claude-code" or not is_project_folder(working_folder()):
        # Here the client has to repeat the call, and one that cannot list its roots never does. So only
        # a client known to answer is asked, unless the call would have no project anyway.
        return types.InputRequiredResult(
            input_requests={"roots": types.ListRootsRequest()}, request_state="asked"
        )
    roots = answer.roots if isinstance(answer, types.ListRootsResult) else []
    return caller._replace(folder=_path(str(roots[0].uri))) if roots else caller


def _codex_folder(meta: dict[str, Any]) -> Path | None:
    match meta:
        case {"codex/sandbox-state-meta": {"sandboxCwd": str(uri)}}:
            return _path(uri)
        case {"x-codex-turn-metadata": {"workspaces": dict(workspaces)}}:
            return next((Path(root) for root in workspaces if os.path.isdir(root)), None)
    return None


def _path(uri: str) -> Path | None:
    try:
        return Path(url2pathname(urlsplit(uri).path)) if uri.startswith("file:") else None
    except (ValueError, OSError):
        return None


def _text(value: object) -> str | None:
    return one_line(value, 200) or None if isinstance(value, str) else None
