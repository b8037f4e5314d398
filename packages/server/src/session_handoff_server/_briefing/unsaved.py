"""The words for work that was recovered from a transcript."""

from datetime import datetime

from .._unsaved import Unsaved
from ..text import age, clip_middle, names
from .section import Section

_ENDINGS = {
    "limit": "The session was cut off by a usage limit.",
    "error": "The session was cut off by an error.",
    "open": "The session was cut off in mid-turn, unless it is still running.",
    "interrupted": "The user interrupted the last turn.",
    "finished": "The last turn ended normally.",
}


def unsaved_section(work: Unsaved, now: datetime) -> Section:
    """One session, with what matters most first."""
    title = f"Unsaved work (extracted from a {work.client} transcript, {age(now - work.last_active)})"
    lines = _in_full(work) if work.is_substantial else _in_two_lines(work)
    return Section("unsaved_work", title, lines)


def _in_two_lines(work: Unsaved) -> list[str]:
    lines = [f"Last request: {clip_middle(request, 300)}" for request in work.requests[-1:]]
    if work.answer and work.answer_is_last:
        return [*lines, f"Last answer: {clip_middle(work.answer, 300)}"]
    ran = "".join(f" It last ran ({outcome}): {command}" for command, outcome in work.commands[-1:])
    return [*lines, f"No answer followed. {_ENDINGS[work.ending]}{ran}"]


def _in_full(work: Unsaved) -> list[str]:
    lines = [_ENDINGS[work.ending] + (f" Last recorded branch: `{work.branch}`." if work.branch else "")]
    lines += [f"The user last asked: {request}" for request in work.requests[-1:]]
    lines += [f"Before that: {request}" for request in reversed(work.requests[:-1])]
    if work.first_request:
        lines.append(f"It began with this request, which later ones may have changed: {work.first_request}")
    if work.files:
        lines.append(f"Files edited: {names(work.files)}")
    lines += [f"Ran ({outcome}): {command}" for command, outcome in work.commands]
    if work.plan:
        lines.append("Plan: " + "; ".join(f"[{status}] {step}" for step, status in work.plan))
    if work.answer:
        when = "" if work.answer_is_last else ", before the last request"
        lines.append(f"The agent last said{when}: {work.answer}")
    if work.partial:
        lines.append("The transcript is long, and its middle was not read.")
    return lines
