"""One task as a page for a reader who has neither this machine nor this program."""

import re
import time
from pathlib import Path

from session_handoff_briefing.compose import Briefing
from session_handoff_briefing.render import sections_of
from session_handoff_briefing.tasks import tasks_of
from session_handoff_briefing.text import names, one_line
from session_handoff_briefing.unsaved import Unsaved
from session_handoff_schema import Checkpoint, ResumeArguments
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.redaction import redact

from .caller import Caller
from .carry.fetch import pull
from .context import open_context
from .gather.facts import gather
from .resume import briefing_asked_for

__all__ = ["export"]

_UNSAVED_BYTES = 24_000


def export(config: Config, arguments: ResumeArguments, caller: Caller) -> tuple[str, list[str]]:
    """The named task, or the one that a resume gives, as Markdown, and warnings. Raises HandoffError."""
    context = open_context(config, caller, arguments.project_key, arguments.project_path)
    context.require_project()
    pull(context, arguments.sync)
    briefing = briefing_asked_for(tasks_of(gather(context, time.time())), arguments.thread)
    if not (briefing.checkpoint or briefing.unsaved):
        raise HandoffError(
            f"Project `{context.project().id}` has no work to export. Save a checkpoint first."
        )
    page = _without_local_paths(_page(briefing), context.place.root if context.place else None)
    # The page is meant to leave the machine, so whatever may be a credential is masked.
    return redact(page, doubtful_too=True).text, context.warnings()


def _page(briefing: Briefing) -> str:
    checkpoint = briefing.checkpoint if briefing.checkpoint_is == "the lead's" else None
    sessions = [excerpt.model_copy(update={"transcript": ""}) for excerpt in briefing.unsaved]
    unsaved = Unsaved(sessions, briefing.now).render(_UNSAVED_BYTES).text
    title = one_line(checkpoint.thread, 100) if checkpoint and checkpoint.thread else "work in progress"
    facts = [f"Written: {briefing.now:%Y-%m-%d %H:%M} UTC", *(_facts(checkpoint) if checkpoint else ())]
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
