"""Runs programs in the windows of a private tmux server, types into them, and reads their screens."""

import os
import signal
import subprocess
import time
from contextlib import suppress

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.1
# Gemini CLI takes an Enter within 40 ms of a paste for a line break, and shows no sign when that time is up.
# On a busy machine its timer runs late, so the wait is much longer than that.
_AFTER_PASTE_SECONDS = 0.6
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

    def wait_for_exit(self):
        self.wait_until(lambda _: self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1")

    def enter(self, line):
        """Paste the line and press Enter. After fast typing, Codex would take Enter for a line break."""
        shown = line.strip()
        before = self.screen().count(shown)
        self._terminal.tmux("set-buffer", line)
        self._tmux("paste-buffer", "-p")
        self.wait_until(lambda screen: screen.count(shown) > before)
        time.sleep(_AFTER_PASTE_SECONDS)
        self.press("Enter")

    def press(self, key):
        self._tmux("send-keys", key)

    def _tmux(self, command, *arguments):
        return self._terminal.tmux(command, "-t", self._pane, *arguments)
