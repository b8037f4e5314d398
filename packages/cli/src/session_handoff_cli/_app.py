"""The command tree."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from . import _project_commands as project
from . import _setup_commands as setup
from . import _sync_commands as sync
from . import _thread_commands as thread
from ._client_commands import run_hook, serve

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"session-handoff {version('session-handoff-cli')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Carry a coding agent's thread across sessions, tools and machines."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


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


for _command in (
    setup.install,
    setup.uninstall,
    setup.init,
    setup.doctor,
    project.checkpoint,
    project.resume,
    thread.threads,
    thread.close,
    thread.export,
    project.show,
    project.history,
    thread.forget,
    project.projects,
    sync.connect,
    sync.disconnect,
    sync.sync,
    sync.apply,
    mcp,
    hook,
):
    app.command()(_command)
