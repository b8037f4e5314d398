"""The stdio server's opening.

Clients wait only a second or two for a server's tools, and importing the SDK can take longer. So this module
answers the opening from data that the SDK generated, and gives the SDK the stream at the first other message.
"""

import gc
import itertools
import json
import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from session_handoff_store.config import Config

from .network import may_use_network

_META = "io.modelcontextprotocol/"
_REPLAYED = "session-handoff-opening"
_HEAD_START_SECONDS = 0.05


def serve(config: Config) -> None:
    """Serve MCP on stdin and stdout until stdin closes."""
    # From here on, stray output goes to stderr and cannot corrupt the protocol.
    incoming, wire = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # A client may stop us with SIGINT. Nothing needs tidying: writes are atomic, and Git ends when we do.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    static = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    for tool in static["tools"]:
        tool["annotations"]["openWorldHint"] = may_use_network(tool["name"], config)
    opening = _Opening(static)
    loader = threading.Timer(_HEAD_START_SECONDS, _load_sdk)
    loader.daemon = True
    loader.start()
    for line in incoming:
        reply = opening.answer(line)
        if reply is None:
            lines = itertools.chain(opening.replay, [line], incoming)
            loader.join()
            _load_sdk()(config, lines, wire, answered_id=_REPLAYED if opening.replay else None)
            return
        wire.write(reply)
        wire.flush()


def _load_sdk() -> Callable[..., None]:
    gc.disable()  # Collecting during the import finds nothing, and costs a fifth of its time.
    try:
        from .adapter import serve
    finally:
        gc.freeze()
        gc.enable()
    return serve


class _Opening:
    """Answers only plainly well-formed messages. Whatever needs judgement is the SDK's."""

    def __init__(self, static: dict[str, Any]) -> None:
        self._static = static
        self._version: str | None = None
        self.replay: list[bytes] = []
        """What the SDK must see to be in the state that the client believes it is in."""

    def answer(self, line: bytes) -> bytes | None:
        """The bytes to send, which are none for a notification, or None if the SDK must take over."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return None
        match message:
            case {"jsonrpc": "2.0", "method": "notifications/initialized"} if "id" not in message:
                follows_the_first_request = len(self.replay) == 1
                if follows_the_first_request:
                    self.replay.append(line)
                    return b""
            case {"jsonrpc": "2.0", "id": int() | str() as id_, "method": str(method)}:
                result = self._result(method, message.get("params", {}))
                if result is not None:
                    if not self.replay:  # Only the first request sets the SDK's state.
                        self.replay.append(json.dumps(message | {"id": _REPLAYED}).encode())
                    return json.dumps({"jsonrpc": "2.0", "id": id_, "result": result}).encode() + b"\n"
        return None

    def _result(self, method: str, params: Any) -> dict[str, Any] | None:
        version = self._version_of(method, params)
        result: dict[str, Any] | None = self._static["results"].get(version, {}).get(method)
        changes_version = self._version is not None and version != self._version
        if result is None or changes_version:
            return None
        self._version = version
        return result | {"tools": self._static["tools"]} if method == "tools/list" else result

    def _version_of(self, method: str, params: Any) -> str | None:
        results = self._static["results"]
        match method, params:
            case "initialize", {
                "protocolVersion": str(version),
                "capabilities": dict(),
                "clientInfo": {"name": str(), "version": str()},
            } if self._version is None:
                return version
            case "initialize", _:
                return None
            case _, {"_meta": dict(meta)} if f"{_META}protocolVersion" in meta:
                version = str(meta[f"{_META}protocolVersion"])
                is_modern = "server/discover" in results.get(version, {})
                has_capabilities = isinstance(meta.get(f"{_META}clientCapabilities"), dict)
                return version if is_modern and has_capabilities else None
            case _, dict() if "initialize" in results.get(self._version, {}):
                return self._version
        return None
