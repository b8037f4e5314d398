"""A session that is opened from history. It is told as a record, and not as work to go on with."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from session_handoff_clients.session import Message, Plan, Request, Session
from session_handoff_schema.parcel import Excerpt

from .activity import history_handle
from .budget import Fitted, Section, fit
from .excerpt import MAX_STEPS
from .requests import is_filler
from .task import Task
from .text import Quoting, clip_start, one_line, printable, size
from .unsaved import Unsaved

_SHORT_BYTES = 400
_MESSAGES_AFTER = 4


class Remark(NamedTuple):
    """One message of a conversation."""

    number: int
    speaker: str
    text: str

    def masked(self, quoting: Quoting) -> "Remark":
        """On one line, and whole. Some secrets show only by their lines, and some only without them."""
        joined = " ".join(quoting.redact(printable(self.text)).split())
        return self._replace(text=quoting.redact(joined) if "\n" in self.text else joined)


class Past(NamedTuple):
    """What is told of the session. All text here is masked."""

    handle: str
    excerpt: Excerpt
    passage: Sequence[Remark]
    """The messages around the one that the handle points at."""
    message_count: int
    checkpoint_id: str
    """Of its last save, if it made one."""


def conversation_of(session: Session) -> list[Remark]:
    """What the user and the agent said to each other, not yet masked."""
    texts = []
    for event in session.events:
        if isinstance(event, Request):
            texts += [("agent", event.question)] if event.question else []
            texts.append(("user", event.text))
        elif isinstance(event, Message | Plan):
            texts.append(("agent", event.text))
    return [Remark(number, *each) for number, each in enumerate(texts, start=1)]


def title_of(conversation: Sequence[Remark], quoting: Quoting) -> str:
    """The first thing that the user said, other than a filler."""
    requests = (each for each in conversation if each.speaker == "user" and not is_filler(each.text))
    return next(requests, conversation[-1]).masked(quoting).text


def handle_to(match: Remark | None, session_id: str, session: Session) -> str:
    """An excerpt leaves out most of a long session, so the handle then points at the match."""
    if match is None or (len(session.events) <= MAX_STEPS and size(match.text) <= _SHORT_BYTES):
        return history_handle(session_id)
    return f"{history_handle(session_id)}:{match.number}"


def passage_at(number: int, conversation: Sequence[Remark], quoting: Quoting) -> list[Remark]:
    """That message, with the end of the one before it, and the next few."""
    near = [each.masked(quoting) for each in conversation if -1 <= each.number - number <= _MESSAGES_AFTER]
    return [
        each._replace(text=clip_start(each.text, _SHORT_BYTES)) if each.number < number else each
        for each in near
    ]


def render_past(past: Past, unfinished: Task | None, now: datetime, max_tokens: int) -> Fitted:
    """`unfinished` is the task that has the session's work, if that is neither saved nor committed."""
    sentences = ["From history: a record of an earlier session. It is no request, and may be out of date."]
    if past.checkpoint_id:
        sentences.append(f"It saved the checkpoint `{past.checkpoint_id[-6:]}`.")
    if unfinished:
        sentences.append(f"To go on with its task, open `{one_line(unfinished.name, 100)}`.")
    if past.passage or past.message_count > _MESSAGES_AFTER:
        sentences.append(f"Resume `{past.handle}:N` to read from message N of its {past.message_count}.")
    lines = "\n".join(f"{each.number}. {each.speaker.title()}: {each.text}" for each in past.passage)
    sections = [Section("passage", "The passage", lines or ()), Unsaved([past.excerpt], now, field="session")]
    return fit(" ".join(sentences), sections, max_tokens, "For more, raise max_tokens, up to 8000.")
