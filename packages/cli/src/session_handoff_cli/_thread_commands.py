"""The commands that list, close, export and delete work."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from session_handoff_briefing.compose import is_long_merged
from session_handoff_briefing.text import age, count, names, one_line
from session_handoff_schema import ResumeArguments
from session_handoff_server import threads as work
from session_handoff_server.export import export as export_work
from session_handoff_server.forget import Forgotten
from session_handoff_server.forget import forget as forget_checkpoint
from session_handoff_server.history import show
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

from ._terminal import (
    AsJson,
    ProjectKey,
    ProjectPath,
    ThreadName,
    caller,
    expected_failures,
    print_json,
    print_table,
    say,
    warn,
)


@expected_failures()
def threads(
    closed_too: Annotated[
        bool, typer.Option("--all", help="Also list closed and long-merged threads.")
    ] = False,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """List the project's open work, the latest first."""
    arguments = _arguments(project_key, project_path)
    found, warnings = work.threads(load_config(), arguments, caller(), closed_too=closed_too)
    warn(warnings)
    if sys.stdout.isatty() and not (as_json or closed_too):
        found = [each for each in found if not is_long_merged(each.entry, datetime.now(UTC))]
    if as_json:
        listed = [each.entry.model_dump(mode="json") | {"next_step": each.next_step} for each in found]
        print_json({"threads": listed, "warnings": warnings})
    elif found:
        print_table(("Thread", "Last active", "Client", "Branch", "State", "Next step"), map(_row, found))
    else:
        print("No work is open.", file=sys.stderr)


@expected_failures()
def close(
    thread: ThreadName = None,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Mark a task as finished, by default the one that resume shows. Unsaved work is only dismissed."""
    arguments = _arguments(project_key, project_path, thread=thread)
    if thread is not None and arguments.thread is None:
        raise HandoffError("The name is empty. `session-handoff threads` lists the names.")
    closed = work.close(load_config(), arguments, caller())
    warn(closed.warnings)
    if as_json:
        print_json(closed._asdict())
    else:
        say(f"{'Closed' if closed.checkpoint_id else 'Dismissed'} `{closed.thread}`: {closed.objective}")


@expected_failures()
def export(
    thread: ThreadName = None, project_key: ProjectKey = None, project_path: ProjectPath = None
) -> None:
    """Print a task as one Markdown page, for a colleague or a web agent."""
    page, warnings = export_work(
        load_config(), _arguments(project_key, project_path, thread=thread), caller()
    )
    warn(warnings)
    say(page)


@expected_failures()
def forget(
    checkpoint_id: Annotated[str, typer.Argument(metavar="ID", help="A unique start or end of an id.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Delete one checkpoint, sync the deletion, and say where its text still is."""
    config, arguments = load_config(), _arguments(project_key, project_path, checkpoint_id=checkpoint_id)
    if arguments.checkpoint_id is None:
        raise HandoffError("The id is empty. `session-handoff history` lists the ids.")
    checkpoint, _ = show(config, arguments, caller())
    if not yes:
        _confirm(f'Delete {checkpoint.id} ("{one_line(checkpoint.objective, 80)}")?')
    forgotten = forget_checkpoint(config, checkpoint)
    warn(forgotten.warnings)
    if as_json:
        print_json(forgotten._asdict())
    else:
        say("\n".join(_report(forgotten)))


def _arguments(project_key: str | None, project_path: str | None, **more: str | None) -> ResumeArguments:
    return ResumeArguments.parse({"project_key": project_key, "project_path": project_path, **more})


def _row(thread: work.Thread) -> tuple[str, ...]:
    # A person wants an age. A script needs a date.
    entry = thread.entry
    when = (
        age(datetime.now(UTC) - entry.last_active)
        if sys.stdout.isatty()
        else f"{entry.last_active:%Y-%m-%dT%H:%M:%SZ}"
    )
    next_step = thread.next_step or f"(unsaved) {entry.objective}"
    if entry.worktree:
        next_step = f"(in {entry.worktree}) {next_step}"
    return entry.thread, when, entry.source_client, entry.branch or "-", entry.state, next_step


def _confirm(question: str) -> None:
    try:
        is_confirmed = typer.confirm(question, err=True)
    except typer.Abort:
        is_confirmed = False
    if not is_confirmed:
        raise HandoffError("Nothing was deleted. To delete without being asked, add --yes.")


def _report(forgotten: Forgotten) -> list[str]:
    lines = [f"Deleted {forgotten.checkpoint_id}."]
    if forgotten.git_status == "pushed":
        lines.append("The deletion is pushed, and reaches other machines with their next pull.")
    elif forgotten.git_status == "committed":
        lines.append("The deletion is committed. `session-handoff sync` sends it to other machines.")
    if forgotten.also_in:
        others = count(len(forgotten.also_in), "other checkpoint")
        lines.append(f"Some of its text is also in {others}: {names(forgotten.also_in)}.")
        lines.append("That may be only its objective. `session-handoff show ID` prints each.")
    if forgotten.is_in_git_history:
        lines.append("Git's history still has it. If it held a secret, revoke the secret.")
    return lines
