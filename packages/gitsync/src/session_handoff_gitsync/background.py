"""Work that the caller does not wait for: in a process that outlives this one, or in a thread."""

import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from filelock import BaseFileLock

__all__ = ["start_in_background"]

T = TypeVar("T")

NO_CONSOLE = 0
if sys.platform == "win32":
    NO_CONSOLE = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP


def start_in_background(module: str, *arguments: str) -> None:
    """Return at once. The process shares no pipe with us, so no client waits for it. Raises OSError."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=NO_CONSOLE,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # This leaves no zombie in a server.


def lock_on(file: Path) -> "BaseFileLock":
    """A lock among processes, which ends with its holder. A failure to acquire it is a TimeoutError."""
    import filelock  # It is slow to import, and a hook never needs it.

    return filelock.FileLock(file)


class Early(Generic[T]):
    """An answer that Git works on in a thread, while the caller does something else.

    `concurrent.futures` would do, but it loads `logging`, which no hook should pay for.
    """

    def __init__(self, ask: Callable[[], T]) -> None:
        self._answer: T | Exception = TimeoutError()
        self._thread = threading.Thread(target=self._run, args=[ask], daemon=True)
        self._thread.start()

    def wait(self) -> T:
        """The answer. It raises what asking did."""
        self._thread.join()
        if isinstance(self._answer, Exception):
            raise self._answer
        return self._answer

    def _run(self, ask: Callable[[], T]) -> None:
        try:
            self._answer = ask()
        except Exception as error:  # noqa: BLE001 - `wait` raises it.
            self._answer = error
