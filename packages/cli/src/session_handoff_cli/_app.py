"""The command tree."""

import io
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from . import _setup_commands as setup
from . import _sync_commands as sync
from . import _task_commands as task
from ._client_commands import run_hook, serve
from ._continue import WithClientArguments, continue_task
from ._status import status


class _Grouped(TyperGroup):
    """Lists the commands by when they are needed, each with the whole first paragraph of its help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            summary = " ".join((command.help or "").partition("\n\n")[0].split())
            groups.setdefault(getattr(command, "rich_help_panel", ""), []).append((name, summary))
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_Grouped, subcommand_metavar="[COMMAND [ARGS]]", rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"session-handoff {version('session-handoff-cli')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _root(
    invocation: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Carry a coding agent's task across sessions, tools and machines.

    With no command, it shows the status.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if invocation.invoked_subcommand is None:
        status()


def mcp() -> None:
    """Serve the tools over stdio. A client runs this."""
    raise typer.Exit(serve())


def hook(
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose hook it is. Default: by its transcript.")
    ] = None,
) -> None:
    """Answer a hook, given as JSON on stdin. A client runs this."""
    run_hook(client)


def _add(group: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=group)(command)


_add("Every day", status)
app.command("continue", cls=WithClientArguments, rich_help_panel="Every day")(continue_task)
_add("Every day", task.resume, task.threads, task.close, task.history)
_add("Every day", task.show, task.export, task.forget, task.projects)
_add("Second machine", sync.connect, sync.disconnect, sync.sync, sync.apply)
_add("Set-up", setup.install, setup.uninstall, setup.init, setup.doctor)
_add("For programs", task.checkpoint, mcp, hook)
