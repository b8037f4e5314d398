"""The list of the work that is not briefed in full."""

from session_handoff_briefing.text import age, count, one_line

from .._handoff import Handoff
from .._threads.listing import Listed
from .section import Section
from .unsaved import question_line

_TITLE = "Other threads (open one with memory_resume's `thread`)"
_STATES = {"merged": "since merged", "deleted": "since merged or deleted"}
_CUT_OFFS = {"limit": "cut off by a usage limit", "error": "cut off by an error", "open": "in mid-turn"}
_UNREAD = "There were too many transcripts to read them all, so older work may be missing."
_MAX_FILES = 3


def other_work(handoff: Handoff) -> Section:
    """One line each, the latest first."""
    lines = [_line(each, handoff) for each in handoff.others]
    if handoff.unlisted and handoff.others:
        lines.append(f"`session-handoff threads` lists {count(handoff.unlisted, 'older one')} too.")
    if handoff.question:
        lines.append(question_line(handoff.question, handoff.now))
    if handoff.has_unread_sessions:
        lines.append(_UNREAD)
    return Section("other_threads", _TITLE, lines)


def _line(work: Listed, handoff: Handoff) -> str:
    entry = work.entry
    facts = [
        f"{age(handoff.now - entry.last_active)} in {entry.source_client}",
        f"on the machine {work.host}" if work.host else "",
        f"on `{entry.branch}`" if entry.branch else "",
        _STATES.get(entry.state, ""),
        f"project `{one_line(work.project_id or '', 64)}`"
        if work.project_id not in (None, handoff.project_id)
        else "",
        "unsaved" if work.has_unsaved else "",
        _CUT_OFFS.get(work.ending, ""),
    ]
    more = f" and {len(work.files) - _MAX_FILES} more" if len(work.files) > _MAX_FILES else ""
    edited = f" Edited: {', '.join(work.files[:_MAX_FILES])}{more}" if work.files else ""
    then = f" Then asked: {work.latest_request}" if work.latest_request else ""
    name = work.unnamed_id or entry.thread
    return f"`{name}` ({', '.join(filter(None, facts))}): {entry.objective}{then}{edited}"
