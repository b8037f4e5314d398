"""Keeps two of our processes from changing the data repository at once.

The main lock is never held during a network step, so one process's hanging push delays no other's save.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ._repository import Repository


class LockTimeout(Exception):
    """Another of our processes held the data repository for the whole deadline."""


@contextmanager
def locked(repository: Repository, name: str = "session-handoff.lock") -> Iterator[None]:
    """Hold the lock, waiting for it until the call's deadline. Raises LockTimeout."""
    import filelock  # It is slow to import, and most calls never need it.

    lock = filelock.FileLock(repository.git_dir / name)
    try:
        lock.acquire(timeout=repository.seconds_left)
    except filelock.Timeout:
        raise LockTimeout from None
    try:
        yield
    finally:
        lock.release()
