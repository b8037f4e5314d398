"""What the drivers have in common."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from chat import Chat
from product import cli
from repos import eventually
from scripted_model import Hang

BIN = os.environ.get("CLIENTS_BIN", "")


class Client:
    """A subclass spells one client's commands, tool calls and screens.

    Its `configure(home)` points the client at the model, and returns the environment that it needs.
    """

    clear_command, compact_command, exit_command = "/clear", "/compact", "/exit"
    busy_text = "esc to interrupt"

    def __init__(self, model, project, terminal):
        self.model, self.project, self._terminal = model, project, terminal

    def open(self, *arguments):
        """The terminal interface, in a new window."""
        return Chat(self, self._terminal.open(self.terminal_command(*arguments), self.project))

    def reopen(self):
        """The latest session, in a new window."""
        return self.open(*self.resume_arguments)

    def is_idle(self, screen):
        return self.busy_text not in screen

    def still_waits_for_enter(self, screen, line):
        return False

    def dismiss_limit(self, window):
        """Get back to the prompt, if the client asks what to do about a limit."""

    def once_recorded(self, words, step):
        """The step, held back until the briefing has these words. Clients write their transcripts late."""

        def held_back(_request):
            eventually(lambda: words in cli("resume", cwd=self.project).stdout, seconds=60)
            return step

        return held_back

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
