"""The real clients, in a throwaway home, talking to the scripted model. Run with `nox -s clients`."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

from chat import Chat
from repos import write
from scripted_model import Call, Hang, ScriptedModel
from terminal import Terminal

BIN = os.environ.get("CLIENTS_BIN", "")
CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
remote_plugin = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
[projects."{project}"]
trust_level = "trusted"
"""


class Client:
    def __init__(self, model, project, terminal):
        self.model, self.project, self._terminal = model, project, terminal

    def open(self, *arguments):
        """The terminal interface, in a new window."""
        return Chat(self, self._terminal.open(self.terminal_command(*arguments), self.project))

    @contextmanager
    def _started(self, command, script, stdin=subprocess.DEVNULL):
        self.model.load(script)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
        with subprocess.Popen(command, cwd=self.project, stdin=stdin, encoding="utf-8", **options) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, prompt, *script):
        """One prompt to its end, or to `kill -9` at a Hang. Returns the requests that reached the model."""
        with self._started(self.command(prompt), script) as process:
            if any(isinstance(step, Hang) for step in script):
                assert self.model.hanging.wait(90)
            else:
                self.output = process.communicate(timeout=120)[0]
                assert self.model.requests, self.output
        return self.model.requests


class Claude(Client):
    name = "claude-code"
    allowed = ("--allowedTools", "Bash,Write,EnterWorktree,Agent")
    skill = "/handoff"
    resume_arguments = ("--continue",)
    ready_text = "? for shortcuts"
    limit_text = "API Error"

    def terminal_command(self, *arguments):
        return [f"{BIN}/claude", *arguments, "--permission-mode", "manual", *self.allowed]

    def command(self, prompt):
        return [f"{BIN}/claude", "-p", prompt, *self.allowed]

    def converse(self, prompts, *script):
        """Several prompts to one process, which is how /clear and /compact get in."""
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        with self._started(
            [f"{BIN}/claude", "-p", *streams, *self.allowed], script, subprocess.PIPE
        ) as process:
            for prompt in prompts:
                message = {"type": "user", "message": {"role": "user", "content": prompt}}
                print(json.dumps(message), file=process.stdin, flush=True)
                assert any('"type":"result"' in line for line in process.stdout)
            process.communicate(timeout=60)
        return self.model.requests

    def tool(self, name, **arguments):
        return Call(f"mcp__session-handoff__{name}", arguments)

    def write(self, name):
        return Call("Write", {"file_path": str(self.project / name), "content": "x = 1\n"})

    def shell(self, command):
        return Call("Bash", {"command": command})


class Codex(Client):
    name = "codex"
    # The first flag stands in for the user's one-time trust in the hooks.
    allowed = ("--dangerously-bypass-hook-trust", "-s", "danger-full-access")
    skill = "$handoff"
    resume_arguments = ("resume", "--last")
    ready_text = "? for shortcuts"
    limit_text = "usage limit"

    def terminal_command(self, *arguments):
        return [f"{BIN}/codex", *arguments, "--no-daemon", *self.allowed]

    def command(self, prompt):
        return [f"{BIN}/codex", "exec", *self.allowed, prompt]

    def converse(self, prompts, *script):
        """Several prompts to one thread, each from a process of its own."""
        first, *later = prompts
        requests = self.run(first, *script)
        for prompt in later:
            with self._started([*self.command("resume"), "--last", prompt], self.model.script) as process:
                self.output = process.communicate(timeout=120)[0]
            assert self.model.requests, self.output
            requests += self.model.requests
        return requests

    def _script(self, tool, argument):
        return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")

    def tool(self, name, **arguments):
        return self._script(f"mcp__session_handoff__{name}", arguments)

    def write(self, name):
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x = 1\n*** End Patch")

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})


def answers_to_claudes_first_questions(project):
    return {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["scripted"], "rejected": []},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }


@pytest.fixture
def project(repo):
    return repo


@pytest.fixture
def model(home, project, tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `nox -s clients`"
    scripted = ScriptedModel()
    (tmp_path / "tmp").mkdir()
    write(home / ".codex" / "config.toml", CODEX_CONFIG.format(url=scripted.url, project=project))
    write(home / ".claude.json", json.dumps(answers_to_claudes_first_questions(project)))
    for name, value in {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": str(tmp_path / "tmp"),
        "SHELL": "/bin/bash",
        "ANTHROPIC_API_KEY": "scripted",
        "ANTHROPIC_BASE_URL": scripted.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }.items():
        monkeypatch.setenv(name, value)
    yield scripted
    scripted.close()


@pytest.fixture
def terminal(tmp_path):
    private = Terminal(tmp_path)
    yield private
    private.close()


@pytest.fixture
def claude(model, project, terminal):
    return Claude(model, project, terminal)


@pytest.fixture
def codex(model, project, terminal):
    return Codex(model, project, terminal)


@pytest.fixture(params=["claude", "codex"])
def client(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def other(client, claude, codex):
    return codex if client is claude else claude
