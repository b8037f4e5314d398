"""What the commands have in common: their options, their caller, and how they print.

Results go to stdout and warnings to stderr: rich at a terminal, plain in a pipe, JSON for scripts.
Rich is slow to load, so it is imported only for a terminal.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from session_handoff_briefing.text import printable
from session_handoff_clients.registry import CLIENTS
from session_handoff_schema import InvalidArguments
from session_handoff_server.caller import Caller
from session_handoff_server.context import open_context
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ProjectKey = Annotated[str | None, typer.Option(help="The project's name, or its id.")]
ProjectPath = Annotated[str | None, typer.Option(help="The project's folder, if not the current one.")]


def complete_task(incomplete: str) -> list[str]:
    """For the shell. It inserts a name unquoted, so only plain ones are offered."""
    from session_handoff_server.status import tasks_in_sight

    with suppress(HandoffError):
        found = tasks_in_sight(open_context(load_config(), caller()))
        names = dict.fromkeys(each.task.name for each in found)
        return [name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w./-]+", name)]
    return []


ThreadName = Annotated[
    str | None,
    typer.Argument(
        metavar="THREAD", autocompletion=complete_task, help="A name or handle that `threads` lists."
    ),
]


def caller() -> Caller:
    # In an agent's shell, a variable names the session, whose own transcript is no news to it.
    variables = [client.session_variable for client in CLIENTS.values() if client.session_variable]
    session_ids = [os.environ[name] for name in variables if os.environ.get(name)]
    if session_ids:
        return Caller("cli", session_id=session_ids[-1])
    # Otherwise a save from that shell would pass for a person's, which covers every window's work.
    agents = [
        each.name for each in CLIENTS.values() if each.shell_variable and os.environ.get(each.shell_variable)
    ]
    return Caller(agents[0] if agents else "cli")


@contextmanager
def expected_failures() -> Iterator[None]:
    """Turn a failure that the user can fix into one message and exit status 1."""
    try:
        yield
    except (HandoffError, InvalidArguments) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        raise typer.Exit(1) from None


def say(text: str) -> None:
    print(printable(text))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)


def print_json(value: object) -> None:
    # ASCII only, so that no control code reaches a terminal and no code page can garble it.
    print(json.dumps(value, indent=2, default=str))


def print_markdown(text: str) -> None:
    """Render our own headings and bullets. A full parser would turn `__init__.py` into `init.py`."""
    if not sys.stdout.isatty():
        print(text)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for line in text.split("\n"):
        if line.startswith(("# ", "## ")):
            console.print(Text(line.lstrip("# "), style="markdown.h2"))
        else:
            console.print(Text(f"•{line[1:]}" if line.startswith("- ") else line))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table at a terminal. In a pipe, one line of tab-separated cells for each row."""
    if not sys.stdout.isatty():
        for row in rows:
            say("\t".join(cell.replace("\n", "\t") for cell in row))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)
