"""OpenCode."""

from repos import write
from scripted_model import Call

from .client import BIN, Client

_SETTINGS = """\
{
  "$schema": "https://opencode.ai/config.json",
  // The scripted model takes any key.
  "model": "scripted/model",
  "provider": {
    "scripted": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "@URL@/v1", "apiKey": "scripted"},
      "models": {"model": {"limit": {"context": 1000000, "output": 4000}}} /* Never full. */
    }
  },
}
"""


class OpenCode(Client):
    name = "opencode"
    settings = ".config/opencode/opencode.jsonc"
    skill = "/handoff"
    resume_arguments = ("--continue",)
    ready_text = "ctrl+p commands"
    busy_text = "esc interrupt"
    limit_text = "Out of quota"
    compacted_text = "Compaction · model ·"  # The time that it took comes next.

    def configure(self, home):
        write(home / self.settings, _SETTINGS.replace("@URL@", self.model.url))
        return {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            # With any plugin, OpenCode first installs a package, and would wait a minute for the network.
            "npm_config_offline": "true",
        }

    def terminal_command(self, *arguments):
        return [f"{BIN}/opencode", *arguments]

    def command(self, prompt):
        # It would put quotes round an argument that has spaces.
        return [f"{BIN}/opencode", "run", *prompt.split()]

    def tool(self, name, **arguments):
        return Call(f"session-handoff_{name}", arguments)

    def write(self, name):
        return Call("write", {"filePath": name, "content": "x = 1\n"})

    def shell(self, command):
        return Call("bash", {"command": command})
