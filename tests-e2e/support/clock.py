"""A clock that tests set. While it is stopped, only the steps of a scene move it.

Git's dates and the transcripts' file times follow it. Other files, and other processes, keep the real time.
"""

import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import time_machine

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
_STEP = timedelta(milliseconds=10)
_travellers = []


@contextmanager
def stopped(at=START):
    with time_machine.travel(at.timestamp(), tick=False) as traveller, patch.dict(os.environ):
        _travellers.append(traveller)
        try:
            advance(timedelta())
            yield
        finally:
            _travellers.pop()


def advance(elapsed):
    """Move the stopped clock on."""
    _travellers[-1].shift(elapsed)
    os.environ["GIT_AUTHOR_DATE"] = os.environ["GIT_COMMITTER_DATE"] = f"{int(time.time())} +0000"


def tick():
    """Let a moment pass, so that what comes next is later. The real clock needs no help."""
    if _travellers:
        advance(_STEP)


def touch(path):
    """Date a file that was just written."""
    if _travellers:
        os.utime(path, (time.time(), time.time()))
