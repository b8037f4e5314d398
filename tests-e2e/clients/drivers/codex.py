"""Codex."""

import json
import subprocess
from contextlib import contextmanager

from repos import write
from scripted_model import Call

from .client import BIN, Client

_CONFIG = """\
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


class Codex(Client):
    name = "codex"
    # The first flag stands in for the user's one-time trust in the hooks.
    allowed = ("--dangerously-bypass-hook-trust", "-s", "danger-full-access")
    skill = "$handoff"
    resume_arguments = ("resume", "--last")
    ready_text = "? for shortcuts"
    limit_text = "usage limit"

    def configure(self, home):
        write(home / ".codex" / "config.toml", _CONFIG.format(url=self.model.url, project=self.project))
        return {}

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

    @contextmanager
    def app_server(self):
        """Yields a function that sends a request, as Codex's own interfaces do, and returns its result."""
        with self._started([f"{BIN}/codex", "app-server"], (), subprocess.PIPE) as process:

            def request(method, params=None, *, until='"result"'):
                print(json.dumps({"id": method, "method": method, "params": params}), file=process.stdin)
                process.stdin.flush()
                line = next(each for each in process.stdout if until in each or '"error":{' in each)
                assert until in line, line
                return json.loads(line).get("result")

            about = {"name": "test", "version": "1"}
            request("initialize", {"clientInfo": about, "capabilities": {"experimentalApi": True}})
            yield request

    def _script(self, tool, argument):
        return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")

    def tool(self, name, **arguments):
        return self._script(f"mcp__session_handoff__{name}", arguments)

    def write(self, name):
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x = 1\n*** End Patch")

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})
