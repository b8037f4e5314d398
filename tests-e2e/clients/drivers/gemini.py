"""Gemini CLI."""

import json
from pathlib import Path

from repos import eventually, write
from scripted_model import Call

from .client import BIN, Client

_SETTINGS = """\
{
  // The scripted model takes any key.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false}, /* There is no network. */
  "model": {"name": "gemini-2.5-pro"}
}
"""
_OWN_TOOLS_POLICY = """\
[[rule]]
toolName = ["write_file", "run_shell_command"]
decision = "allow"
priority = 100
"""


def _count_loads():
    """Gemini CLI writes this record when it has loaded a session, and at each compaction."""
    transcripts = Path.home().glob(".gemini/tmp/*/chats/*.jsonl")
    return sum(each.read_bytes().count(b'{"$set":{"sessionId"') for each in transcripts)


class Gemini(Client):
    name = "gemini-cli"
    settings = ".gemini/settings.json"
    skill = "/handoff"
    resume_arguments = ("--resume", "latest")
    ready_text = "Type your message"
    busy_text = "esc to cancel"
    limit_text = "Keep trying"
    # The space closes the list of suggestions, which can swallow the Enter.
    clear_command, compact_command, exit_command = "/clear ", "/compress ", "/exit "
    compacted_text = "Chat history compressed"

    def configure(self, home):
        write(home / self.settings, _SETTINGS)
        write(home / ".gemini" / "trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))
        write(home / ".gemini" / "policies" / "own-tools.toml", _OWN_TOOLS_POLICY)
        return {
            "GEMINI_API_KEY": "scripted",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
        }

    def terminal_command(self, *arguments):
        return [f"{BIN}/gemini", *arguments]

    def command(self, prompt):
        return [f"{BIN}/gemini", "-p", prompt]

    def reopen(self):
        """It takes a prompt before it has loaded the session, and would then send that with no history."""
        loads = _count_loads()
        chat = super().reopen()
        eventually(lambda: _count_loads() > loads)
        return chat

    def is_idle(self, screen):
        # It wipes its status line and its prompt before it draws them anew.
        is_drawn = self.ready_text in screen or self.limit_text in screen
        # The names of hooks can push the usual sign off the status line.
        return is_drawn and super().is_idle(screen) and "Executing Hook" not in screen

    def still_waits_for_enter(self, screen, line):
        """On a loaded machine it can miss the Enter after a command, which then stays above the footer."""
        above_footer = [each.strip() for each in screen.splitlines()[-3:-2]]
        return line.startswith("/") and above_footer == [f"> {line.strip()}"]

    def dismiss_limit(self, window):
        window.wait_for("2. Stop")
        window.press("2")
        window.wait_for("API Error")

    def tool(self, name, **arguments):
        # Gemini CLI adds this argument to every tool's schema, and tells the model to use it.
        return Call(f"mcp_session-handoff_{name}", arguments | {"wait_for_previous": True})

    def write(self, name):
        return Call("write_file", {"file_path": name, "content": "x = 1\n"})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})
