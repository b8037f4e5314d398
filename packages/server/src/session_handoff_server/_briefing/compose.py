"""What a briefing says, and in which order."""

from datetime import datetime, timedelta

from session_handoff_schema import Checkpoint

from .._handoff import Handoff
from ..text import age, one_line
from .budget import Briefing, fit
from .section import Section, Told
from .unsaved import question_line, unsaved_line, unsaved_passage

_TITLES = {
    "objective": "Objective",
    "next_step": "Next step",
    "constraints": "Constraints",
    "state_summary": "State",
    "pending": "Pending",
    "dead_ends": "Dead ends",
    "decisions": "Decisions",
    "validation": "Validation",
    "completed": "Completed",
    "files_touched": "Files",
}
_MAX_TOKENS = 8000
_CLOCK_SLACK = timedelta(minutes=5)
_NOTES = "These are an earlier session's notes; the user's next message overrules them."
_UNREAD = "There were too many transcripts to read them all, so older work may be missing."
_STALE = "The pull failed, so a newer checkpoint may exist on another machine."


def brief(handoff: Handoff, max_tokens: int, *, intro: str | None = None) -> Briefing:
    """The briefing for a new session."""
    checkpoint = handoff.checkpoint
    unsaved = _unsaved(handoff)
    project = one_line(handoff.project_id, 64)
    if checkpoint is None:
        parts = [intro or f"No checkpoint was found for project `{project}`."]
        parts += [_STALE] if handoff.may_be_stale else []
        parts += [_NOTES] if handoff.has_unsaved_work else []
        return fit(" ".join(parts), unsaved, max_tokens, "For more, call memory_resume with max_tokens 8000.")
    saved_on, here = checkpoint.workspace.branch, handoff.current_branch
    elsewhere = (
        f" (another branch; you are on `{one_line(here, 40)}`)"
        if here and saved_on not in (None, here)
        else ""
    )
    intro = f"Handoff for `{project}`, saved {origin(checkpoint, handoff.now)}{elsewhere}. {_NOTES}"
    is_overtaken = bool(handoff.unsaved) and not handoff.is_unsaved_separate
    caveats = {
        "validation": handoff.drift.validation_caveat,
        "next_step": "older than the unsaved work below" if is_overtaken else "",
    }
    objective, next_step, *rest = _sections(checkpoint, caveats)
    since = [_STALE] if handoff.may_be_stale else []
    threads = (_thread(thread, handoff) for thread in handoff.threads)
    sections: list[Told] = [
        objective,
        next_step,
        Section("changes", "Since this checkpoint", [*since, *handoff.drift.sentences]),
        *unsaved,
        *rest,
        Section("other_threads", "Other threads (open one with memory_resume's checkpoint_id)", threads),
    ]
    return fit(intro, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def brief_after_compaction(checkpoint: Checkpoint, max_tokens: int) -> Briefing:
    """What a summary tends to lose."""
    intro = "From this session's own last checkpoint. Anything the user said since overrules it."
    sections = [each for each in _sections(checkpoint) if each.field in ("constraints", "dead_ends")]
    return fit(intro, sections, max_tokens, _the_rest(checkpoint, max_tokens))


def whole(checkpoint: Checkpoint) -> str:
    """Every field of the checkpoint as Markdown, with no budget."""
    workspace = checkpoint.workspace
    facts = {
        "Project": checkpoint.project_id,
        "Saved": f"{checkpoint.created_at:%Y-%m-%d %H:%M:%S} UTC by {checkpoint.source_client}",
        "Branch": workspace.branch,
        "Commit": workspace.commit,
        "Uncommitted": ", ".join(workspace.uncommitted or ()),
    }
    header = "".join(f"\n- {name}: {one_line(value)}" for name, value in facts.items() if value)
    return f"# Checkpoint {checkpoint.id}\n{header}" + "".join(each.whole for each in _sections(checkpoint))


def origin(checkpoint: Checkpoint, now: datetime) -> str:
    """When, by whom and where, as in "2 hours ago by cli on `main`"."""
    branch = checkpoint.workspace.branch
    where = f" on `{one_line(branch, 60)}`" if branch else ""
    is_ahead = checkpoint.created_at - now > _CLOCK_SLACK
    when = "with a date in the future (a clock is wrong)" if is_ahead else age(now - checkpoint.created_at)
    return f"{when} by {one_line(checkpoint.source_client, 30)}{where}"


def _unsaved(handoff: Handoff) -> list[Told]:
    others = [unsaved_line(extracts, handoff.now) for extracts in handoff.other_unsaved]
    others += [question_line(handoff.question, handoff.now)] if handoff.question else []
    others += [_UNREAD] if handoff.has_unread_sessions else []
    return [
        unsaved_passage(handoff.unsaved, handoff.now),
        Section("unsaved_work", "Other unsaved work", others),
    ]


def _sections(checkpoint: Checkpoint, caveats: dict[str, str] | None = None) -> list[Section]:
    titles = _TITLES | {
        field: f"{_TITLES[field]} ({text})" for field, text in (caveats or {}).items() if text
    }
    return [
        Section(field, title, getattr(checkpoint, field), keep_last=field in ("completed", "validation"))
        for field, title in titles.items()
    ]


def _thread(thread: Checkpoint, handoff: Handoff) -> str:
    project = (
        "" if thread.project_id == handoff.project_id else f", project `{one_line(thread.project_id, 64)}`"
    )
    return f"{thread.id}, {origin(thread, handoff.now)}{project}: {one_line(thread.objective, 100)}"


def _the_rest(checkpoint: Checkpoint, max_tokens: int) -> str:
    larger = "raise memory_resume's max_tokens or " if max_tokens < _MAX_TOKENS else ""
    return f"For more, {larger}run `session-handoff show {checkpoint.id[-6:]}`."
