"""Reads the latest large transcripts in a second process, while the start hook is still importing pydantic.

It only saves time. Whatever that process does not deliver is read in the usual way.
"""

import gc
import json
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search, Source
from session_handoff_clients.session import Session

from ..homes import homes_of

_RECENT_SECONDS = 3 * 86400
_MAX_SESSIONS = 4
_MAX_BYTES = 16_000_000
_WORTH_A_PROCESS_BYTES = 2_000_000
_WAIT_SECONDS = 5


class _Reader:
    """The sessions that the second process was given."""

    def __init__(self, sources: list[Source], process: "subprocess.Popen[bytes]") -> None:
        self._sources, self._process = sources, process
        self._sessions: dict[Source, Session] | None = None

    def session(self, source: Source) -> Session | None:
        """It waits for the process only if that is reading this source."""
        if source in self._sources and self._sessions is None:
            self._sessions = {}
            with suppress(subprocess.TimeoutExpired):
                output, _ = self._process.communicate(timeout=_WAIT_SECONDS)
                if self._process.returncode == 0:
                    self._sessions = dict(zip(self._sources, pickle.loads(output), strict=True))
        return (self._sessions or {}).get(source)


@contextmanager
def reading_ahead(root: Path | None) -> Iterator[Callable[[Source], Session | None] | None]:
    """Gives a way to get those sessions, unless the worktree has too little to read.

    The process ends with the block.
    """
    found = _latest(root) if root else []
    process = _start(found) if sum(source.size for _, source in found) >= _WORTH_A_PROCESS_BYTES else None
    if process is None:
        yield None
        return
    with process:
        try:
            yield _Reader([source for _, source in found], process).session
        finally:
            process.kill()


def _latest(root: Path) -> list[tuple[str, Source]]:
    """Each with its client's name."""
    found = []
    for client in CLIENTS.values():
        for home in homes_of(client):
            sources = client.reader.find(Search(home, root, since=time.time() - _RECENT_SECONDS))
            found += [
                (client.name, each) for each in islice(sources, _MAX_SESSIONS) if each.size <= _MAX_BYTES
            ]
    return sorted(found, key=lambda pair: pair[1].modified, reverse=True)[:_MAX_SESSIONS]


def _start(found: list[tuple[str, Source]]) -> "subprocess.Popen[bytes] | None":
    command = [sys.executable, "-P", "-m", __name__, json.dumps(found)]
    try:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError:
        return None


def _read_all(found: list[tuple[str, list[Any]]]) -> None:
    """The second process. JSON has made lists of the sources."""
    gc.disable()  # The process is about to end, and collecting only slows it.
    sessions = [CLIENTS[client].reader.read(Source(*fields)) for client, fields in found]
    pickle.dump(sessions, sys.stdout.buffer)


if __name__ == "__main__":
    _read_all(json.loads(sys.argv[1]))
