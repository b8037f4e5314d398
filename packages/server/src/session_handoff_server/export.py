"""One piece of work as a page for a reader who has neither this machine nor this program."""

import re
from pathlib import Path

from session_handoff_briefing.text import names, one_line
from session_handoff_schema import Checkpoint, ResumeArguments
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.redaction import redact

from ._briefing.compose import sections_of
from ._briefing.unsaved import unsaved_passage
from ._handoff import Gatherer, Handoff
from .caller import Caller
from .context import open_context

__all__ = ["export"]

_UNSAVED_BYTES = 24_000


def export(config: Config, arguments: ResumeArguments, caller: Caller) -> tuple[str, list[str]]:
    """The named work, or the work that a resume gives, as Markdown, and warnings. Raises HandoffError."""
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    context.require_project()
    gatherer = Gatherer(context, arguments.sync)
    handoff = gatherer.for_name(arguments.thread) if arguments.thread else gatherer.for_resume()
    if handoff.lead is None:
        raise HandoffError(
            f"Project `{context.project().id}` has no work to export. Save a checkpoint first."
        )
    page = _without_local_paths(_page(handoff), context.place.root if context.place else None)
    # The page is meant to leave the machine, so whatever may be a credential is masked.
    return redact(page, doubtful_too=True).text, context.warnings()


def _page(handoff: Handoff) -> str:
    checkpoint = None if handoff.is_unsaved_separate else handoff.checkpoint
    sessions = [excerpt.model_copy(update={"transcript": ""}) for excerpt in handoff.unsaved]
    unsaved = unsaved_passage(sessions, handoff.now).render(_UNSAVED_BYTES).text
    title = one_line(checkpoint.thread, 100) if checkpoint and checkpoint.thread else "work in progress"
    facts = [f"Written: {handoff.now:%Y-%m-%d %H:%M} UTC", *(_facts(checkpoint) if checkpoint else ())]
    caveats = {"next_step": "older than the unsaved work at the end"} if unsaved else {}
    saved = "".join(section.whole for section in sections_of(checkpoint, caveats)) if checkpoint else ""
    return f"# Handoff: {title}\n" + "".join(f"\n- {fact}" for fact in facts) + saved + unsaved


def _facts(checkpoint: Checkpoint) -> list[str]:
    workspace = checkpoint.workspace
    facts = {
        "Saved": f"{checkpoint.created_at:%Y-%m-%d %H:%M} UTC",
        "Status": "finished" if checkpoint.done else None,
        "Branch": workspace.branch,
        "Commit": workspace.commit,
        "Uncommitted at the time": names(list(workspace.uncommitted or ())),
    }
    return [f"{name}: {one_line(value)}" for name, value in facts.items() if value]


def _without_local_paths(page: str, root: Path | None) -> str:
    """Paths become relative to the project, or else to the home folder."""
    for folder, stand_in in ((root, "."), (Path.home(), "~")):
        if folder and folder != folder.parent:
            page = re.sub(rf"{re.escape(str(folder))}(?![\w-]|\.\w)", stand_in, page)
    return page
