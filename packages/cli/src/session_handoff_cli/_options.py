"""What the commands that work on a project have in common."""

import os
from typing import Annotated

import typer

from session_handoff_clients.registry import CLIENTS
from session_handoff_server.caller import Caller

ProjectKey = Annotated[str | None, typer.Option(help="The project's name, or its id.")]
ProjectPath = Annotated[str | None, typer.Option(help="The project's folder, if not the current one.")]
ThreadName = Annotated[
    str | None, typer.Argument(metavar="[THREAD]", help="A name or handle that `threads` lists.")
]


def caller() -> Caller:
    # In an agent's shell, a variable names the session, whose own transcript is no news to it.
    variables = [client.session_variable for client in CLIENTS.values() if client.session_variable]
    session_ids = [os.environ[name] for name in variables if os.environ.get(name)]
    return Caller("cli", session_id=session_ids[-1] if session_ids else None)
