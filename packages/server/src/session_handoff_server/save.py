"""Saving a checkpoint: the thread that it joins, the sessions that it covers, and its file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from session_handoff_briefing.activity import Activity, Saved, handle_of, plain_objective
from session_handoff_briefing.relation import relate
from session_handoff_briefing.tasks import Tasks, named_anywhere, tasks_of
from session_handoff_briefing.text import names, one_line
from session_handoff_clients.settings import PROJECT_INSTRUCTIONS
from session_handoff_gitsync.changes import MAX_FILES, record_uncommitted
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import (
    Checkpoint,
    CheckpointArguments,
    CheckpointResult,
    InvalidCheckpoint,
    Workspace,
    branch_tag,
    new_checkpoint_id,
    thread_name,
)
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.redaction import redact
from session_handoff_store.threads import NewRules, SavedTask, carry, newest_state, rules_of

from .caller import Caller
from .carry.send import send_code_after_save
from .context import Context, open_context
from .gather.checkpoints import last_save_of_session
from .gather.facts import gather
from .gather.saves import relative

__all__ = ["save"]

_TOO_MANY_RULES = 30
_RULES_END = (
    "This thread's rules end with it. One that holds for the whole project belongs in the project's "
    f"{PROJECT_INSTRUCTIONS}."
)


class Joined(NamedTuple):
    """The checkpoint's fields that depend on its thread, and the rules that it did not send."""

    fields: dict[str, Any]
    carried: list[str]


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


def join_thread(context: Context, arguments: CheckpointArguments, own: Activity | None) -> Joined:
    """Without a thread the checkpoint is a complete snapshot, and nothing is carried.

    `own` is the session that saves, if its transcript was found.
    """
    threads = {task.thread: task for task in context.saved_tasks(context.project().id) if task.thread}
    still_open = {name: task for name, task in threads.items() if not task.is_done}
    name = thread_name(arguments.thread or "") or _implied_thread(context, arguments, own, still_open)
    task = threads.get(name or "")
    if task is None:
        _warn_of_neighbours(context, name, still_open)
    if name is None:
        if arguments.retired:
            context.warn("Nothing was retired: this save joined no thread, so it has only the rules it gave.")
        return Joined({"thread": None, "retired": []}, [])
    if task and task.is_done and not arguments.done:
        context.warn(f"The thread `{name}` was closed, and this save reopened it.")
    state = newest_state(context.store, task) if task else None
    result = carry(rules_of(state) if state else {}, rules_of(arguments), arguments.retired)
    _warn_of_rules(context, result)
    if arguments.done and any(result.rules.values()):
        context.warn(_RULES_END)
    parents = task.tips if task else []
    return Joined(
        {"thread": name, "retired": result.retired, "parents": parents, **result.rules}, result.carried
    )


def _implied_thread(
    context: Context, arguments: CheckpointArguments, own: Activity | None, still_open: dict[str, SavedTask]
) -> str | None:
    if not still_open:
        return None
    if (last := _last_thread_of_session(context, own)) in still_open:
        return last
    objective = plain_objective(arguments.objective)
    for name, task in still_open.items():
        heading = context.store.heading(task.entry, ("objective",))
        if heading and plain_objective(heading.objective or "") == objective:
            return name
    return None


def _last_thread_of_session(context: Context, own: Activity | None) -> str | None:
    """A client that names no session is known by its call, which stands in its transcript."""
    if context.caller.session_id:
        entry = last_save_of_session(context, context.caller.session_id)
    else:
        entry = context.store.entry(own.saves[-1].checkpoint_id) if own and own.saves else None
    is_ours = entry and entry.project_id == context.project().id
    heading = context.store.heading(entry, ("thread",)) if entry and is_ours else None
    return heading.thread if heading else None


def _warn_of_neighbours(context: Context, name: str | None, still_open: dict[str, SavedTask]) -> None:
    """The agent may have meant one of them, and misremembered its name."""
    tag = branch_tag(context.workspace.branch)
    if neighbours := [f"`{each}`" for each, task in still_open.items() if tag in task.entry.id]:
        what = f"started the thread `{name}`" if name else "joined no thread"
        advice = "If it continues one, save again with that `thread`."
        context.warn(f"This save {what}. Open on this branch: {names(neighbours)}. {advice}")


def _warn_of_rules(context: Context, new: NewRules) -> None:
    for start, matches in new.unmatched:
        found = f"{matches} rules, so give more of it" if matches else "no rule of this thread"
        context.warn(f'Nothing was retired for "{one_line(start, 80)}": it matches {found}.')
    if (total := sum(map(len, new.rules.values()))) > _TOO_MANY_RULES:
        context.warn(f"The thread has {total} rules. Name those that no longer hold in `retired`.")


def covered_sessions(
    context: Context, arguments: CheckpointArguments, thread: str | None, tasks: Tasks
) -> list[str]:
    """The sessions that the save accounts for: those of `covers`, and those that `relate` adds."""
    facts, ids = tasks.facts, list(filter(None, [tasks.facts.own_id]))
    for name in arguments.covers:
        if found := named_anywhere(tasks, name):
            ids += [each.session_id for each in found[0].sessions]
        # An agent repeats its handles at its next save, when those tasks are saved already.
        elif all(handle_of(each.session_id) != thread_name(name) for each in tasks.sessions):
            context.warn(f"`covers` names `{one_line(name, 80)}`, but no task here has that handle.")
    # Without the saving session, the rest is worked out once its transcript shows the save.
    if context.place and any(each.session_id == facts.own_id for each in facts.activities):
        this_save = Saved(
            id="this save",
            project_id=facts.project_id,
            at=time.time(),
            objective=plain_objective(arguments.objective),
            thread=thread,
            session_id=facts.own_id,
            covers=tuple(ids),
            files_touched=tuple(relative(path, context.place.root) for path in arguments.files_touched),
            is_from_here=True,
        )
        afterwards = relate(facts.activities, [*facts.saves, this_save], facts.was_committed)
        unsaved = {each.session_id for task in tasks.with_sessions for each in task.sessions}
        ids += [
            each.session_id
            for each in afterwards
            if each.since == this_save.at and each.session_id in unsaved
        ]
    entries = {each.session_id: each.in_covers for each in tasks.sessions}
    return [entries.get(each, each) for each in dict.fromkeys(ids)]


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
