"""A person's conversation with a client's terminal interface."""

import time

from scripted_model import Limit

_STUCK_SECONDS = 20  # Sooner, the screen may only be late, and a second Enter would run a command twice.


class Chat:
    def __init__(self, client, window):
        self._client, self.window = client, window
        window.wait_until(lambda screen: client.ready_text in screen and client.is_idle(screen))

    def ask(self, prompt, *script):
        """One turn, to the script's last step. Returns the requests that reached the model."""
        model, last = self._client.model, script[-1]
        ending = self._client.limit_text if isinstance(last, Limit) else last.text
        model.load(script)
        self._enter_and_wait(prompt, ending)
        if isinstance(last, Limit):
            self._client.dismiss_limit(self.window)
        return model.requests

    def shown(self):
        """The screen as one line. Claude Code may open a panel on the right, and wraps its text beside it."""
        lines = self.window.screen().splitlines()
        return " ".join(word for line in lines for word in line.split("│")[0].split())

    def compact(self):
        self._enter_and_wait(self._client.compact_command, self._client.compacted_text)

    def clear(self, last_answer):
        client = self._client
        self._enter(
            client.clear_command, lambda screen: last_answer not in screen and client.ready_text in screen
        )

    def quit(self):
        self._enter(self._client.exit_command, lambda _: self.window.has_exited())

    def _enter_and_wait(self, line, ending):
        before = self.window.screen().count(ending)
        self._enter(line, lambda screen: screen.count(ending) > before and self._client.is_idle(screen))

    def _enter(self, line, until):
        self.window.enter(line)
        stuck_at = time.monotonic() + _STUCK_SECONDS

        def is_stuck(screen):
            return time.monotonic() > stuck_at and self._client.still_waits_for_enter(screen, line)

        if is_stuck(self.window.wait_until(lambda screen: until(screen) or is_stuck(screen))):
            self.window.press("Enter")
            self.window.wait_until(until)
