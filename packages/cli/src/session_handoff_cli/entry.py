"""The console script. `mcp` and `hook` go on their way before Typer loads, because clients wait for them."""

import gc
import os
import sys

from ._client_commands import run_hook, serve

__all__ = ["main", "serve"]


def main() -> None:
    """Run the command that `sys.argv` names."""
    environment = dict(os.environ)  # `continue` hands it on as it was.
    # Pydantic would search every installed package for plugins, and show them the user's words.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    arguments = sys.argv[1:]
    if arguments == ["mcp"]:
        _leave(serve())
    elif arguments[:1] == ["hook"] and "--help" not in arguments:
        run_hook(_client_option(arguments))
        _leave(0)
    else:
        gc.disable()  # Collecting finds nothing among the imports, neither now nor at the exit.
        from ._app import app

        gc.freeze()
        gc.enable()
        app(prog_name="session-handoff", obj=environment)


def _client_option(arguments: list[str]) -> str | None:
    """The value of `--client`. Stray arguments are ignored, since a usage error would block the turn."""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        if argument == "--client":
            return following
        if argument.startswith("--client="):
            return argument.removeprefix("--client=")
    return None


def _leave(status: int) -> None:
    """Exit at once: unloading modules would keep the client waiting, and a thread may be in mid-import."""
    sys.stderr.flush()
    os._exit(status)
