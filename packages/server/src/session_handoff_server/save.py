"""Saving a checkpoint."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from session_handoff_gitsync.changes import MAX_FILES, record_uncommitted
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import (
    Checkpoint,
    CheckpointArguments,
    CheckpointResult,
    InvalidCheckpoint,
    Workspace,
    new_checkpoint_id,
)
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.redaction import redact

from ._call import Call
from ._data_folder import data_folder
from ._parcels.after_save import send_or_warn
from ._threads.joining import join
from .caller import Caller
from .text import one_line

__all__ = ["save"]


def save(config: Config, arguments: CheckpointArguments, caller: Caller) -> CheckpointResult:
    """Write the checkpoint to disk, and only then commit and push it as configured.

    Raises:
        HandoffError: No project is meant, or the file could not be written.
    """
    call = Call(config, caller, arguments.project_key, arguments.project_path, will_compare=True)
    arguments = _without_secrets(call, arguments)
    joined = join(call, arguments)
    fields = arguments.model_dump(exclude={"project_path"}, exclude_none=True) | joined.fields
    workspace = _with_fingerprints(call)
    result = store_checkpoint(call, fields | {"folder": call.subfolder}, workspace)
    send_or_warn(call, result, workspace)
    return result.model_copy(update={"carried": joined.carried, "warnings": call.warnings()})


def store_checkpoint(call: Call, fields: dict[str, Any], workspace: Workspace) -> CheckpointResult:
    """Write a checkpoint with these fields to the call's project, and sync it."""
    config = call.config
    checkpoint = _new_checkpoint(call, fields, workspace)
    path = _write(call, checkpoint)
    call.keep_identity()
    folder = data_folder(config)
    git_status = folder.save(path, push=config.pushes)
    call.warn(*folder.warnings)
    return CheckpointResult(
        project_id=checkpoint.project_id,
        checkpoint_id=checkpoint.id,
        path=str(path),
        created_at=checkpoint.created_at,
        git_status=git_status,
        warnings=call.warnings(),
        thread=checkpoint.thread,
    )


def _without_secrets(call: Call, arguments: CheckpointArguments) -> CheckpointArguments:
    if not call.config.redact_secrets:
        return arguments
    fields = arguments.model_dump(exclude={"project_path"})
    return arguments.model_copy(update={name: _masked(call, name, value) for name, value in fields.items()})


def _new_checkpoint(call: Call, fields: dict[str, Any], workspace: Workspace) -> Checkpoint:
    project_id = call.project_id
    # The id sorts after the repository's last save too, or a slow clock would undo a move between projects.
    newest_in_project = next(call.store.entries(project_id), None)
    earlier_ids = [entry.id for entry in (newest_in_project, call.last_save) if entry]
    now = datetime.now(UTC)
    return Checkpoint(
        id=new_checkpoint_id(now, workspace=workspace, after=earlier_ids),
        project_id=project_id,
        created_at=now,
        source_client=call.caller.client,
        session_id=call.caller.session_id,
        workspace=workspace,
        **fields,
    )


def _write(call: Call, checkpoint: Checkpoint) -> Path:
    data = call.config.data_repo_path
    is_first_save = not os.path.isdir(data)
    previous = call.last_save
    try:
        path = call.store.add(checkpoint)
    except InvalidCheckpoint as error:
        raise HandoffError(f"Nothing was saved: {error}. Retire some of the thread's rules.") from None
    if is_first_save:
        call.warn(f"Created the data folder {data}.")
    place = "folder" if call.subfolder else "repository"
    if previous and previous.project_id != checkpoint.project_id:
        call.warn(
            f"This {place} last saved to project `{previous.project_id}`. "
            f"Calls without a project_key now use `{checkpoint.project_id}`."
        )
    return path


def _masked(call: Call, field: str, value: object) -> object:
    """The value with credentials masked in any text that it holds."""
    if isinstance(value, list):
        return [_masked(call, field, item) for item in value]
    if isinstance(value, dict):
        return {key: _masked(call, field, item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    result = redact(value)
    if result.masked:
        call.warn(f"Masked a credential in `{field}`.")
    if result.doubtful:
        call.warn(f"`{field}` may hold a credential. It was saved as given; check the file.")
    return result.text


def _with_fingerprints(call: Call) -> Workspace:
    if call.checkout is None:
        return call.workspace
    try:
        record = record_uncommitted(call.checkout, ignoring=call.config.data_repo_path)
    except GitError as error:
        call.warn(
            f"Saved without a record of uncommitted files: `git status` failed ({one_line(str(error), 200)})."
        )
        return call.workspace
    if omitted := record.uncommitted_omitted:
        call.warn(f"Only {MAX_FILES} of {MAX_FILES + omitted} uncommitted files were recorded.")
    return call.workspace.model_copy(update=record._asdict())
