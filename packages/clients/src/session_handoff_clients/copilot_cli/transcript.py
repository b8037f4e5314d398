"""Finds Copilot CLI's transcripts: `session-state/<session id>/events.jsonl`, for all projects."""

import os
from collections.abc import Iterator
from pathlib import Path

from .. import disk, jsonl
from ..search import Search, Source
from ..session import Session, Todo, Todos
from .folders import EVENTS, SESSIONS
from .records import Parser

_HEAD_BYTES = 16_000
_MAX_TODOS = 200


def find(search: Search) -> Iterator[Source]:
    paths = (Path(folder.path, EVENTS) for folder in disk.listing(search.home / SESSIONS))
    for file in disk.newest_first(paths, search.since):
        began_in = disk.first_folder(disk.peek(file.path, _HEAD_BYTES))
        if began_in is None or search.may_hold(began_in, file.path):
            yield locate(file.path)._replace(modified=file.modified, size=file.size)


def locate(transcript: str) -> Source:
    return Source(transcript, Path(transcript).parent.name)


def read(source: Source) -> Session:
    session = jsonl.read(source, Parser)
    # The transcript shows only when the list was last changed. The list itself is in a database.
    changes = session.of(Todos)
    if not changes:
        return session
    todos = _todos(os.path.join(os.path.dirname(source.path), "session.db"))
    events = (each._replace(items=todos) if each is changes[-1] else each for each in session.events)
    return session._replace(
        events=tuple(each for each in events if not isinstance(each, Todos) or each.items)
    )


def glance(transcript: str) -> Session:
    return jsonl.glance(transcript, Parser)


def _todos(database: str) -> tuple[Todo, ...]:
    """The model keeps its to-do list in a database of the session's own."""
    if os.path.exists(database):
        from ..sqlite import reading  # Most sessions have none, and need not load SQLite.

        with reading(database) as connection:
            rows = connection.execute("SELECT title, status FROM todos ORDER BY rowid LIMIT ?", [_MAX_TODOS])
            return tuple(
                Todo(str(title), "completed" if state == "done" else str(state)) for title, state in rows
            )
    return ()
