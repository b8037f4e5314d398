"""The words for work that was recovered from transcripts, and how much each line of it matters."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from session_handoff_schema.parcel import Excerpt, PlanText, Ran, Said

from .passage import Group, Line, Part, Passage, Rank
from .requests import gist, may_be_a_rule
from .text import age, clip, clip_middle, count

_ENDINGS = {
    "limit": "The session was cut off by a usage limit.",
    "error": "The session was cut off by an error.",
    "open": "The session was cut off in mid-turn, unless it is still running.",
    "interrupted": "The user interrupted the last turn.",
    "finished": "The last turn ended normally.",
    "unknown": "The transcript ends with a message from the agent, perhaps in mid-turn.",
}
_GAP = "The transcript is very large, and a part of it was not read."
_ALWAYS_SHOWN = 3
_LATEST_RESULTS = 6
_MAX_PLAN_LINES = 300
_CODE_BLOCK = re.compile(r"(?ms)^[ \t]*```(?P<shell>(?:ba|z)?sh\b)?(?P<code>.*?)(?:^[ \t]*```|\Z)")
_BINDING_HEADING = re.compile(r"(?i)decision|constraint|requirement|scope|non-goal|verif|acceptance")
_PROHIBITION = re.compile(r"(?i)\b(?:do not|don't|never|must not|out of scope)\b")
_PLAN_STEP = re.compile(r"#+ |\d+[.)] |[-*] \[.\]|\*\*(?:Step|Phase|Task)")


def unsaved_passage(excerpts: Sequence[Excerpt], now: datetime, *, is_earlier: bool = False) -> Passage:
    """The sessions of one task, or of the tasks that came before it, oldest first."""
    ranks = _ranks_of_requests(excerpts)
    # A session that only said "continue" before its limit does not tell where the work stands.
    current = next((each for each in reversed(excerpts) if _did_something(each)), None)
    parts = []
    for number, excerpt in enumerate(excerpts):
        groups = [
            _ending(excerpt, is_last=number == len(excerpts) - 1),
            _requests(excerpt, ranks),
            *_plan_and_todos(excerpt, later=excerpts[number + 1 :]),
            *_work_done(excerpt),
            *_messages(excerpt, is_current=excerpt is current),
        ]
        source = f"a {excerpt.client} transcript" + (f" on {excerpt.host}" if excerpt.host else "")
        what = "Earlier unsaved work" if is_earlier else "Unsaved work"
        title = f"{what} (extracted from {source}, {age(now - excerpt.last_active)})"
        parts.append(Part(title, groups))
    return Passage("earlier_work" if is_earlier else "unsaved_work", parts)


def question_line(excerpt: Excerpt, now: datetime) -> str:
    """A passing question, and its answer."""
    question = "".join(clip_middle(said.text, 200) for said in excerpt.said[-1:])
    answer = "".join(clip_middle(text, 200) for text in excerpt.messages_after[-1:])
    reply = f"The answer: {answer}" if answer else "No answer followed."
    return f"Asked of {excerpt.client} {age(now - excerpt.last_active)}: {question} {reply}"


def _did_something(excerpt: Excerpt) -> bool:
    return bool(excerpt.messages_before or excerpt.messages_after or excerpt.files or excerpt.results)


def _ending(excerpt: Excerpt, *, is_last: bool) -> Group:
    ending = _ENDINGS[excerpt.ending] + (f" It was on branch `{excerpt.branch}`." if excerpt.branch else "")
    left_out = count(excerpt.sessions_left_out, "session")
    facts = [
        (ending, Rank.HIGH if is_last else Rank.MIDDLE),
        (_GAP if excerpt.has_gap else "", Rank.HIGH),
        (f"{left_out} left out after it." if excerpt.sessions_left_out else "", Rank.HIGH),
        (
            excerpt.transcript and f"Transcript: {excerpt.transcript}",
            Rank.MIDDLE if _did_something(excerpt) else Rank.LOW,
        ),
    ]
    return Group("", [_fact(text, rank) for text, rank in facts if text])


def _ranks_of_requests(excerpts: Sequence[Excerpt]) -> dict[int, tuple[Rank, int, int]]:
    """The rank, length and order of each thing that the user said, by its id."""
    everything = [said for excerpt in excerpts for said in excerpt.said]
    worded = [said for said in everything if not said.is_filler]
    ranks = {}
    for age_in_requests, said in enumerate(reversed(everything)):
        rank = Rank.FILLER if said.is_filler else Rank.MIDDLE if _may_still_hold(said) else Rank.LOW
        ranks[id(said)] = (rank, 500, age_in_requests)
    for said in (*everything[-_ALWAYS_SHOWN:], *worded[-_ALWAYS_SHOWN:]):
        ranks[id(said)] = (Rank.HIGH, 700, ranks[id(said)][2] - len(everything))
    # The latest words come before the first, so that a correction is never dropped for what it corrects.
    essentials = (*everything[:1], *worded[:1], *everything[-1:], *worded[-1:])
    for order, said in enumerate(essentials):
        ranks[id(said)] = (Rank.ESSENTIAL, 1200, -order - 1)
    return ranks


def _may_still_hold(said: Said) -> bool:
    return bool(said.question or said.refused) or may_be_a_rule(said.text)


def _requests(excerpt: Excerpt, ranks: dict[int, tuple[Rank, int, int]]) -> Group:
    lines = []
    for said in excerpt.said:
        rank, short, order = ranks[id(said)]
        lines.append(Line(said.text, rank, short, order, shorten=gist))
        context = Line("", max(rank, Rank.HIGH), short // 2, order + 0.5, counts=False)
        if said.question:
            lines.append(
                context._replace(text=said.question, prefix="  in answer to the agent's: ", shorten=_end)
            )
        elif said.refused:
            lines.append(context._replace(text=said.refused, prefix="  to refuse this step: "))
    label = "The user said, oldest first (later words win):"
    return Group(label, lines, "of the user's messages", excerpt.said_count - len(excerpt.said))


def _plan_and_todos(excerpt: Excerpt, later: Sequence[Excerpt]) -> Iterator[Group]:
    """A later session's plan or list replaces this one's."""
    if excerpt.plan and not any(each.plan for each in later):
        yield _plan(excerpt.plan)
    if excerpt.todos and not any(each.todos for each in later):
        still_open = [todo for todo in excerpt.todos if todo.status != "completed"]
        done = len(excerpt.todos) - len(still_open)
        lines = [
            Line(f"[{todo.status}] {todo.text}", Rank.HIGH if order < 3 else Rank.MIDDLE, order=order)
            for order, todo in enumerate(still_open)
        ]
        if lines:
            yield Group(f"To do (besides {done} finished{_age_of_todos(excerpt)}):", lines, "items")
        else:
            yield Group("", [_fact(f"Its last to-do list is finished ({count(done, 'item')}).", Rank.LOW)])
    for summary in excerpt.summaries:
        label = f"The client's last {summary.kind}, which later events may have overtaken"
        yield Group("", [Line(summary.text, Rank.LOW, 500, prefix=f"{label}: ")])


def _age_of_todos(excerpt: Excerpt) -> str:
    """Agents often do the work and never tick it off."""
    since = count(excerpt.requests_since_todos, "request")
    return f"; last updated {since} ago, so it may be out of date" if excerpt.requests_since_todos else ""


def _plan(plan: PlanText) -> Group:
    """The title and the steps come before the prose, and code other than commands is left out."""
    prose = _CODE_BLOCK.sub(lambda block: block["code"] if block["shell"] else "", plan.text)
    rows = [" ".join(row.split()) for row in prose.split("\n") if any(map(str.isalnum, row))]
    lines, heading = [], ""
    for order, row in enumerate(rows[:_MAX_PLAN_LINES]):
        is_heading = row.startswith("#")
        heading = row if is_heading else heading
        rank = Rank.HIGH if order < 3 else _rank_in_plan(row, heading)
        text = re.sub(r"^(?:#+|[-*]) ", "", row)
        lines.append(Line(text, rank, 240, order, prefix="- " if is_heading else "  ", shorten=clip))
    state = "approved by the user" if plan.is_approved else "only proposed, not approved"
    state += (
        "; its code is left out"
        if any(not block["shell"] for block in _CODE_BLOCK.finditer(plan.text))
        else ""
    )
    return Group(f"Plan ({state}):", lines, "lines of the plan", len(rows) - len(lines))


def _rank_in_plan(row: str, heading: str) -> Rank:
    if _PLAN_STEP.match(row) or _BINDING_HEADING.search(heading):
        return Rank.MIDDLE
    return Rank.LOW if _PROHIBITION.search(row) else Rank.SPARE


def _work_done(excerpt: Excerpt) -> Iterator[Group]:
    yield Group("", [*_files(excerpt), *_commits(excerpt)])
    results = [
        line
        for order, each in enumerate(excerpt.results, 1)
        for line in _result(each, len(excerpt.results) - order)
    ]
    yield Group("Commands, oldest first, each with its latest result:", results, "commands")


def _files(excerpt: Excerpt) -> Iterator[Line]:
    if excerpt.files:
        yield Line(", ".join(excerpt.files), Rank.HIGH, 600, prefix="Files edited: ", shorten=_names)
    if excerpt.ran_writing_scripts:
        yield _fact("It ran scripts that write files; `git status` shows which.", Rank.MIDDLE)
    if excerpt.asked_after_edits:
        yield _fact("No edit is recorded since the latest request.", Rank.MIDDLE)


def _commits(excerpt: Excerpt) -> Iterator[Line]:
    if not excerpt.commits:
        return
    notes = ["newest first"] if len(excerpt.commits) > 1 else []
    notes += ["before the latest request"] if excerpt.asked_after_commits else []
    notes += ["files were edited since"] if excerpt.edited_after_commits else []
    prefix = "Commits made" + (f" ({'; '.join(notes)}): " if notes else ": ")
    yield Line("; ".join(reversed(excerpt.commits)), Rank.HIGH, 300, order=1, prefix=prefix, shorten=clip)


def _result(result: Ran, order: int) -> Iterator[Line]:
    """`order` counts the results that came after it."""
    stale = "; files were edited since" if result.is_stale else ""
    is_history = (result.is_stale and result.requests_since > 1) or order >= _LATEST_RESULTS
    if result.has_failed:
        rank = Rank.LOW if is_history else Rank.HIGH
    else:
        rank = Rank.SPARE if is_history else Rank.MIDDLE
    yield Line(result.command, rank, 200, order, prefix=f"- Ran ({result.verdict}{stale}): ")
    for number, line in enumerate(result.output):
        later = order + (number + 1) / 10
        yield Line(line, rank, 300, later, prefix="  output: ", counts=False)


def _messages(excerpt: Excerpt, *, is_current: bool) -> Iterator[Group]:
    """The last few carry the agent's diagnosis, and what it was about to do."""
    texts = (*excerpt.messages_before, *excerpt.messages_after)
    lines = []
    for number, text in enumerate(texts):
        # The messages of a session that another took over from count as two places older.
        newer = len(texts) - number - 1 + (0 if is_current else 2)
        is_quoted_as_question = any(text == said.question for said in excerpt.said)
        rank = Rank.FILLER if is_quoted_as_question else _rank_of_message(newer)
        lines.append(Line(text, rank, 800 if newer == 0 else 400, order=newer - 10))
    before = len(excerpt.messages_before)
    yield Group("The agent's last messages before the latest request:", lines[:before])
    since = " since the latest request" if excerpt.said else ""
    yield Group(f"The agent's last messages{since}:", lines[before:])


def _rank_of_message(newer: int) -> Rank:
    """By how many messages came after it."""
    if newer == 0:
        return Rank.HIGH
    if newer < 3:
        return Rank.MIDDLE
    return Rank.LOW if newer < 5 else Rank.SPARE


def _fact(text: str, rank: Rank) -> Line:
    """A sentence of ours, which is told whole or not at all."""
    return Line(text, rank, prefix="", shorten=lambda text, _: text)


def _end(text: str, max_bytes: int) -> str:
    """A proposal stands at the end of a message."""
    return clip(text[::-1], max_bytes)[::-1]


def _names(text: str, max_bytes: int) -> str:
    """Whole names, and a count of the rest."""
    names = text.split(", ")
    shown = max(clip(text, max_bytes).count(", "), 1) if len(text.encode()) > max_bytes else len(names)
    more = f" and {len(names) - shown} more" if shown < len(names) else ""
    return ", ".join(names[:shown]) + more
