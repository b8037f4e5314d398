"""Saving a checkpoint."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from session_handoff_briefing.tasks import tasks_of
from session_handoff_briefing.text import one_line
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

from .caller import Caller
from .carry.send import send_code_after_save
from .context import Context, open_context
from .gather.facts import gather
from .save_thread import covered_sessions, join_thread

__all__ = ["save"]


def save(config: Config, arguments: CheckpointArguments, caller: Caller) -> CheckpointResult:
    """Write the checkpoint to disk, and only then commit and push it as configured.

    Raises:
        HandoffError: No project is meant, or the file could not be written.
    """
    context = open_context(config, caller, arguments.project_key, arguments.project_path, will_compare=True)
    arguments = _without_secrets(context, arguments)
    tasks = own = None
    with _sessions_are_optional(context):
        tasks = tasks_of(gather(context, time.time(), with_own=True))
        own = next((each for each in tasks.sessions if each.session_id == tasks.facts.own_id), None)
    joined = join_thread(context, arguments, own)
    fields = arguments.model_dump(exclude={"project_path"}, exclude_none=True) | joined.fields
    fields["covers"] = []
    with _sessions_are_optional(context):
        if tasks:
            fields["covers"] = covered_sessions(context, arguments, joined.fields["thread"], tasks)
    workspace = _with_uncommitted_files(context)
    result = write_and_sync(context, fields | {"folder": context.subfolder}, workspace)
    send_code_after_save(context, result, workspace)
    return result.model_copy(update={"carried": joined.carried, "warnings": context.warnings()})


def write_and_sync(context: Context, fields: dict[str, Any], workspace: Workspace) -> CheckpointResult:
    """Write a checkpoint with these fields to the call's project, and sync it."""
    config = context.config
    checkpoint = _new_checkpoint(context, fields, workspace)
    path = _write(context, checkpoint)
    context.keep_identity(time.time())
    git_status = context.data_folder().save(path, push=config.pushes)
    return CheckpointResult(
        project_id=checkpoint.project_id,
        checkpoint_id=checkpoint.id,
        path=str(path),
        created_at=checkpoint.created_at,
        git_status=git_status,
        warnings=context.warnings(),
        thread=checkpoint.thread,
    )


@contextmanager
def _sessions_are_optional(context: Context) -> Iterator[None]:
    """Transcripts are other programs' files, and nothing in them may cost the user a save."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        cause = one_line(redact(f"{type(error).__name__}: {error}").text, 200)
        context.warn(f"Saved without a look at the sessions ({cause}), so some may still show as unsaved.")


def _without_secrets(context: Context, arguments: CheckpointArguments) -> CheckpointArguments:
    if not context.config.redact_secrets:
        return arguments
    fields = arguments.model_dump(exclude={"project_path"})
    return arguments.model_copy(
        update={name: _masked(context, name, value) for name, value in fields.items()}
    )


def _new_checkpoint(context: Context, fields: dict[str, Any], workspace: Workspace) -> Checkpoint:
    project_id = context.project().id
    # The id sorts after the repository's last save too, or a slow clock would undo a move between projects.
    newest_in_project = next(context.store.entries(project_id), None)
    earlier_ids = [entry.id for entry in (newest_in_project, context.project().last_save) if entry]
    now = datetime.now(UTC)
    return Checkpoint(
        id=new_checkpoint_id(now, workspace=workspace, after=earlier_ids),
        project_id=project_id,
        created_at=now,
        source_client=context.caller.client,
        session_id=context.caller.session_id,
        workspace=workspace,
        **fields,
    )


def _write(context: Context, checkpoint: Checkpoint) -> Path:
    data = context.config.data_repo_path
    is_first_save = not os.path.isdir(data)
    previous = context.project().last_save
    try:
        path = context.store.add(checkpoint)
    except InvalidCheckpoint as error:
        raise HandoffError(f"Nothing was saved: {error}. Retire some of the thread's rules.") from None
    if is_first_save:
        context.warn(f"Created the data folder {data}.")
    place = "folder" if context.subfolder else "repository"
    if previous and previous.project_id != checkpoint.project_id:
        context.warn(
            f"This {place} last saved to project `{previous.project_id}`. "
            f"Calls without a project_key now use `{checkpoint.project_id}`."
        )
    return path


def _masked(context: Context, field: str, value: object) -> object:
    """The value with credentials masked in any text that it holds."""
    if isinstance(value, list):
        return [_masked(context, field, item) for item in value]
    if isinstance(value, dict):
        return {key: _masked(context, field, item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    result = redact(value)
    if result.masked:
        context.warn(f"Masked a credential in `{field}`.")
    if result.doubtful:
        context.warn(f"`{field}` may hold a credential. It was saved as given; check the file.")
    return result.text


def _with_uncommitted_files(context: Context) -> Workspace:
    """Their fingerprints let a later briefing say what has changed."""
    if context.checkout is None:
        return context.workspace
    try:
        record = record_uncommitted(context.checkout, ignoring=context.config.data_repo_path)
    except GitError as error:
        context.warn(
            f"Saved without a record of uncommitted files: `git status` failed ({one_line(str(error), 200)})."
        )
        return context.workspace
    if omitted := record.uncommitted_omitted:
        context.warn(f"Only {MAX_FILES} of {MAX_FILES + omitted} uncommitted files were recorded.")
    return context.workspace.model_copy(update=record._asdict())
