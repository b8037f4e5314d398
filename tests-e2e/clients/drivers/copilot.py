"""Copilot CLI, in its offline mode, which needs no login."""

import json

from repos import write
from scripted_model import Call

from .client import BIN, Client

_SETTINGS = """\
{
  // No servers yet.
  "mcpServers": {}
}
"""


class Copilot(Client):
    name = "copilot-cli"
    settings = ".copilot/mcp-config.json"
    allowed = ("--allow-tool", "write", "--allow-tool", "shell")
    skill = "/handoff"
    resume_arguments = ("--continue",)
    ready_text = "/ commands"
    busy_text = "Working"
    limit_text = "Out of quota"
    compacted_text = "Compaction completed"

    def configure(self, home):
        write(home / self.settings, _SETTINGS)
        write(home / ".copilot" / "config.json", json.dumps({"trustedFolders": [str(self.project)]}))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "scripted",
        }

    def terminal_command(self, *arguments):
        return [f"{BIN}/copilot", *arguments, *self.allowed]

    def command(self, prompt):
        return [f"{BIN}/copilot", *self.allowed, "-p", prompt]

    def tool(self, name, **arguments):
        return Call(f"session-handoff-{name}", arguments)

    def write(self, name):
        return Call("create", {"path": str(self.project / name), "file_text": "x = 1\n"})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})
