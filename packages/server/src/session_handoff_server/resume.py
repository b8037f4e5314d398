"""Resuming: the briefing for the next session."""

import time

from session_handoff_schema import ResumeArguments, ResumeResult
from session_handoff_store.config import Config, app_folder

from ._briefing.compose import brief
from ._handoff import Gatherer, Handoff
from .caller import Caller
from .context import Context, open_context

__all__ = ["resume"]


def resume(config: Config, arguments: ResumeArguments, caller: Caller) -> ResumeResult:
    """Pull if asked, choose the checkpoint, and brief on it and on what happened since.

    Raises:
        HandoffError: No project is meant, or the `thread` or `checkpoint_id` is unknown.
    """
    context = open_context(config, caller, arguments.project_key, arguments.project_path, will_compare=True)
    handoff = _gather(context, arguments)
    # Before anything was saved or installed, a resume leaves no trace.
    if app_folder().is_dir():
        context.keep_identity(time.time())
    briefing = brief(handoff, arguments.max_tokens or config.max_tokens)
    checkpoint = handoff.checkpoint
    return ResumeResult(
        project_id=handoff.project_id,
        found=checkpoint is not None,
        checkpoint_id=checkpoint.id if checkpoint else None,
        created_at=checkpoint.created_at if checkpoint else None,
        source_client=checkpoint.source_client if checkpoint else None,
        briefing=briefing.text,
        truncated=bool(briefing.cut_fields),
        truncated_fields=briefing.cut_fields,
        estimated_tokens=briefing.tokens,
        has_unsaved_work=handoff.has_unsaved_work,
        sync_status=handoff.sync_status,
        data_may_be_stale=handoff.may_be_stale,
        warnings=context.warnings(),
        thread=checkpoint.thread if checkpoint and not handoff.is_unsaved_separate else None,
        threads=[each.entry for each in handoff.others],
    )


def _gather(context: Context, arguments: ResumeArguments) -> Handoff:
    if arguments.checkpoint_id:
        return Gatherer(context, arguments.sync).for_checkpoint(arguments.checkpoint_id)
    context.require_project()  # Before any wait for the network.
    gatherer = Gatherer(context, arguments.sync)
    return gatherer.for_name(arguments.thread) if arguments.thread else gatherer.for_resume()
