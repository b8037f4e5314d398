"""What a client's folder has to provide: a `Client`, at the end of this file, and its parts.

Hook events and replies are in terms that are the same for every client.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from .search import Search, Source, json_in_files
from .session import Session
from .settings import Setup

HookKind = Literal["started", "resumed", "prompted", "compacted", "turn_ended", "stopped"]
"""`stopped` is a session's end, or a limit or an error that ends its turn. Nobody hears a reply to it."""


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


class LazyReader:
    """A folder's `transcript.py`, imported at its first use. Hooks load every `Client`, but few readers."""

    def __init__(self, package: str) -> None:
        self._module = f"{package}.transcript"

    def _import_reader(self) -> Reader:
        return import_module(self._module)

    def find(self, search: Search) -> Iterable[Source]:
        return self._import_reader().find(search)

    def locate(self, transcript: str) -> Source:
        return self._import_reader().locate(transcript)

    def read(self, source: Source) -> Session:
        return self._import_reader().read(source)

    def glance(self, transcript: str) -> Session:
        return self._import_reader().glance(transcript)


class HookEvent(NamedTuple):
    """Something that a client tells its hook."""

    kind: HookKind
    session_id: str | None = None
    folder: Path | None = None
    transcript: str = ""
    context_window: int = 0
    """The size of the model's context in tokens, if the client says."""
    may_continue: bool = True
    """At the end of a turn: whether the agent may be asked to go on and save."""
    may_be_cut_off: bool = False
    """At the end of a turn: the client also says so after an error or Esc, so the transcript must tell."""
    after_clear: bool | None = False
    """At a start: whether the session takes the place of one that the user cleared.

    None if the client does not say. It then does so whenever its window has held another.
    """
    window: str | None = None
    """Something that stays the same in one terminal across a clear, if the client reveals any."""
    reaches_model: bool = True
    """At a start: False if the client would drop our text, which then waits for the next prompt."""
    is_in_race: bool = False
    """At a start and at the first prompt: the client does not wait for the one before it sends the other.

    Whichever hook is ready first then gives the briefing.
    """
    compactions: int = 0
    """At a prompt or a resume: how many the session has had, for a client that runs no hook after one."""
    is_scripted: bool = False
    """A program started the session, for a client whose transcript does not say so."""
    has_lost_briefing: bool = False
    """At a resume: the client keeps the conversation, but not what the start hook said."""


class Reply(NamedTuple):
    """What the hook has to say. Either part may be empty."""

    for_model: str = ""
    for_user: str = ""


class Dialect(NamedTuple):
    """How one client spells events and replies."""

    read: Callable[[Mapping[str, Any]], HookEvent | None]
    """The event in the hook's input, or None if there is nothing to act on."""
    write: Callable[[HookKind, Reply], dict[str, Any]]
    """The JSON to print for a reply that is not empty."""
    approve: Callable[[Mapping[str, Any]], dict[str, Any] | None] = lambda payload: None
    """For a client with a `PermissionHook`: its answer, if the input asks about one of our tools."""
    as_text: Callable[[dict[str, Any]], str] = json.dumps
    """How that JSON is printed."""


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
    shell_variable: str | None = None
    """For a client that names no session there: a variable that it sets in the agent's shell."""
    kept_words_bytes: int = 0
    """Its compaction keeps all the user's messages up to this size, so we need not give them back."""
    raw_json: Callable[[Source], Iterable[bytes]] = json_in_files
    """A session's records, unparsed and in pieces, so that a search can rule it out quickly."""
    prompt_option: str | None = None
    """The option that opens its terminal interface with a first prompt. None if the prompt stands alone."""
