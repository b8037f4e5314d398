"""A briefing's sections, their order, and its opening words."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from session_handoff_schema import Checkpoint
from session_handoff_schema.parcel import Excerpt, Said

from . import parcels
from .budget import BYTES_PER_TOKEN, Fitted, Section, fit
from .compose import Briefing, first_request
from .text import age, count, one_line, size
from .unsaved import Unsaved, Words, list_of

_TITLES = {
    "objective": "Objective",
    "next_step": "Next step",
    "constraints": "Constraints",
    "state_summary": "State",
    "pending": "Pending",
    "dead_ends": "Dead ends",
    "notes": "Notes",
    "decisions": "Decisions",
    "validation": "Validation",
    "completed": "Completed",
    "files_touched": "Files",
}
_RULES = ("constraints", "dead_ends", "notes")
_MAX_TOKENS = 8000
_TASK_BYTES = 80
_ROOM_FOR_ADVICE_TOKENS = 400
_CLOCK_SLACK = timedelta(minutes=5)
_NOTES = "These are an earlier session's notes; the user's next message overrules them."
_RULES_ARE_KEPT = "Its rules are kept, but send everything else that still matters."
_STALE = "The pull failed, so a newer checkpoint may exist on another machine."
_WORKTREE = "This task's files are in the worktree {}. If you work there, save with that `project_path`."
_OTHERS = "Other threads (open one with memory_resume's `thread`)"
_RAISE_THE_BUDGET = "For more, call memory_resume with max_tokens 8000."
_RECORD_OPENS = (
    "Session Handoff: a summary can lose the user's rules, so here is a record of what the user typed in "
    "this session, oldest first. It is no new request. Do not do any of it again: the summary says what is "
    "still open. The rules and preferences in it still hold, and later words win.\n<earlier_user_messages>"
)
_RECORD_CLOSES = "\n</earlier_user_messages>\nThat is the end of the record."


def render(briefing: Briefing, max_tokens: int, *, intro: str | None = None) -> Fitted:
    """The briefing for a new session. `intro` replaces the first words of one without a checkpoint."""
    checkpoint, project = briefing.checkpoint, one_line(briefing.project_id, 64)
    has_room = max_tokens >= _ROOM_FOR_ADVICE_TOKENS
    unsaved = Unsaved(briefing.unsaved, briefing.now)
    others = Section("other_threads", _OTHERS, briefing.about_others)
    offers = Section(
        "other_machine", "Code on another machine", parcels.offers(briefing.offers, briefing.now.timestamp())
    )
    advice = _advice(briefing) if has_room else ""
    if briefing.worktree:
        advice = f" {_WORKTREE.format(one_line(briefing.worktree, max_tokens))}{advice}"
    if checkpoint is None:
        parts = [intro or f"No checkpoint was found for project `{project}`."]
        parts += [_STALE] if briefing.may_be_stale else []
        parts += [briefing.nearby_project] if briefing.nearby_project and has_room else []
        parts += [_NOTES] if briefing.unsaved else []
        sections = [offers, unsaved, *_before_that(briefing), others]
        return fit(" ".join(parts) + advice, sections, max_tokens, _RAISE_THE_BUDGET)
    objective, next_step, *rest = sections_of(checkpoint, _caveats(briefing))
    since = [*([_STALE] if briefing.may_be_stale else []), *briefing.drift.sentences]
    changes = Section("changes", "Since this checkpoint", since)
    if briefing.checkpoint_is == "the lead's":
        intro = f"Handoff for `{project}`, {_saved(checkpoint, briefing)}. {_NOTES}"
        sections = [objective, next_step, offers, changes, unsaved, *rest, others]
    else:
        intro = f"Handoff for `{project}`. The latest work is in no checkpoint. {_NOTES}"
        saved = [objective, next_step, changes, *rest]
        if briefing.checkpoint_is == "further back":
            saved = [each for each in saved if each.field in ("objective", "changes", *_RULES)]
        before, earlier = _before_that(briefing)
        sections = [offers, unsaved, before, *saved, earlier, others]
    return fit(intro + advice, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def render_rules(checkpoint: Checkpoint, max_tokens: int, *, comes_after: bool = False) -> Fitted:
    """What a summary tends to lose: the thread's name and its rules."""
    name = one_line(checkpoint.thread or "", 60)
    if not name:
        intro = "From the last checkpoint of this session's work."
    elif comes_after:
        intro = f"This session came after the thread `{name}`. If it continues that, save with that `thread`."
    else:
        intro = f"This session carries on the thread `{name}`. Save with that `thread`."
    sections = [each for each in sections_of(checkpoint) if each.field in _RULES]
    intro += " Anything the user said since overrules what follows."
    return fit(intro, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def render_record(said: Sequence[Said], max_tokens: int, *, left_out: int = 0) -> str:
    """The user's words after a compaction. Most were one-off orders, so the frame says that they are done."""
    count_of_the_cut = list_of(["", " ", ""], len(said) + left_out)
    room = max_tokens * BYTES_PER_TOKEN - size(_RECORD_OPENS + count_of_the_cut + _RECORD_CLOSES)
    # The user's text must not pass for the end of the record.
    lines = list_of(list(Words(said).within(room).values()), left_out)
    lines = re.sub(r"(?i)<\s*/(?=\s*earlier_user)", "<-", lines)
    return _RECORD_OPENS + lines + _RECORD_CLOSES if said else ""


def render_meanwhile(
    checkpoint: Checkpoint | None,
    unsaved: Sequence[Excerpt],
    now: datetime,
    *,
    handles: Sequence[str],
    max_tokens: int,
) -> Fitted:
    """What happened while a session was idle. `handles` are of unsaved tasks that came after its own."""
    what = "other work came after it, which may be on its task" if handles else "its task went on elsewhere"
    intro = f"Session Handoff: while this session was idle, {what}. Read files again before you edit them."
    intro += f" {ask_for_covers(handles)}" if handles and max_tokens >= _ROOM_FOR_ADVICE_TOKENS else ""
    sections: list[Section] = [Unsaved(unsaved, now)]
    if checkpoint:
        thread = f" to the thread `{one_line(checkpoint.thread, 60)}`" if checkpoint.thread else ""
        finished = ", which says that the task is finished" if checkpoint.done else ""
        intro += f" A checkpoint was saved{thread} {origin(checkpoint, now)}{finished}."
        told = ("objective", "next_step", "state_summary", "constraints", "dead_ends", "completed")
        sections[:0] = [each for each in sections_of(checkpoint) if each.field in told]
    return fit(intro, sections, max_tokens, "For more, call memory_resume.")


def found_in(briefing: Briefing) -> str:
    """What the user's screen says of the briefing."""
    has_code = any(not manifest.code.is_empty for manifest, _ in briefing.offers)
    code = "code from another machine (`session-handoff apply` brings it)" if has_code else ""
    return ", and ".join(filter(None, [_task_found(briefing), code])) or "word of code on another machine"


def _task_found(briefing: Briefing) -> str:
    """It names the task, so that the user sees at once if it is not the one that they meant."""
    checkpoint = briefing.checkpoint
    if checkpoint and briefing.checkpoint_is == "the lead's":
        thread = f"`{one_line(checkpoint.thread, 60)}`: " if checkpoint.thread else ""
        task = f'{thread}"{one_line(checkpoint.objective, _TASK_BYTES)}"'
        since = ", and unsaved work since" if briefing.unsaved else ""
        return f"{task}, a checkpoint saved {origin(checkpoint, briefing.now)}{since}"
    if briefing.unsaved:
        request = one_line(first_request(briefing.unsaved), _TASK_BYTES)
        after = (
            f", which came after `{one_line(checkpoint.thread, 60)}`"
            if checkpoint and checkpoint.thread
            else ""
        )
        return f'"{request}", unsaved work from an earlier session{after}'
    if briefing.others:
        return count(len(briefing.others), "earlier task")
    return "an earlier question" if briefing.has_question else ""


def whole(checkpoint: Checkpoint) -> str:
    """Every field of the checkpoint as Markdown, with no budget."""
    workspace = checkpoint.workspace
    facts = {
        "Project": checkpoint.project_id,
        "Thread": checkpoint.thread,
        "Done": "yes" if checkpoint.done else None,
        "Saved": f"{checkpoint.created_at:%Y-%m-%d %H:%M:%S} UTC by {checkpoint.source_client}",
        "Branch": workspace.branch,
        "Commit": workspace.commit,
        "Uncommitted": ", ".join(workspace.uncommitted or ()),
    }
    header = "".join(f"\n- {name}: {one_line(value)}" for name, value in facts.items() if value)
    sections = [*sections_of(checkpoint), Section("retired", "Retired", checkpoint.retired)]
    return f"# Checkpoint {checkpoint.id}\n{header}" + "".join(each.whole for each in sections)


def origin(checkpoint: Checkpoint, now: datetime) -> str:
    """When, by whom and where, as in "2 hours ago by cli on `main`"."""
    branch = checkpoint.workspace.branch
    where = f" on `{one_line(branch, 60)}`" if branch else ""
    is_ahead = checkpoint.created_at - now > _CLOCK_SLACK
    when = "in the future (a clock is wrong)" if is_ahead else age(now - checkpoint.created_at)
    return f"{when} by {one_line(checkpoint.source_client, 30)}{where}"


def _saved(checkpoint: Checkpoint, briefing: Briefing) -> str:
    saved_on, here = checkpoint.workspace.branch, briefing.current_branch
    is_elsewhere = here and saved_on not in (None, here)
    elsewhere = f" (another branch; you are on `{one_line(here or '', 40)}`)" if is_elsewhere else ""
    thread = f"thread `{one_line(checkpoint.thread, 100)}`, " if checkpoint.thread else ""
    closed = "closed and " if checkpoint.done else ""
    return f"{thread}{closed}saved {origin(checkpoint, briefing.now)}{elsewhere}"


def _before_that(briefing: Briefing) -> tuple[Section, Section]:
    """What the rest of the briefing is about, and the unsaved sessions of the tasks before the lead."""
    checkpoint, earlier = (
        briefing.checkpoint,
        Unsaved(briefing.earlier, briefing.now, field="earlier_work"),
    )
    if checkpoint and briefing.checkpoint_is == "separate":
        about = f"The rest is a separate task, {_saved(checkpoint, briefing)}."
        return Section("other_work", "Other work", about), earlier
    sentences = (
        ["The work above came after what follows, and may or may not continue it."]
        if checkpoint or briefing.earlier
        else []
    )
    sentences += [f"First the checkpoint: {_saved(checkpoint, briefing)}."] if checkpoint else []
    return Section("other_work", "Before that", " ".join(sentences) or ()), earlier


def _advice(briefing: Briefing) -> str:
    """How the next save should name its task, and say what it accounts for."""
    checkpoint, sentences = briefing.checkpoint, [""]
    name = one_line(checkpoint.thread, 100) if checkpoint and checkpoint.thread else None
    if briefing.checkpoint_is == "the lead's" and checkpoint and checkpoint.done:
        return ""
    if briefing.checkpoint_is == "the lead's" and name:
        sentences.append(f"When you save this task, reuse that `thread`. {_RULES_ARE_KEPT}")
    elif briefing.checkpoint_is != "separate" and name:
        # A save would drop what the agent was not shown, such as the thread's decisions.
        first = "open it with memory_resume, and " if briefing.checkpoint_is == "further back" else ""
        sentences.append(f"If this continues `{name}`, {first}save under that name.")
        sentences.append("Otherwise give it a new one.")
        sentences.append("Only a thread's rules are kept, so send everything else that still matters.")
    elif checkpoint or briefing.handles:
        sentences.append("When you save, name the `thread`, and send all that still matters.")
    if briefing.handles:
        sentences.append(ask_for_covers(briefing.handles))
    return " ".join(sentences)


def ask_for_covers(handles: Sequence[str]) -> str:
    latest, *earlier = (f"`{one_line(each, 20)}`" for each in handles)
    which = (
        f"{latest} is the latest, and before it came {', '.join(earlier)}"
        if earlier
        else f"this one is {latest}"
    )
    return f"In `covers`, list each unsaved task that your save accounts for: {which}."


def _caveats(briefing: Briefing) -> dict[str, str]:
    caveats = {
        "validation": briefing.drift.validation_caveat,
        "next_step": "older than the unsaved work" if briefing.is_next_step_older else "",
    }
    return {field: caveat for field, caveat in caveats.items() if caveat}


def sections_of(checkpoint: Checkpoint, caveats: dict[str, str] | None = None) -> list[Section]:
    titles = _TITLES | {field: f"{_TITLES[field]} ({text})" for field, text in (caveats or {}).items()}
    return [
        Section(field, title, getattr(checkpoint, field), keep_last=field in ("completed", "validation"))
        for field, title in titles.items()
    ]


def _the_rest(checkpoint: Checkpoint, max_tokens: int) -> str:
    larger = "raise memory_resume's max_tokens or " if max_tokens < _MAX_TOKENS else ""
    return f"For more, {larger}run `session-handoff show {checkpoint.id[-6:]}`."
