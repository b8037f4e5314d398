"""The commands that save, read, list, close and delete work. Each calls one of the server's use cases."""

import shutil
import sys
import textwrap
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from session_handoff_briefing.compose import is_long_merged
from session_handoff_briefing.text import age, count, names, one_line
from session_handoff_schema import (
    MAX_FILE_BYTES,
    CheckpointArguments,
    HistoryArguments,
    HistoryEntry,
    ResumeArguments,
    SessionEntry,
)
from session_handoff_server import history as past
from session_handoff_server import threads as work
from session_handoff_server.export import export as export_work
from session_handoff_server.forget import Forgotten
from session_handoff_server.forget import forget as forget_checkpoint
from session_handoff_server.resume import resume as resume_project
from session_handoff_server.save import save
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
    print_markdown,
    print_table,
    say,
    warn,
)


class Sync(StrEnum):
    NONE = "none"
    PULL = "pull"


@expected_failures()
def checkpoint(
    file: Annotated[Path, typer.Argument(help="A JSON or YAML snapshot, or - for stdin.")] = Path("-"),
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Save a snapshot, which has the fields of memory_checkpoint."""
    config = load_config()
    arguments = CheckpointArguments.parse_text(
        _read_snapshot(file), project_key=project_key or None, project_path=project_path or None
    )
    result = save(config, arguments, caller())
    warn(result.warnings)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        git = "" if result.git_status == "disabled" else f" (Git: {result.git_status})"
        say(f"Saved {result.path}{git}")
        if result.thread:
            kept = f", which keeps {count(len(result.carried), 'earlier rule')}" if result.carried else ""
            print(f"Thread `{result.thread}`{kept}.", file=sys.stderr)


@expected_failures()
def resume(
    thread: ThreadName = None,
    checkpoint_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Open this checkpoint, by a unique start or end of its id."),
    ] = None,
    sync: Annotated[
        Sync | None, typer.Option(case_sensitive=False, help="Whether to pull first. Default: by sync_mode.")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=200, max=8000, help="The briefing's budget.")] = None,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Print a briefing, as memory_resume gives it.

    It holds a checkpoint whenever the project has one. The hook is more careful: it only lists work that is
    merged, old or another worktree's, leaves out closed work, and after a clear gives a window its own task.
    """
    arguments = _arguments(
        project_key,
        project_path,
        thread=thread,
        checkpoint_id=checkpoint_id,
        sync=sync,
        max_tokens=max_tokens,
    )
    result = resume_project(load_config(), arguments, caller())
    warn(result.warnings)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print_markdown(result.briefing)


@expected_failures()
def threads(
    closed_too: Annotated[
        bool, typer.Option("--all", help="Also list closed and long-merged threads.")
    ] = False,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """List the project's open tasks, the latest first."""
    arguments = _arguments(project_key, project_path)
    found, warnings = work.threads(load_config(), arguments, caller(), closed_too=closed_too)
    warn(warnings)
    if sys.stdout.isatty() and not (as_json or closed_too):
        found = [each for each in found if not is_long_merged(each.entry, datetime.now(UTC))]
    if as_json:
        listed = [each.entry.model_dump(mode="json") | {"next_step": each.next_step} for each in found]
        print_json({"threads": listed, "warnings": warnings})
    elif found:
        print_table(
            ("Thread", "Last active", "Client", "Branch", "State", "Next step"), map(_thread_row, found)
        )
    else:
        print("No work is open here.", file=sys.stderr)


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
def history(
    query: Annotated[
        list[str] | None, typer.Argument(help="Words to look for, whatever their case or accents.")
    ] = None,
    thread: Annotated[str | None, typer.Option(metavar="NAME", help="Only this thread.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only since then, as in 12h, 7d, 2w or 2026-03-01.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Look in every project's checkpoints.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many checkpoints, and sessions.")] = 10,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Search checkpoints and past sessions, or list them.

    Sessions are listed when you give words or --since. In a pipe they go to stderr, and --json has both.
    """
    if everywhere and (project_key or project_path):
        raise typer.BadParameter("--all cannot go with --project-key or --project-path.")
    arguments = HistoryArguments.parse(
        {
            "query": " ".join(query or ()),
            "thread": thread,
            "since": since,
            "limit": limit,
            "project_key": project_key,
            "project_path": project_path,
        }
    )
    result = past.history(load_config(), arguments, caller(), everywhere=everywhere)
    warn(result.warnings)
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    if result.checkpoints:
        if result.partial:
            print("No checkpoint has all the words. These have some, the best first.", file=sys.stderr)
        _print_entries(result.checkpoints, with_project=everywhere)
        if result.more:
            print("There are more; raise --limit to see them.", file=sys.stderr)
    elif not result.sessions:
        where = "any project" if everywhere else f"project `{result.project_id}`"
        when = f" since {one_line(since)}" if since else ""
        print(f"No checkpoint {'matches' if query else 'is saved'} in {where}{when}.", file=sys.stderr)
        if (query or since) and not everywhere and load_config().recover_unsaved:
            print("No session was found either.", file=sys.stderr)
    if result.sessions:
        _print_sessions(result.sessions)


@expected_failures()
def show(
    checkpoint_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="A unique start or end of an id.")
    ] = None,
    project_key: ProjectKey = None,
    project_path: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Print one whole checkpoint, the project's newest by default."""
    arguments = _arguments(project_key, project_path, checkpoint_id=checkpoint_id)
    found, warnings = past.show(load_config(), arguments, caller())
    warn(warnings)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_markdown(past.whole(found))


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
    checkpoint, _ = past.show(config, arguments, caller())
    if not yes:
        _confirm(f'Delete {checkpoint.id} ("{one_line(checkpoint.objective, 80)}")?')
    forgotten = forget_checkpoint(config, checkpoint)
    warn(forgotten.warnings)
    if as_json:
        print_json(forgotten._asdict())
    else:
        say("\n".join(_report(forgotten)))


@expected_failures()
def projects(as_json: AsJson = False) -> None:
    """List every project with its last activity, branch and objective."""
    entries, warnings = past.projects(load_config())
    warn(warnings)
    if as_json:
        listed = [entry.model_dump(mode="json", exclude={"matches"}) for entry in entries]
        print_json({"projects": listed, "warnings": warnings})
    elif entries:
        _print_entries(entries, with_project=True)
    else:
        print("No checkpoint is saved yet.", file=sys.stderr)


def _arguments(project_key: str | None, project_path: str | None, **more: object) -> ResumeArguments:
    return ResumeArguments.parse({"project_key": project_key, "project_path": project_path, **more})


def _read_snapshot(file: Path) -> bytes:
    if file == Path("-"):
        if sys.stdin.isatty():
            print("Type a JSON or YAML snapshot, then end the input.", file=sys.stderr)
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    try:
        with file.open("rb") as opened:
            return opened.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise HandoffError(f"Cannot read {file}: {error.strerror}. Name a JSON or YAML file.") from None


def _thread_row(thread: work.Thread) -> tuple[str, ...]:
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


def _print_entries(entries: list[HistoryEntry], *, with_project: bool) -> None:
    # A person needs only the end of an id, and an age. A script needs all of it, and a date.
    for_person, now = sys.stdout.isatty(), datetime.now(UTC)
    rows = [
        (
            entry.project_id,
            entry.checkpoint_id[-6:] if for_person else entry.checkpoint_id,
            age(now - entry.created_at) if for_person else f"{entry.created_at:%Y-%m-%dT%H:%M:%SZ}",
            entry.source_client,
            entry.branch or "-",
            "\n".join([_titled(entry) if for_person else entry.objective, *entry.matches]),
        )
        for entry in entries
    ]
    first = 0 if with_project else 1
    headers = ("Project", "Id", "Saved", "Client", "Branch", "Objective")
    print_table(headers[first:], (row[first:] for row in rows))


def _print_sessions(sessions: list[SessionEntry]) -> None:
    """A script that reads the rows expects only checkpoints."""
    lines = ["", "Sessions (`session-handoff resume HANDLE` prints one):"]
    for each in sessions:
        when = age(datetime.now(UTC) - each.last_active)
        lines.append(f"{each.handle}  {when} in {each.source_client}: {each.title}")
        lines += [f"    {match}" for match in each.matches]
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        print("\n".join(textwrap.fill(line, width, subsequent_indent=" " * 6) for line in lines))
    else:
        print("\n".join(lines), file=sys.stderr)


def _titled(entry: HistoryEntry) -> str:
    return f"{entry.thread}: {entry.objective}" if entry.thread else entry.objective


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
