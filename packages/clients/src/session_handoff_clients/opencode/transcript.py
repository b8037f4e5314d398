"""Finds and reads OpenCode's sessions, which are rows in one SQLite file for all projects.

That file also holds the user's tokens. Only `session`, `message` and `part` are read, and never written.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from .. import disk
from ..jsonl import NOT_UNDERSTOOD, with_subagents
from ..search import Search, Source
from ..session import Session
from ..sqlite import reading
from .folders import home
from .records import Parser

_LONGEST_TURN_SECONDS = 86400  # A session's own time may stand still for a whole turn.
_BYTES_OF_A_PART = 2000  # About.
_MAX_PART_BYTES = 12_000_000
_MAX_SUBAGENTS = 100
# Of a session with more messages than `whole`, only the first and the last are read.
_WHOLE, _FIRST, _LAST = 4000, 300, 700
_GLANCED_AT = 20
# A database that cannot be queried passes for one session of damaged records, so that `doctor` reports it.
_NO_SESSION, _UNREADABLE = "", Session(damaged_records=1000)

_SESSIONS = "SELECT id, directory FROM session WHERE parent_id IS NULL AND time_updated > ?"
_FAMILY = "(SELECT id FROM session WHERE ?1 IN (id, parent_id))"
_ACTIVITY = f"""
    SELECT count(*), max(time_updated) FROM (
        SELECT time_updated FROM message WHERE session_id IN {_FAMILY}
        UNION ALL SELECT time_updated FROM part WHERE session_id IN {_FAMILY})
"""
_MESSAGES = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT CASE WHEN length(data) < ? THEN data END FROM part WHERE message_id = ? ORDER BY id"


def find(search: Search) -> Iterator[Source]:
    found: list[Source] = []
    for database in _databases(search.home):
        if _last_written(database) > search.since:
            found += _find_in(database, search)
    return iter(sorted(found, key=lambda source: source.modified, reverse=True))


def locate(transcript: str) -> Source:
    """Our plugin names a session by its id. It is in the database that was written last."""
    return Source(max(_databases(home()), key=_last_written, default=""), transcript)


def read(source: Source) -> Session:
    with reading(source.path) as connection:
        if source.session_id == _NO_SESSION:
            return _UNREADABLE
        session = _read(connection, source.session_id)
        query = "SELECT id FROM session WHERE parent_id = ? ORDER BY time_updated DESC LIMIT ?"
        children = connection.execute(query, [source.session_id, _MAX_SUBAGENTS]).fetchall()
        return with_subagents(session, (_read(connection, child) for (child,) in children))
    return _UNREADABLE


def glance(transcript: str) -> Session:
    with reading(locate(transcript).path) as connection:
        return _read(connection, transcript, only_last=_GLANCED_AT)
    return Session()


def _databases(folder: Path) -> list[str]:
    """A release channel may have a file of its own, and `OPENCODE_DB` may name another."""
    paths = [
        each.path
        for each in disk.listing(folder)
        if each.name.startswith("opencode") and each.name.endswith(".db")
    ]
    moved = os.environ.get("OPENCODE_DB")
    return list(dict.fromkeys([*paths, str(folder / moved)] if moved else paths))


def _last_written(database: str) -> float:
    times = [0.0]
    for path in (database, f"{database}-wal"):
        with suppress(OSError):
            times.append(os.path.getmtime(path))
    return max(times) + 2  # On some file systems, a file's time trails the clock.


def _find_in(database: str, search: Search) -> list[Source]:
    with reading(database) as connection:
        return list(_sources(connection, database, search))
    return [Source(database, _NO_SESSION, _last_written(database))]


def _sources(connection: Connection, database: str, search: Search) -> Iterator[Source]:
    for session_id, folder in connection.execute(
        _SESSIONS, [(search.since - _LONGEST_TURN_SECONDS) * 1000]
    ).fetchall():
        if search.is_inside(str(folder)) or search.is_nearby(str(folder)):
            rows, milliseconds = connection.execute(_ACTIVITY, [session_id]).fetchone()
            if isinstance(milliseconds, int) and milliseconds / 1000 > search.since:
                shown_as = f"run `opencode export {session_id}`"
                yield Source(
                    database, str(session_id), milliseconds / 1000, rows * _BYTES_OF_A_PART, shown_as=shown_as
                )


def _read(connection: Connection, session_id: str, *, only_last: int | None = None) -> Session:
    cursor = connection.execute("SELECT * FROM session WHERE id = ?", [session_id])
    about = dict(zip((column[0] for column in cursor.description), cursor.fetchone() or (), strict=False))
    parser = Parser(about)
    ids = [message_id for (message_id,) in connection.execute(_MESSAGES, [session_id])]
    with suppress(*NOT_UNDERSTOOD):  # What the user undid stays in the table until their next prompt.
        ids = ids[: ids.index(json.loads(about["revert"])["messageID"])]
    if only_last:
        ids = ids[-only_last:]
    elif len(ids) > _WHOLE:
        _take_messages(connection, parser, ids[:_FIRST])
        parser.recorder.skip_ahead()
        ids = ids[-_LAST:]
    _take_messages(connection, parser, ids)
    return parser.recorder.session()


def _take_messages(connection: Connection, parser: Parser, ids: list[str]) -> None:
    for message_id in ids:
        for (message,) in connection.execute(
            "SELECT data FROM message WHERE id = ?", [message_id]
        ).fetchall():
            parser.take(
                message, (part for (part,) in connection.execute(_PARTS, [_MAX_PART_BYTES, message_id]))
            )
