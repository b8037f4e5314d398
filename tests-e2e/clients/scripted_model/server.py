"""The HTTP server.

Each API is a module with these members:
- `LIMIT` and `LIMIT_HEADERS`, which make its HTTP 429;
- `aside(body)`, the step for a request outside the main loop, such as a title or a compaction, or else None;
- `answer(step, path, body)`, the content type and the text of a reply.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import chat_completions, gemini, messages, responses
from .steps import Hang, Limit, Say
from .wire import as_json

_APIS = {
    "/v1/messages": messages,
    "/v1/responses": responses,
    "/v1/chat/": chat_completions,
    "/v1beta/": gemini,
}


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

    def next_step(self, body):
        self.requests.append(json.dumps(body, ensure_ascii=False))
        step = self.script.pop(0) if self.script else Say("Done.")
        if isinstance(step, Limit):
            self.script.insert(0, step)  # A limit lasts, and some clients try again.
        return step(self.requests[-1]) if callable(step) else step

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path or "countTokens" in self.path:
            return self._reply(200, *as_json({"input_tokens": 1000, "totalTokens": 1000}))
        [api] = (api for prefix, api in _APIS.items() if self.path.startswith(prefix))
        step = api.aside(body) or model.next_step(body)
        if isinstance(step, Hang):
            model.hanging.set()
            return model.closing.wait()
        if isinstance(step, Limit):
            return self._reply(429, *as_json(api.LIMIT), api.LIMIT_HEADERS)
        return self._reply(200, *api.answer(step, self.path, body))

    def _reply(self, status, kind, text, headers=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
