"""Starts the data repository's Git commands through GitPython."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ._runner import REDIRECTING_VARIABLES, Launch, Process

if TYPE_CHECKING:
    from git import Git

_importing = threading.Lock()


@contextmanager
def start_with_gitpython(launch: Launch) -> Iterator[Process]:
    """Start the process. This removes the redirecting variables from our own environment."""
    for name in REDIRECTING_VARIABLES:
        os.environ.pop(name, None)  # GitPython can add to the environment but not take from it.
    with _importing:
        gitpython = _load()
    options: dict[str, Any] = {"as_process": True, "env": launch.variables, "istream": launch.stdin}
    # The wrapper has to outlive the wait, because its finaliser ends the process and closes the pipes.
    wrapper = gitpython.execute(launch.command, **options, **launch.options)
    yield wrapper.proc


@functools.cache
def _load() -> "Git":
    # The import is slow, so it waits until a command needs it.
    # It would also run `git version` with no deadline, so we point it at a Git that does not exist.
    quiet = {"GIT_PYTHON_REFRESH": "quiet", "GIT_PYTHON_GIT_EXECUTABLE": f"{__file__}.none"}
    os.environ.update(quiet)
    try:
        from git import Git
    finally:
        for name in quiet:
            del os.environ[name]
    return Git()
