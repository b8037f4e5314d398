"""The `continue` command: it asks what only the user can say, and starts the client in place of itself."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from session_handoff_clients.client import Client
from session_handoff_clients.registry import CLIENTS
from session_handoff_server.context import Context, open_context
from session_handoff_server.folders import from_home
from session_handoff_server.next_start import drop_note, leave_note
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

from ._status import task_lines
from ._terminal import caller, complete_task, expected_failures, say, warn

if TYPE_CHECKING:
    from session_handoff_server.status import OpenTask

_MAX_CHOICES = 15


class WithClientArguments(TyperCommand):
    """All that follows `--` is the client's. Typer would take its first word for the task."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["for_client"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]"]


@expected_failures()
def continue_task(
    invocation: typer.Context,
    task: Annotated[
        str | None,
        typer.Argument(metavar="TASK", autocompletion=complete_task, help="A name that `status` lists."),
    ] = None,
    client_name: Annotated[
        str | None,
        typer.Option(
            "--in",
            metavar="CLIENT",
            autocompletion=lambda: list(CLIENTS),
            help=f"{', '.join(CLIENTS)}. Default: the one that last worked on the task.",
        ),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Take the likeliest task, and change the worktree without asking.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen. It only pulls and fetches.")
    ] = False,
) -> None:
    """Start a client on a task, in its worktree and with its code.

    It pulls first, and asks before it applies code or moves the branch. The client gets any ARGS.
    """
    from session_handoff_server.continuing import arguments_for, find_tasks, get_ready, way_to

    from ._install.installer import is_set_up

    if task is not None and not task.strip():
        raise HandoffError("The name is empty. `session-handoff status` lists the names.")
    client = None if client_name is None else _client_named(client_name)
    context = open_context(load_config(), caller())
    try:
        found = _pick_task(find_tasks(context, task), context, is_named=task is not None, yes=yes)
    finally:
        warn(context.warnings())
    way = way_to(found)
    warned = context.warnings()
    warn(each for each in way.context.warnings() if each not in warned)
    say(f"Task `{found.entry.thread}`: {found.entry.objective}")

    client = client or _pick_client(*found.last_client())
    program = _program_of(client)
    if program is None:
        missing = f"{client.title} is not installed: `{client.program}` is not on your PATH."
        if not dry_run:
            raise HandoffError(f"{missing} Install it, or name another client with --in.")
        warn([missing])
    elif not is_set_up(client.setup()):
        fix = f"Run `session-handoff install {client.name}`, and then this again."
        warn([f"{client.title} is not set up, so it may learn only the task's name. {fix}"])

    if way.changes_worktree and not (yes or dry_run):
        say("\n".join(get_ready(way, dry_run=True).lines))
        _confirm()
    report = get_ready(way, dry_run=dry_run)
    warn(each for each in report.warnings if each not in warned)
    arguments = arguments_for(client, way.task, invocation.meta["for_client"])
    starting = f"{'Would start' if dry_run else 'Starting'} {client.title} in {from_home(str(way.folder))}"
    say("\n".join([*report.lines, f"{starting}: {shlex.join([client.program, *arguments])}"]))
    if program and not dry_run:
        leave_note(client.name, way.folder, way.task.name)
        try:
            _become([program, *arguments], way.folder, invocation.obj or os.environ)
        except OSError as error:
            drop_note(client.name, way.folder)
            raise HandoffError(f"Cannot start {program}: {error.strerror}. Check that it runs.") from None


def _client_named(name: str) -> Client:
    for client in CLIENTS.values():
        if name.strip().lower() in (client.name, client.program):
            return client
    raise typer.BadParameter(f"{name!r} is not one of {', '.join(CLIENTS)}.", param_hint="--in")


def _pick_task(tasks: list["OpenTask"], context: Context, *, is_named: bool, yes: bool) -> "OpenTask":
    projects = list(dict.fromkeys(each.project_id for each in tasks))
    is_of_other_folder = tasks[0].context is not context
    if (len(tasks) > 1 or (is_of_other_folder and not is_named)) and _may_ask() and not yes:
        shown = tasks[:_MAX_CHOICES]
        headers, *lines = task_lines(shown, with_project=is_of_other_folder, indent=4)
        say(f"    {headers}")
        return shown[_ask("Which task?", lines, [each.task.name for each in shown])]
    if len(tasks) > 1 and is_named:
        raise HandoffError(f"That task is in several projects: {', '.join(projects)}. Run this in one.")
    return tasks[0]


def _pick_client(last: Client | None, hit_limit: bool) -> Client:
    """The last one, unless it cannot go on. The user picks any other, which may be another vendor's."""
    installed = list(filter(_program_of, CLIENTS.values()))
    if last and not hit_limit and (last in installed or not installed):
        return last
    if last is None and len(installed) == 1:
        return installed[0]
    if last is None:
        why = "No client is on record for this task."
    else:
        why = f"{last.title} {'stopped at a usage limit' if hit_limit else 'is not installed here'}."
    if not (installed and _may_ask()):
        choices = ", ".join(each.name for each in installed or CLIENTS.values())
        raise HandoffError(f"{why} Name the one to start with --in: {choices}.")
    say(why)
    installed.sort(key=lambda each: each is last)
    return installed[
        _ask("Which client?", [each.title for each in installed], [each.name for each in installed])
    ]


def _program_of(client: Client) -> str | None:
    """A relative path would be a program in the project's folder, where Windows looks first."""
    found = shutil.which(client.program)
    return found if found and os.path.isabs(found) else None


def _may_ask() -> bool:
    return os.isatty(0) and os.isatty(1)


def _ask(question: str, choices: Sequence[str], names: list[str]) -> int:
    """The place of the answer, which is a number or the start of a name. Enter takes the first."""
    numbers = [str(number) for number in range(1, len(choices) + 1)]
    for number, choice in zip(numbers, choices, strict=True):
        say(f"{number:>2}  {choice}")
    while (answer := typer.prompt(question, default="1").strip().lower()) not in numbers:
        fitting = [name for name in names if name == answer] or [
            name for name in names if name.startswith(answer)
        ]
        if len(fitting) == 1:
            return names.index(fitting[0])
        say(f"Give a number from 1 to {len(choices)}.")
    return numbers.index(answer)


def _confirm() -> None:
    if not _may_ask():
        raise HandoffError("Nothing was changed. To do that without being asked, add --yes.")
    if not typer.confirm("Go ahead?", default=True):
        raise HandoffError("Nothing was changed, and no client was started.")


def _become(command: list[str], folder: Path, environment: Mapping[str, str]) -> NoReturn:
    """Raises OSError."""
    sys.stdout.flush()
    sys.stderr.flush()
    os.chdir(folder)
    environment = {**environment, "PWD": str(folder)}  # A client may trust this over its working folder.
    if sys.platform == "win32":  # There `exec` would hand the terminal back to the shell.
        raise typer.Exit(subprocess.call(command, env=environment))
    os.execve(command[0], command, environment)
