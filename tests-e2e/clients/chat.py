"""A person's conversation with a client's terminal interface."""

from scripted_model import Limit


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
        self.window.enter(self._client.clear_command)
        self.window.wait_until(lambda screen: last_answer not in screen and self._client.ready_text in screen)

    def quit(self):
        self.window.enter(self._client.exit_command)
        self.window.wait_for_exit()

    def _enter_and_wait(self, line, ending):
        before = self.window.screen().count(ending)
        self.window.enter(line)
        self.window.wait_until(lambda screen: screen.count(ending) > before and self._client.is_idle(screen))
