"""A loopback stand-in for both vendors' APIs. Each request of the main loop takes the script's next step."""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str
    tokens: int = 1000


@dataclass
class Call:
    """A tool call. For Codex, `exec` with JavaScript as the arguments is code mode."""

    tool: str
    arguments: dict | str
    namespace: str | None = None


class Limit:
    """HTTP 429."""


class Hang:
    """No answer, so that the client can be killed in mid-turn."""


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        self.hanging, self.closing = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def load(self, script):
        self.script, self.requests = list(script), []
        self.hanging.clear()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_codex = self.path.startswith("/v1/responses")
        if "count_tokens" in self.path:
            return self._reply(200, "application/json", '{"input_tokens": 1000}')
        if not is_codex and (not body.get("tools") or "TEXT ONLY" in json.dumps(body["messages"][-2:])):
            step = Say("<summary>A summary.</summary>")  # A title or a compaction.
        elif is_codex and body.get("text", {}).get("format"):
            step = Say('{"title": "A title"}')
        else:
            model.requests.append(json.dumps(body, ensure_ascii=False))
            step = model.script.pop(0) if model.script else Say("Done.")
            step = step(model.requests[-1]) if callable(step) else step
        if isinstance(step, Hang):
            model.hanging.set()
            return model.closing.wait()
        if isinstance(step, Limit):
            error = {"type": "usage_limit_reached" if is_codex else "rate_limit_error", "message": "Limit"}
            return self._reply(429, "application/json", json.dumps({"type": "error", "error": error}))
        events = _responses(step) if is_codex else _messages(step, body["model"])
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return self._reply(200, "text/event-stream", stream)

    def _reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("x-should-retry", "false")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _messages(step, model):
    usage = {"input_tokens": getattr(step, "tokens", 1000), "output_tokens": 5}
    if isinstance(step, Say):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    reason = "end_turn" if isinstance(step, Say) else "tool_use"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": _new_id("msg"), "content": content}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "input": step.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(step.arguments), "namespace": step.namespace}
    if isinstance(step, Call):
        item |= {"call_id": _new_id("call"), "name": step.tool}
    tokens = getattr(step, "tokens", 1000)
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": _new_id("resp"), "usage": usage}},
    ]
