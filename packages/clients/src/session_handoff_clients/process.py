"""The client's process, as its hook sees it. Only Linux shows another process in `/proc`."""

import os
from typing import NamedTuple

from . import disk
from .client import HookEvent

_SHELLS = ("sh", "bash", "dash", "zsh", "fish")
_MAX_SHELLS = 3
_PARENT_FIELD, _START_FIELD = 1, 19  # Counted from the field after the program's name.


class Process(NamedTuple):
    """A running program."""

    id: str
    """With its start time, since the system gives a process id out again."""
    words: list[str]
    """Its command line."""
    has_terminal: bool
    """A person can type into it."""

    def has_option(self, *options: str) -> bool:
        return any(word.partition("=")[0] in options for word in self.words[1:])


def client_process() -> Process | None:
    """The hook's nearest ancestor that is no shell, or None if that cannot be seen."""
    process_id = str(os.getppid())
    for _ in range(_MAX_SHELLS + 1):
        status = _read(process_id, "stat").rpartition(")")[2].split()
        if len(status) <= _START_FIELD:
            return None
        words = _read(process_id, "cmdline").split("\0")
        if os.path.basename(words[0]) not in _SHELLS:
            stdin = os.path.realpath(f"/proc/{process_id}/fd/0")
            return Process(
                f"{process_id} {status[_START_FIELD]}", words, stdin.startswith(("/dev/pts", "/dev/tty"))
            )
        process_id = status[_PARENT_FIELD]
    return None


def with_process(event: HookEvent, program: str) -> HookEvent:
    """Add the window and whether a person is there, for a client that tells its hook neither."""
    process = client_process()
    if process is None or not any(program in word for word in process.words[:5]):
        return event
    is_attended = process.has_terminal or process.has_option("--acp")  # An editor talks through a pipe.
    return event._replace(
        window=process.id, is_scripted=process.has_option("-p", "--prompt") or not is_attended
    )


def _read(process_id: str, name: str) -> str:
    return os.fsdecode(disk.peek(f"/proc/{process_id}/{name}", 65_536))
