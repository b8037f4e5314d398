"""Who is calling a use case."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.search import Source
from session_handoff_clients.session import Session

__all__ = ["Caller"]


class Caller(NamedTuple):
    """What a client told us about itself."""

    client: str
    folder: Path | None = None
    """The folder that the client works in. Without one, the working directory serves."""
    session_id: str | None = None
    call_id: str | None = None
    """The id of this tool call in the caller's transcript, for a client that names no session."""
    read_ahead: Callable[[Source], Session | None] | None = None
    """Gives a session that the caller has already had read."""
