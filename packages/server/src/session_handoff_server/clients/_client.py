"""What a client's folder has to provide."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ._hooks import Dialect
from ._search import Search, Source
from ._session import Session
from ._setup import Setup


class Reader(Protocol):
    """Finds a client's sessions, and reads them. A module with these functions will do.

    None of them raises. What cannot be read is an empty session.
    """

    def find(self, search: Search) -> Iterable[Source]:
        """The sessions that may have worked in the worktree, newest first. Too many do no harm."""

    def locate(self, transcript: str) -> Source:
        """The session whose transcript a hook names."""

    def read(self, source: Source) -> Session:
        """The session, with its subagents' edits."""

    def glance(self, transcript: str) -> Session:
        """Only as much of the session as shows its latest usage. This runs after every turn."""


class McpHabits(NamedTuple):
    """Where a client goes beyond the protocol. The defaults suit one that does not."""

    alias: str | None = None
    """What it calls itself, if that is not our name for it."""
    session_key: str | None = None
    """The key in a call's `_meta` that holds the session's id."""
    call_key: str | None = None
    """The key in a call's `_meta` that holds the call's id, as its transcript records it."""
    folder_in: Callable[[Mapping[str, Any]], str | None] = lambda meta: None
    """Finds the client's folder in a call's `_meta`, as a path or a `file:` URI."""
    always_lists_roots: bool = False
    """It is known to answer when it is asked for its roots."""
    capabilities: tuple[str, ...] = ()
    """Experimental capabilities that the server must declare to be told more."""
    load_up_front_key: str | None = None
    """The key in a tool's `_meta` that keeps the client from hiding the tool until it is searched for."""
    added_arguments: tuple[str, ...] = ()
    """Arguments that it adds to every tool for its own use, and still passes on. They are dropped."""
    has_session_in_environment: bool = False
    """It starts a server for each session, and names the session in `session_variable`."""
    is_known_by_pending_call: bool = False
    """It gives no id at all. The caller is then the session whose transcript waits for one of our tools."""


class Client(NamedTuple):
    """One coding agent."""

    name: str
    """As in `install NAME`, `hook --client NAME` and a checkpoint's `source_client`."""
    title: str
    """As its makers spell it."""
    program: str
    """The command that starts it."""
    home: Callable[[], Path]
    """Where it keeps its transcripts, and usually its settings."""
    reader: Reader
    dialect: Dialect
    setup: Callable[[], Setup]
    """What `install` puts into its settings. A function, since the paths depend on the machine."""
    mcp: McpHabits = McpHabits()
    session_variable: str | None = None
    """The variable that names the session in the agent's shell."""
