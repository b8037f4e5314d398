"""A session, as every client's reader returns it. Times are in seconds since 1970."""

from typing import Literal, NamedTuple, TypeVar

Ending = Literal["finished", "interrupted", "limit", "error", "open", "unknown"]
"""`open` is in mid-turn. `unknown` is after a message that may or may not have ended its turn."""
SKILL_NOTE = " [runs the skill in "
"""Follows a slash command in a request's text, and is followed by the skill's folder."""


class Request(NamedTuple):
    """Something that the user said. If they did not type it, its text says so in square brackets."""

    at: float
    text: str
    question: str = ""
    """The agent's question, when this is the answer to one."""
    refused: str = ""
    """The agent's step, when this was typed to refuse one."""


class Message(NamedTuple):
    """Something that the agent said to the user."""

    at: float
    text: str


class Edit(NamedTuple):
    """A file that was written or removed."""

    at: float
    path: str
    """Absolute. Empty when a script wrote files without naming them."""
    cwd: str
    outcome: str = "changed"
    """Or `removed`, or `failed`."""


class Command(NamedTuple):
    """A shell command, at the time that it began, with the last that is known of it."""

    at: float
    text: str
    cwd: str
    state: Literal["running", "background", "ended", "refused"] = "running"
    exit_code: int | None = None
    output: str = ""


class Plan(NamedTuple):
    """A plan that the agent put to the user, as Markdown."""

    at: float
    text: str
    is_approved: bool = False


class Todo(NamedTuple):
    """One item of a to-do list."""

    text: str
    status: str
    """`completed`, or the client's word for any other state."""


class Todos(NamedTuple):
    """The whole to-do list, after a change to it."""

    at: float
    items: tuple[Todo, ...]


class Summary(NamedTuple):
    """The client's own account of the session so far."""

    at: float
    text: str
    kind: Literal["recap", "compaction summary"]


class Save(NamedTuple):
    """A checkpoint that the session saved. The id is empty if the transcript does not show it."""

    at: float
    checkpoint_id: str


class Opening(NamedTuple):
    """The session asked for a piece of work by its name, handle or checkpoint id."""

    at: float
    name: str


Event = Request | Message | Edit | Command | Plan | Todos | Summary | Save | Opening
_Kind = TypeVar("_Kind", bound=Event)


class Usage(NamedTuple):
    """How near a session is to its limits. Zero means unknown."""

    context_tokens: int = 0
    context_window: int = 0
    limit_percent: float = 0


class Session(NamedTuple):
    """One conversation in a client, as its transcript tells it."""

    events: tuple[Event, ...] = ()
    """Oldest first, with its subagents' edits, and without the turns that the user took back."""
    folders: tuple[str, ...] = ()
    """Its working directories, in order."""
    branch: str | None = None
    """The last branch that the transcript names."""
    is_branch_current: bool = False
    """The client records the branch at every step, so `branch` is where the session ended."""
    ending: Ending = "finished"
    last_stop: Ending = "finished"
    """How the last turn that did end ended, even if another has begun."""
    is_scripted: bool = False
    """A program started it, and no person was watching."""
    call_ids: tuple[str, ...] = ()
    in_plan_mode: bool = False
    usage: Usage = Usage()
    has_gap: bool = False
    """A part was too large to read."""
    damaged_records: int = 0
    unknown_records: int = 0
    resumed_ids: tuple[str, ...] = ()
    """The checkpoints that memory_resume gave it."""
    opened: tuple[str, ...] = ()
    """The files that the agent read with a tool after its last event."""
    failed_edits: tuple[Edit, ...] = ()
    """They changed nothing, so they are no events."""

    def of(self, kind: type[_Kind]) -> list[_Kind]:
        """The events of one kind."""
        return [event for event in self.events if isinstance(event, kind)]
