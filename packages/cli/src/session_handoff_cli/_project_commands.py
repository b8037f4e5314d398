"""The commands that save and read checkpoints. Each calls the use case that the tools call."""

import shutil
import sys
import textwrap
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from session_handoff_briefing.text import age, count, one_line
from session_handoff_schema import (
    MAX_FILE_BYTES,
    CheckpointArguments,
    HistoryArguments,
    HistoryEntry,
    ResumeArguments,
    SessionEntry,
)
from session_handoff_server import history as past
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
    arguments = ResumeArguments.parse(
        {
            "thread": thread,
            "checkpoint_id": checkpoint_id,
            "sync": sync,
            "max_tokens": max_tokens,
            "project_key": project_key,
            "project_path": project_path,
        }
    )
    result = resume_project(load_config(), arguments, caller())
    warn(result.warnings)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print_markdown(result.briefing)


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
    arguments = ResumeArguments.parse(
        {"checkpoint_id": checkpoint_id, "project_key": project_key, "project_path": project_path}
    )
    found, warnings = past.show(load_config(), arguments, caller())
    warn(warnings)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_markdown(past.whole(found))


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
