"""The section for work that was recovered from transcripts. It tells what happened, in order.

The user's words in it are a list that fits any room. A compaction's record shows that list too.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import dropwhile, islice

from session_handoff_schema.parcel import Excerpt, Said, Step

from .activity import history_handle
from .budget import Rendered, Section, quoted
from .clipping import last_sentences, shorten
from .excerpt import MAX_STEPS
from .requests import is_short_reply
from .text import age, clip, count, one_line, size

_TITLES = {"unsaved_work": "Unsaved work", "earlier_work": "Earlier unsaved work", "session": "The session"}
_ENDINGS = {
    "limit": "The session was cut off by a usage limit.",
    "error": "The session was cut off by an error.",
    "open": "The session was cut off in mid-turn, unless it is still running.",
    "interrupted": "The user interrupted the last turn.",
    "finished": "The last turn ended normally.",
    "unknown": "The transcript ends with a message from the agent, perhaps in mid-turn.",
}
_LABELS = {
    "user": "User",
    "agent": "Agent",
    "changed": "Changed",
    "removed": "Removed",
    "failed": "Failed to change",
    "committed": "Committed",
    "opened": "Opened",
    "recap": "The client's recap",
    "compaction summary": "The client's summary at a compaction",
}
_UNREAD = "The transcript is very large, and a part of it was not read."
_SCRIPTS = "It ran scripts that write files; `git status` shows which."
_WHOLE = 100_000  # More than any budget has room for.
# In a very small budget the user's words come first, then how it ended, then the rest, and the path last.
_ENDING_SHARE, _LEAST_SHARE, _PATH_SHARE = 100, 110, 300
_UNANSWERED_BYTES = 2000
_FILES_BYTES, _EARLIER_PLAN_BYTES = 600, 1000

_LEAST_CAP = 120  # Below this, fewer messages tell more than shorter ones.
_TINY_CAP = 24
_LATEST = 3
_MAY_BE_A_RULE = re.compile(
    r"(?i)\b(?:never|always|must|only|instead|avoid|make sure|from now on|should\w*|do not|don\W?t)\b|^no\b"
)
_JUST_SAID, _REFUSED = "\n  (the agent had just said: {})", "\n  (to refuse this step: {})"


class Unsaved(Section):
    """The sessions of one task, or of the tasks that came before it, oldest first.

    The words, the plan, the steps and each list get an equal share. The others get what one leaves.
    """

    def __init__(self, excerpts: Sequence[Excerpt], now: datetime, *, field: str = "unsaved_work") -> None:
        self.field, self._title = field, _TITLES[field]
        self._excerpts, self._now = excerpts, now
        self._words = Words([said for each in excerpts for said in each.said])
        self.whole = self._text(_WHOLE)
        self.size = size(self.whole)

    def render(self, limit: int) -> Rendered:
        """As much as fits in `limit` bytes."""
        if self.size <= limit:
            return Rendered(self.whole, is_cut=False)
        shares = range(0, limit, 8)
        fitting = bisect_right(shares, limit, key=lambda share: size(self._text(share)))
        return Rendered(self._text(shares[fitting - 1]) if fitting else "", is_cut=True)

    def _text(self, share: int) -> str:
        excerpts, text, first_place = self._excerpts, "", 0
        lines = self._words.within(share)
        room = share if share >= _LEAST_SHARE else 0
        steps = _steps(excerpts, room)
        for number, excerpt in enumerate(excerpts):
            places = range(first_place, first_place := first_place + len(excerpt.said))
            said = [lines[each] for each in places if each in lines]
            words = list_of(said, excerpt.said_count - len(places)) if any(said) else ""
            later = excerpts[number + 1 :]
            # A later session's plan or list replaces this one's.
            body = (
                _labelled("The user said, oldest first (later words win):", words)
                + ("" if any(each.plan for each in later) else _plan(excerpt, room))
                + ("" if any(each.todos for each in later) else _todos(excerpt, room))
                + _files(excerpt, room // len(excerpts))
                + steps[number]
            )
            if body or (share >= _ENDING_SHARE and not later):
                text += self._head(excerpt, share) + body
        return text

    def _head(self, excerpt: Excerpt, share: int) -> str:
        article = "an" if excerpt.client.startswith(tuple("aeiou")) else "a"
        source = f"{article} {excerpt.client} transcript" + (f" on {excerpt.host}" if excerpt.host else "")
        ending = _ENDINGS[excerpt.ending] + (
            f" It was on branch `{excerpt.branch}`." if excerpt.branch else ""
        )
        left_out = excerpt.sessions_left_out
        lines = [
            f"\n\n## {self._title} (extracted from {source}, {age(self._now - excerpt.last_active)})",
            ending if share >= _ENDING_SHARE else "",
            _UNREAD if excerpt.has_gap else "",
            f"{count(left_out, 'session')} left out after it." if left_out else "",
            f"Transcript: {excerpt.transcript}" if excerpt.transcript and share >= _PATH_SHARE else "",
        ]
        return "\n".join(filter(None, lines))


def question_line(excerpt: Excerpt, now: datetime, *, is_scripted: bool) -> str:
    """A passing question, and its answer. It is no task, so it opens by its handle in history."""
    talk = [each for each in excerpt.steps if each.kind in ("user", "agent")]
    if excerpt.ending in ("limit", "error", "open"):
        room, reply = _UNANSWERED_BYTES, _ENDINGS[excerpt.ending]
    elif talk and talk[-1].kind == "agent":
        room, reply = 200, f"The answer: {shorten(talk[-1].text, 200)}"
    else:
        room, reply = 200, "No answer followed."
    question = "".join(one_line(shorten(said.text, room)) for said in excerpt.said[-1:])
    asked = (
        f"{'A script asked' if is_scripted else 'Asked of'} {excerpt.client} {age(now - excerpt.last_active)}"
    )
    return f"{asked} (`{history_handle(excerpt.session_id)}`): {question} {reply}"


class Words:
    """All that the user said, oldest first. An exact repeat stands once, in its last place."""

    def __init__(self, said: Sequence[Said]) -> None:
        self._said = said
        places = sorted({each: number for number, each in enumerate(said)}.values())
        self._sizes = {number: size(" ".join(said[number].text.split())) for number in places}
        # The latest words come before the first, so that a correction is never dropped for what it corrects.
        worded = [number for number in places if not said[number].is_filler]
        rules = [
            number for number in worded if said[number].refused or _MAY_BE_A_RULE.search(said[number].text)
        ]
        longer = [number for number in worded if not is_short_reply(said[number].text)]
        latest = places[::-1]
        wanted = (*worded[-1:], *worded[:1], *latest[:_LATEST], *rules[::-1], *longer[::-1], *latest)
        self._most_wanted = list(dict.fromkeys(wanted))

    def within(self, room: int) -> dict[int, str]:
        """The line of each message, by its place. One cap serves them all. A message without room gets ""."""
        wanted = self._most_wanted
        fitting = bisect_right(
            range(len(wanted)), room, key=lambda n: self._cost(wanted[: n + 1], _LEAST_CAP)
        )
        shown = wanted[: max(fitting, 2 if room >= 4 * _TINY_CAP else 1)]
        cap = _TINY_CAP + bisect_right(range(_TINY_CAP + 1, room), room, key=lambda n: self._cost(shown, n))
        return dict.fromkeys(self._sizes, "") | {each: _said_line(self._said[each], cap) for each in shown}

    def _cost(self, places: Sequence[int], cap: int) -> int:
        return sum(
            len("\n- ") + min(self._sizes[n], cap) + size(_context(self._said[n], cap)) for n in places
        )


def list_of(lines: Sequence[str], left_out: int = 0) -> str:
    """The lines. A count stands where the first message is missing, and `left_out` came after the first."""
    if not (missing := max(left_out, 0) + lines.count("")):
        return "".join(lines)
    place = 1 if left_out > 0 else lines.index("")
    is_one_gap = "" not in dropwhile(lambda line: not line, lines[place:])
    count = f"\n- […{missing} more of the user's messages cut{'' if is_one_gap else ', here and below'}]"
    return "".join((*lines[:place], count, *lines[place:]))


def _said_line(said: Said, cap: int) -> str:
    return f"\n- {quoted(one_line(shorten(said.text, cap), cap))}{_context(said, cap)}"


def _context(said: Said, cap: int) -> str:
    """What the words make no sense without. A proposal stands at the end of the agent's message."""
    if cap < _LEAST_CAP or not (said.question or said.refused):
        return ""
    return (
        _JUST_SAID.format(last_sentences(said.question, cap))
        if said.question
        else _REFUSED.format(clip(said.refused, cap))
    )


def _labelled(label: str, lines: str) -> str:
    return f"\n{label}{lines}" if lines else ""


def _plan(excerpt: Excerpt, room: int) -> str:
    if not (excerpt.plan and room):
        return ""
    # The user has asked for other things since, and the latest of those should have the room.
    room = (
        min(room, _EARLIER_PLAN_BYTES) if excerpt.requests_since_plan and excerpt.plan.is_approved else room
    )
    text = shorten(re.sub(r"\n\s*\n", "\n", excerpt.plan.text), room)
    state = "approved by the user" if excerpt.plan.is_approved else "only proposed, not approved"
    state += f", {count(excerpt.requests_since_plan, 'request')} ago" if excerpt.requests_since_plan else ""
    return _labelled(f"Plan ({state}):", "".join(f"\n  {row}" for row in quoted(text).splitlines()))


def _todos(excerpt: Excerpt, room: int) -> str:
    """Agents often do the work and never tick it off, so the list's age is told."""
    lines = [f"\n- [{todo.status}] {todo.text}" for todo in excerpt.todos if todo.status != "completed"]
    fitting = bisect_right(range(len(lines)), room, key=lambda n: size("".join(lines[: n + 1])))
    more = f"\n- […{len(lines) - fitting} more cut]" if 0 < fitting < len(lines) else ""
    since = excerpt.requests_since_todos
    doubt = ", so they may well be done by now" if since > 1 else ""
    ago = f" ({count(since, 'request')} ago{doubt})" if since else ""
    return _labelled(f"Open to-dos, as last written{ago}:", "".join(lines[:fitting]) + more)


def _files(excerpt: Excerpt, room: int) -> str:
    """Whole names, the newest first, and a count of the rest."""
    if not room:
        return ""
    files, room = excerpt.files, min(room, _FILES_BYTES)
    fitting = max(
        bisect_right(range(len(files[:room])), room, key=lambda n: size(", ".join(files[: n + 1]))), 1
    )
    more = f" and {len(files) - fitting} more" if fitting < len(files) else ""
    scripts = f"\n{_SCRIPTS}" if excerpt.ran_writing_scripts else ""
    return _labelled("Files edited: ", ", ".join(files[:fitting]) + more) + scripts


def _steps(excerpts: Sequence[Excerpt], room: int) -> list[str]:
    """For each session, its part of the task's last steps."""
    every = [(number, step) for number, each in enumerate(excerpts) for step in _steps_of(each)]
    lines = [_step_line(step, room) for _, step in every]
    newest_first = range(len(every) - 1, -1, -1)
    # The newest check comes right after the very last step, since it says where the work stands.
    check = islice((each for each in newest_first if every[each][1].is_check), 1)
    # The latest session's steps are already the last few. Earlier sessions fill what they leave.
    own = sum(number == len(excerpts) - 1 for number, _ in every)
    shown = set()
    for each in dict.fromkeys((*newest_first[:1], *check, *newest_first[: max(own, MAX_STEPS)])):
        if (room := room - size(lines[each])) < 0:
            break
        shown.add(each)
    texts = [""] * len(excerpts)
    for each in sorted(shown):
        number = every[each][0]
        has_gap = texts[number] and each - 1 not in shown and every[each][1].kind != "gap"
        texts[number] += _step_line(Step(kind="gap", text=""), room) * bool(has_gap) + lines[each]
    return [
        _labelled(f"Last steps{', oldest first' if each.steps else ' (their order is not known)'}:", text)
        for each, text in zip(excerpts, texts, strict=True)
    ]


def _steps_of(excerpt: Excerpt) -> Sequence[Step]:
    """A parcel from release 0.2 has no steps, but lists of each kind."""
    return excerpt.steps or [
        *(Step(kind=each.kind, text=each.text) for each in excerpt.summaries),
        *(Step(kind="committed", text=each) for each in excerpt.commits[-3:]),
        *(Step(kind="ran", text=e.command, verdict=e.verdict, output=e.output) for e in excerpt.results[-6:]),
        *(Step(kind="agent", text=each) for each in (*excerpt.messages_before, *excerpt.messages_after)[-3:]),
    ]


def _step_line(step: Step, room: int) -> str:
    """No one step takes much more than half the room."""
    if step.kind == "gap":
        return "\n- […]"
    verdict = re.sub("[()]", "", step.verdict)  # It may come from a parcel.
    label = f"Ran ({verdict})" if step.kind == "ran" else _LABELS.get(step.kind, "Step")
    # The reader has marked a request that another agent sent.
    label = "Request" if step.kind == "user" and step.text.startswith("[from the agent") else label
    line = f"\n- {label}: {shorten(step.text, max(room // 2, 60))}"
    for output in (f"\n  output: {each}" for each in step.output):
        line += output if size(line + output) <= max(room // 2, _LEAST_SHARE) else ""
    return line
