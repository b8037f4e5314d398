"""A briefing's sections, their order, and its opening words."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from session_handoff_schema import Checkpoint
from session_handoff_schema.parcel import Excerpt

from . import parcels
from .budget import Fitted, fit
from .compose import Briefing, first_request
from .section import Section
from .text import age, count, one_line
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
_TASK_BYTES = 80
_ROOM_FOR_ADVICE_TOKENS = 400
_CLOCK_SLACK = timedelta(minutes=5)
_NOTES = "These are an earlier session's notes; the user's next message overrules them."
_STALE = "The pull failed, so a newer checkpoint may exist on another machine."
_OTHERS = "Other threads (open one with memory_resume's `thread`)"
_RAISE_THE_BUDGET = "For more, call memory_resume with max_tokens 8000."


def render(briefing: Briefing, max_tokens: int, *, intro: str | None = None) -> Fitted:
    """The briefing for a new session. `intro` replaces the first line of one without a checkpoint."""
    checkpoint = briefing.checkpoint
    unsaved = unsaved_passage(briefing.unsaved, briefing.now)
    others = Section("other_threads", _OTHERS, briefing.about_others)
    offers = Section(
        "other_machine", "Code on another machine", parcels.offers(briefing.offers, briefing.now.timestamp())
    )
    project = one_line(briefing.project_id, 64)
    if checkpoint is None:
        parts = [intro or f"No checkpoint was found for project `{project}`."]
        parts += [_STALE] if briefing.may_be_stale else []
        parts += (
            [briefing.nearby_project]
            if briefing.nearby_project and max_tokens >= _ROOM_FOR_ADVICE_TOKENS
            else []
        )
        parts += [_NOTES] if briefing.unsaved else []
        return fit(" ".join(parts), [offers, unsaved, others], max_tokens, _RAISE_THE_BUDGET)
    objective, next_step, *rest = sections_of(checkpoint, _caveats(briefing))
    since = [*([_STALE] if briefing.may_be_stale else []), *briefing.drift.sentences]
    changes = Section("changes", "Since this checkpoint", since)
    if briefing.is_unsaved_separate:
        intro = f"Handoff for `{project}`. The latest work is in no checkpoint. {_NOTES}"
        about = Section(
            "other_work", "Other work", f"The rest is a separate task, {_saved(checkpoint, briefing)}."
        )
        sections = [offers, unsaved, about, objective, next_step, changes, *rest, others]
    else:
        advice = _advice(checkpoint) if max_tokens >= _ROOM_FOR_ADVICE_TOKENS else ""
        intro = f"Handoff for `{project}`, {_saved(checkpoint, briefing)}. {_NOTES}{advice}"
        sections = [objective, next_step, offers, changes, unsaved, *rest, others]
    return fit(intro, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def render_rules(checkpoint: Checkpoint, max_tokens: int, *, is_guess: bool = False) -> Fitted:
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


def render_meanwhile(
    checkpoint: Checkpoint | None,
    unsaved: Sequence[Excerpt],
    now: datetime,
    *,
    is_guess: bool,
    max_tokens: int,
) -> Fitted:
    """What happened on a session's task while it was idle."""
    what = "other work was done here, which may be on its task" if is_guess else "its task went on elsewhere"
    intro = f"Session Handoff: while this session was idle, {what}. Read files again before you edit them."
    sections: list[Section] = [unsaved_passage(unsaved, now)]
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
    """It names the task, so that the user sees a wrong guess at once."""
    checkpoint = briefing.checkpoint
    if checkpoint:
        thread = f"`{one_line(checkpoint.thread, 60)}`: " if checkpoint.thread else ""
        task = f'{thread}"{one_line(checkpoint.objective, _TASK_BYTES)}"'
        since = ", and unsaved work since" if briefing.unsaved else ""
        return f"{task}, a checkpoint saved {origin(checkpoint, briefing.now)}{since}"
    if briefing.unsaved:
        request = one_line(first_request(briefing.unsaved), _TASK_BYTES)
        return f'"{request}", unsaved work from an earlier session'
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


def _advice(checkpoint: Checkpoint) -> str:
    if checkpoint.done:
        return ""
    if checkpoint.thread:
        return " When you save this task, reuse that `thread`, and send only new rules."
    return " When you save, name the `thread`, and send every rule that holds."


def _caveats(briefing: Briefing) -> dict[str, str]:
    is_overtaken = bool(briefing.unsaved) and not briefing.is_unsaved_separate
    caveats = {
        "validation": briefing.drift.validation_caveat,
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
