"""Runs programs in the windows of a private tmux server, types into them, and reads their screens."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress

_PATIENCE_SECONDS = 180  # One wait can span a client's start and a whole turn, on a loaded machine.
_POLL_SECONDS = 0.1
# So large that no line is wrapped, and none scrolls away.
_SIZE = ("-x", "240", "-y", "200")


class Terminal:
    def __init__(self, folder):
        self._folder, self._process_ids = folder, []

    def tmux(self, *arguments):
        # The socket's path is relative, since a test's folder can be too long for a socket's address.
        command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.sock", *arguments]
        return subprocess.check_output(command, cwd=self._folder, encoding="utf-8")

    def open(self, command, cwd):
        """A new window. Its last screen stays readable after the program ends."""
        keep_screen = ("set-option", "-g", "remain-on-exit", "on", ";")
        new = ("new-session", "-d", *_SIZE, "-c", str(cwd), "-P", "-F", "#{pane_id} #{pane_pid}")
        pane, process_id = self.tmux(*keep_screen, *new, *command).split()
        self._process_ids.append(int(process_id))
        return Window(self, pane)

    def close(self):
        for process_id in self._process_ids:
            with suppress(ProcessLookupError):
                os.killpg(process_id, signal.SIGKILL)
        if self._process_ids:
            self.tmux("kill-server")


class Window:
    def __init__(self, terminal, pane):
        self._terminal, self._pane = terminal, pane

    def screen(self):
        lines = self._tmux("capture-pane", "-p").splitlines()
        return "\n".join(line for line in lines if line.strip())

    def wait_until(self, holds):
        """The first screen for which `holds` is true."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not holds(screen := self.screen()):
            assert time.monotonic() < deadline, f"Gave up waiting at this screen:\n{screen}"
            time.sleep(_POLL_SECONDS)
        return screen

    def wait_for(self, text):
        return self.wait_until(lambda screen: text in screen)

    def has_exited(self):
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def wait_for_exit(self):
        self.wait_until(lambda _: self.has_exited())

    def enter(self, line):
        """Type the line and press Enter. After a paste, Gemini CLI would ignore Enter for an unseen while."""
        before, typed = self.screen(), ""
        # Until Gemini CLI has drawn some text, it takes a question mark as a call for help.
        for piece in re.split(r"(?=\?)", line):
            self._tmux("send-keys", "-l", piece)
            typed += piece
            shown = typed.strip()
            self.wait_until(lambda screen, shown=shown: screen.count(shown) > before.count(shown))
        # Right after a letter, Codex and Gemini CLI take Enter for a line break. So End comes between.
        self._tmux("send-keys", "End", "Enter")

    def press(self, key):
        self._tmux("send-keys", key)

    def _tmux(self, command, *arguments):
        return self._terminal.tmux(command, "-t", self._pane, *arguments)
