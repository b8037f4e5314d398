"""A session, as every client's reader returns it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["first_request", "request", "answer", "edit", "command", "plan", "save"]
Ending = Literal["finished", "interrupted", "limit", "error", "open"]


class Event(NamedTuple):
    """Something that happened.

    A `first_request` is one after which a part was not read. The text of a `save` is the tool's result.
    """

    kind: Kind
    at: float
    cwd: str
    text: str
    outcome: str = ""


class Usage(NamedTuple):
    """How near a session is to its limits. Zero means unknown."""

    context_tokens: int = 0
    context_window: int = 0
    limit_percent: float = 0


class Session(NamedTuple):
    """One conversation in a client, as its transcript tells it."""

    client: str
    events: tuple[Event, ...] = ()
    delegated_edits: tuple[Event, ...] = ()
    """What its subagents edited."""
    folders: tuple[tuple[str, str | None], ...] = ()
    """Each working directory, the latest last, with the branch that it was on."""
    ending: Ending = "finished"
    plan: tuple[tuple[str, str], ...] = ()
    """Each step with its status."""
    call_ids: frozenset[str] = frozenset()
    in_plan_mode: bool = False
    usage: Usage = Usage()
    bytes_parsed: int = 0
    has_gap: bool = False
    """The middle of a long transcript was not read."""


class Search(NamedTuple):
    """The sessions that a reader is asked to find."""

    root: Path
    """The worktree."""
    has_folder: Callable[[str], bool]
    """Whether a working directory belongs to the worktree."""
    since: float
    limit: int


class Source(NamedTuple):
    """A session that was found, and is not yet read."""

    path: str
    session_id: str
    modified: float = 0
    subagents: tuple[str, ...] = ()
