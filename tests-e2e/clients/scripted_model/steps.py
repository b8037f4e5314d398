"""What the model can do with a request."""

from dataclasses import dataclass


@dataclass
class Say:
    text: str
    tokens: int = 1000


@dataclass
class Call:
    """A tool call. For Codex, `exec` with JavaScript as the arguments is code mode."""

    tool: str
    arguments: dict | str
    namespace: str | None = None
    tokens: int = 1000


class Limit:
    """HTTP 429."""


class Hang:
    """No answer, so that the client can be killed in mid-turn."""
