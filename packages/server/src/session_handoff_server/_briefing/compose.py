"""What a briefing says, and in which order."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from session_handoff_briefing import parcels
from session_handoff_briefing.text import age, one_line
from session_handoff_schema import Checkpoint
from session_handoff_schema.parcel import Excerpt

from .._handoff import Handoff
from .budget import Briefing, fit
from .others import other_work
from .section import Section, Told
from .unsaved import unsaved_passage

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
_ROOM_FOR_ADVICE_TOKENS = 400
_CLOCK_SLACK = timedelta(minutes=5)
_NOTES = "These are an earlier session's notes; the user's next message overrules them."
_STALE = "The pull failed, so a newer checkpoint may exist on another machine."
_RAISE_THE_BUDGET = "For more, call memory_resume with max_tokens 8000."


def brief(handoff: Handoff, max_tokens: int, *, intro: str | None = None) -> Briefing:
    """The briefing for a new session. `intro` replaces the first line of one without a checkpoint."""
    checkpoint = handoff.checkpoint
    unsaved, others = unsaved_passage(handoff.unsaved, handoff.now), other_work(handoff)
    offers = Section(
        "other_machine", "Code on another machine", parcels.offers(handoff.offers, handoff.now.timestamp())
    )
    project = one_line(handoff.project_id, 64)
    if checkpoint is None:
        parts = [intro or f"No checkpoint was found for project `{project}`."]
        parts += [_STALE] if handoff.may_be_stale else []
        parts += [handoff.nearby] if handoff.nearby and max_tokens >= _ROOM_FOR_ADVICE_TOKENS else []
        parts += [_NOTES] if handoff.unsaved else []
        return fit(" ".join(parts), [offers, unsaved, others], max_tokens, _RAISE_THE_BUDGET)
    objective, next_step, *rest = sections_of(checkpoint, _caveats(handoff))
    since = [*([_STALE] if handoff.may_be_stale else []), *handoff.drift.sentences]
    changes = Section("changes", "Since this checkpoint", since)
    sections: list[Told]
    if handoff.is_unsaved_separate:
        intro = f"Handoff for `{project}`. The latest work is in no checkpoint. {_NOTES}"
        about = Section(
            "other_work", "Other work", f"The rest is a separate task, {_saved(checkpoint, handoff)}."
        )
        sections = [offers, unsaved, about, objective, next_step, changes, *rest, others]
    else:
        advice = _advice(checkpoint) if max_tokens >= _ROOM_FOR_ADVICE_TOKENS else ""
        intro = f"Handoff for `{project}`, {_saved(checkpoint, handoff)}. {_NOTES}{advice}"
        sections = [objective, next_step, offers, changes, unsaved, *rest, others]
    return fit(intro, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def brief_after_compaction(checkpoint: Checkpoint, max_tokens: int, *, is_guess: bool = False) -> Briefing:
    """What a summary tends to lose: the thread's name and its rules."""
    name = one_line(checkpoint.thread or "", 60)
    if not name:
        intro = "From this session's own last checkpoint."
    elif is_guess:
        intro = f"This session may carry on the thread `{name}`. If it does, save with that `thread`."
    else:
        intro = f"This session carries on the thread `{name}`. Save with that `thread`."
    sections = [each for each in sections_of(checkpoint) if each.field in _RULES]
    intro += " Anything the user said since overrules what follows."
    return fit(intro, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def brief_on_return(
    checkpoint: Checkpoint | None,
    unsaved: Sequence[Excerpt],
    now: datetime,
    *,
    is_guess: bool,
    max_tokens: int,
) -> Briefing:
    """What happened on a session's task while it was idle."""
    what = "other work was done here, which may be on its task" if is_guess else "its task went on elsewhere"
    intro = f"Session Handoff: while this session was idle, {what}. Read files again before you edit them."
    sections: list[Told] = [unsaved_passage(unsaved, now)]
    if checkpoint:
        thread = f" to the thread `{one_line(checkpoint.thread, 60)}`" if checkpoint.thread else ""
        finished = ", which says that the task is finished" if checkpoint.done else ""
        intro += f" A checkpoint was saved{thread} {origin(checkpoint, now)}{finished}."
        told = ("objective", "next_step", "state_summary", "constraints", "dead_ends", "completed")
        sections[:0] = [each for each in sections_of(checkpoint) if each.field in told]
    return fit(intro, sections, max_tokens, "For more, call memory_resume.")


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


def _saved(checkpoint: Checkpoint, handoff: Handoff) -> str:
    saved_on, here = checkpoint.workspace.branch, handoff.current_branch
    is_elsewhere = here and saved_on not in (None, here)
    elsewhere = f" (another branch; you are on `{one_line(here or '', 40)}`)" if is_elsewhere else ""
    thread = f"thread `{one_line(checkpoint.thread, 100)}`, " if checkpoint.thread else ""
    closed = "closed and " if checkpoint.done else ""
    return f"{thread}{closed}saved {origin(checkpoint, handoff.now)}{elsewhere}"


def _advice(checkpoint: Checkpoint) -> str:
    if checkpoint.done:
        return ""
    if checkpoint.thread:
        return " When you save this task, reuse that `thread`, and send only new rules."
    return " When you save, name the `thread`, and send every rule that holds."


def _caveats(handoff: Handoff) -> dict[str, str]:
    is_overtaken = bool(handoff.unsaved) and not handoff.is_unsaved_separate
    caveats = {
        "validation": handoff.drift.validation_caveat,
        "next_step": "older than the unsaved work" if is_overtaken else "",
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
