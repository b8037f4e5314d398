"""Saving a checkpoint."""

import os
from datetime import UTC, datetime
from typing import Any

from session_handoff_gitsync.changes import MAX_FILES, fingerprint_uncommitted
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import (
    Checkpoint,
    CheckpointArguments,
    CheckpointResult,
    Workspace,
    new_checkpoint_id,
)
from session_handoff_store.config import Config
from session_handoff_store.redaction import redact

from ._context import Context
from .caller import Caller
from .sync import data_folder
from .text import one_line

__all__ = ["save"]


def save(config: Config, arguments: CheckpointArguments, caller: Caller) -> CheckpointResult:
    """Write the checkpoint to disk, and only then commit and push it as configured.

    Raises:
        HandoffError: No project is meant, or the file could not be written.
    """
    context = Context(config, caller, arguments.project_key, arguments.project_path)
    project_id, previous = context.project_id, context.last_save
    fields = arguments.model_dump(exclude={"project_path"}, exclude_none=True)
    if config.redact_secrets:
        fields = {name: _redacted(name, value, context.warnings) for name, value in fields.items()}
    workspace = _with_fingerprints(context)
    # After the repository's last save too, so that "the project it last saved to" survives a slow clock.
    earlier = [entry.id for entry in (next(context.store.entries(project_id), None), previous) if entry]
    now = datetime.now(UTC)
    checkpoint = Checkpoint(
        id=new_checkpoint_id(now, workspace=workspace, after=earlier),
        project_id=project_id,
        created_at=now,
        source_client=caller.client,
        session_id=caller.session_id,
        workspace=workspace,
        **fields,
    )
    is_first = not os.path.isdir(config.data_repo_path)
    path = context.store.add(checkpoint)
    if is_first:
        context.warnings.append(f"Created the data folder {config.data_repo_path}.")
    if previous and previous.project_id != project_id:
        context.warnings.append(
            f"This repository last saved to project `{previous.project_id}`. "
            f"Calls without a project_key now use `{project_id}`."
        )
    folder = data_folder(config)
    git_status = folder.save(path, push=config.auto_push or config.sync_mode == "pull-push")
    context.warnings += folder.warnings
    return CheckpointResult(
        project_id=project_id,
        checkpoint_id=checkpoint.id,
        path=str(path),
        created_at=now,
        git_status=git_status,
        warnings=context.all_warnings(),
    )


def _redacted(name: str, value: Any, warnings: list[str]) -> str | list[str]:
    results = [redact(text) for text in ([value] if isinstance(value, str) else value)]
    if any(result.masked for result in results):
        warnings.append(f"Masked a credential in `{name}`.")
    if any(result.doubtful for result in results):
        warnings.append(f"`{name}` may hold a credential. It was saved as given; check the file.")
    return results[0].text if isinstance(value, str) else [result.text for result in results]


def _with_fingerprints(context: Context) -> Workspace:
    if context.checkout is None:
        return context.workspace
    try:
        files, omitted = fingerprint_uncommitted(context.checkout, ignoring=context.config.data_repo_path)
    except GitError as error:
        context.warnings.append(
            f"Saved without a record of uncommitted files: `git status` failed ({one_line(str(error), 200)})."
        )
        return context.workspace
    if omitted:
        context.warnings.append(f"Only {MAX_FILES} of {MAX_FILES + omitted} uncommitted files were recorded.")
    return context.workspace.model_copy(update={"uncommitted": files, "uncommitted_omitted": omitted})
