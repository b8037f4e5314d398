"""Claude Code."""

import json
import subprocess

from repos import write
from scripted_model import Call

from .client import BIN, Client


class Claude(Client):
    name = "claude-code"
    allowed = ("--allowedTools", "Bash,Write,EnterWorktree,Agent")
    skill = "/handoff"
    resume_arguments = ("--continue",)
    ready_text = "? for shortcuts"
    limit_text = "API Error"

    def configure(self, home):
        answers_to_first_questions = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["scripted"], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        write(home / ".claude.json", json.dumps(answers_to_first_questions))
        return {
            "ANTHROPIC_API_KEY": "scripted",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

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
