"""Read-only queries, for the clients that keep sessions in SQLite."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_LOCK_WAIT_SECONDS = 0.3


@contextmanager
def reading(path: str) -> Iterator[sqlite3.Connection]:
    """A connection that cannot write. A missing, locked or changed database just ends the block."""
    # With no log, nobody has it open, and a plain reader would leave a log behind. With one, it must be read.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        uri = f"{Path(path).absolute().as_uri()}?{mode}" if os.path.isfile(path) else ":memory:"
        connection = sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS)
    except sqlite3.Error:
        connection = sqlite3.connect(":memory:")  # It has no tables, so the first query ends the block.
    connection.text_factory = lambda data: data.decode(errors="replace")
    with closing(connection), suppress(sqlite3.Error):
        yield connection
