"""Lets Git work on an answer in a thread, while the caller does something else."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from ._runner import GitError

T = TypeVar("T")


class Early(Generic[T]):
    """`concurrent.futures` would do, but it loads `logging`, which no hook should pay for."""

    def __init__(self, ask: Callable[[], T]) -> None:
        self._answer: T | Exception = GitError("Git gave no answer")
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
        except (GitError, OSError) as error:
            self._answer = error
