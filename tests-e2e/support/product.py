"""The installed product as real processes: its commands, its hook, and its server on the wire."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = shutil.which("session-handoff", path=Path(sys.executable).parent)
MODERN = "2026-07-28"
LEGACY = "2025-11-25"


def cli(*arguments, stdin="", cwd=None, env=None, status=0):
    done = subprocess.run(
        [SCRIPT, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=120,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def in_a_terminal(*arguments, answers, cwd, env=None):
    """What the command shows on a terminal, at which the answers are typed."""
    controller, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([SCRIPT, *arguments], cwd=cwd, env=os.environ | (env or {}), **streams):
        os.close(terminal)
        os.write(controller, "".join(f"{each}\n" for each in answers).encode())
        screen = b""
        with suppress(OSError):  # Linux reports the terminal's end as an error.
            while chunk := os.read(controller, 4096):
                screen += chunk
    os.close(controller)
    return screen.decode()


def hook(event, cwd, env=None, **fields):
    payload = {"hook_event_name": event, "cwd": str(cwd), "session_id": "new", "source": "startup"} | fields
    return json.loads(cli("hook", stdin=json.dumps(payload), env=env).stdout or "{}")


def context_of(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


class Wire:
    """An MCP client written from the protocol, sharing no code with the SDK."""

    def __init__(self, cwd=None, *, name="wire", version=MODERN, command=None, env=None, **popen):
        self.version, self._ids = version, itertools.count(1)
        self._about = {"name": name, "version": "1"}
        self.process = subprocess.Popen(
            command or [SCRIPT, "mcp"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            env=os.environ | (env or {}),
            **popen,
        )

    def __enter__(self):
        self.open()
        return self

    def __exit__(self, *_):
        self.close()

    def open(self):
        if self.version == MODERN:
            return self.request("server/discover")
        hello = {"protocolVersion": self.version, "capabilities": {}, "clientInfo": self._about}
        answer = self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})
        return answer

    def close(self):
        """Close stdin, and return whatever else the server wrote."""
        try:
            return self.process.communicate(timeout=30)[0]
        finally:
            self.process.kill()

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def start(self, method, params=None, meta=None):
        params, meta, number = dict(params or {}), dict(meta or {}), next(self._ids)
        if self.version == MODERN:
            about = {"protocolVersion": MODERN, "clientInfo": self._about, "clientCapabilities": {}}
            meta |= {f"io.modelcontextprotocol/{key}": value for key, value in about.items()}
        self.send({"id": number, "method": method, "params": params | ({"_meta": meta} if meta else {})})
        return number

    def request(self, method, params=None, meta=None):
        number = self.start(method, params, meta)
        line = self.process.stdout.readline()
        if not line:
            raise EOFError("the server closed its output")
        answer = json.loads(line)
        assert (answer["jsonrpc"], answer["id"]) == ("2.0", number)
        return answer

    def call(self, tool, arguments=None, meta=None):
        return self.request("tools/call", {"name": tool, "arguments": arguments or {}}, meta)["result"]

    def ok(self, tool, arguments=None, meta=None):
        result = self.call(tool, arguments, meta)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def error(self, tool, arguments=None):
        result = self.call(tool, arguments)
        assert result["isError"]
        assert result["content"][0]["text"].startswith("Error")
        return result["content"][0]["text"]


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
