"""Hook events and replies, in terms that are the same for every client."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

HookKind = Literal["started", "resumed", "prompted", "compacted", "turn_ended", "stopped"]
"""`stopped` is a session's end, or a limit or an error that ends its turn. Nobody hears a reply to it."""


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
    """At a prompt: how many the session has had, for a client that runs no hook after one."""
    is_scripted: bool = False
    """A program started the session, for a client whose transcript does not say so."""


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
