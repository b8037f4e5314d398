"""Finds and reads OpenCode's sessions, which are rows in one SQLite file for all projects.

That file also holds the user's tokens. Only `session`, `message` and `part` are read, and never written.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from .. import disk
from ..recorder import NOT_UNDERSTOOD, Recorder, with_subagents
from ..search import Search, Source
from ..session import Request, Session, Usage
from . import home

_LONGEST_TURN_SECONDS = 86400  # A session's own time may stand still for a whole turn.
_BYTES_OF_A_PART = 2000  # About.
_MAX_PART_BYTES = 12_000_000
_MAX_SUBAGENTS = 100
_GLANCED_AT = 20
_PARTS_AT_A_TIME = 20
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
_MESSAGE = "SELECT data FROM message WHERE id = ?"
_PARTS = "SELECT CASE WHEN length(data) < ? THEN data END FROM part WHERE message_id = ? ORDER BY id"
_RAW_PARTS = "SELECT CAST(data AS BLOB) AS raw FROM part WHERE session_id = ? AND length(raw) < ?"

_LATEST_MILLISECONDS = 2**35 * 1000
# A skill is stored as its whole text, with these two lines and then the user's own words at the end.
_SKILL_TRAILER = re.compile(r"\nBase directory for this skill: ([^\n]*?([^/\\\n]+))\nRelative paths[^\n]*")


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
    with disk.open_database(source.path) as connection:
        if source.session_id == _NO_SESSION:
            return _UNREADABLE
        session = _read(connection, source.session_id)
        query = "SELECT id FROM session WHERE parent_id = ? ORDER BY time_updated DESC LIMIT ?"
        children = connection.execute(query, [source.session_id, _MAX_SUBAGENTS]).fetchall()
        return with_subagents(session, (_read(connection, child) for (child,) in children))
    return _UNREADABLE


def glance(transcript: str) -> Session:
    with disk.open_database(locate(transcript).path) as connection:
        return _read(connection, transcript, only_last=_GLANCED_AT)
    return Session()


def raw_json(source: Source) -> Iterator[bytes]:
    with disk.open_database(source.path) as connection:
        parts = connection.execute(_RAW_PARTS, [source.session_id, _MAX_PART_BYTES])
        while rows := parts.fetchmany(_PARTS_AT_A_TIME):
            yield b"\n".join(part for (part,) in rows)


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
    with disk.open_database(database) as connection:
        return list(_sources(connection, database, search))
    return [Source(database, _NO_SESSION, _last_written(database))]


def _sources(connection: Connection, database: str, search: Search) -> Iterator[Source]:
    updated_after = (search.since - _LONGEST_TURN_SECONDS) * 1000
    for session_id, folder in connection.execute(_SESSIONS, [updated_after]).fetchall():
        if search.is_inside(str(folder)) or search.is_nearby(str(folder)):
            rows, milliseconds = connection.execute(_ACTIVITY, [session_id]).fetchone()
            if isinstance(milliseconds, int) and milliseconds / 1000 > search.since:
                shown_as = f"run `opencode export {session_id}`"
                yield Source(
                    database, str(session_id), milliseconds / 1000, rows * _BYTES_OF_A_PART, shown_as=shown_as
                )


def _read(connection: Connection, session_id: str, *, only_last: int = 0) -> Session:
    cursor = connection.execute("SELECT * FROM session WHERE id = ?", [session_id])
    about = dict(zip((column[0] for column in cursor.description), cursor.fetchone() or (), strict=False))
    parser = _Parser(about)
    ids = [message_id for (message_id,) in connection.execute(_MESSAGES, [session_id])]
    with suppress(*NOT_UNDERSTOOD):  # What the user undid stays in the table until their next prompt.
        ids = ids[: ids.index(json.loads(about["revert"])["messageID"])]
    # A person may go on with a session that `opencode run` began. Only a second prompt shows that.
    began_scripted = parser.recorder.is_scripted
    for message_id in ids if began_scripted else ids[-only_last:]:
        for (message,) in connection.execute(_MESSAGE, [message_id]).fetchall():
            parts = connection.execute(_PARTS, [_MAX_PART_BYTES, message_id])
            parser.take(message, (part for (part,) in parts))
    session = parser.recorder.session()
    return session._replace(is_scripted=began_scripted and len(session.of(Request)) <= 1)


class _Parser:
    """What the rows mean. A message is one prompt or one model request, and its parts are its content."""

    def __init__(self, session: dict[str, Any]) -> None:
        self.recorder = Recorder()
        self.recorder.move_to(session.get("directory"))
        self.recorder.is_subagent = bool(session.get("parent_id"))
        # `opencode run` forbids the agent to ask, since nobody could answer.
        may_not_ask = '"question"' in str(session.get("permission"))
        self.recorder.is_scripted = may_not_ask and not self.recorder.is_subagent

    def take(self, message_json: str, parts: Iterable[str | None]) -> None:
        """Note a message and its parts. A part that was too large to read is None."""
        with self._costing_only_itself():
            message = json.loads(message_json)
            self._set_time(message["time"]["created"])
            self._begin(message)
            for part in parts:
                self.recorder.has_gap |= part is None
                with self._costing_only_itself():
                    self._part(message, json.loads(part or "{}"))

    @contextmanager
    def _costing_only_itself(self) -> Iterator[None]:
        try:
            yield
        except NOT_UNDERSTOOD:
            self.recorder.damaged_records += 1

    def _set_time(self, milliseconds: float) -> None:
        if not 0 < milliseconds < _LATEST_MILLISECONDS:
            raise ValueError(milliseconds)
        self.recorder.now = milliseconds / 1000

    def _begin(self, message: dict[str, Any]) -> None:
        recorder, error = self.recorder, message.get("error")
        if message["role"] == "user":
            recorder.in_plan_mode = message.get("agent") == "plan"
        elif message["role"] != "assistant":
            recorder.unknown_records += 1
        elif error and error["name"] == "MessageAbortedError":
            recorder.ending = "interrupted"
        elif error:
            details = error.get("data") or {}
            recorder.fail([details.get("statusCode"), details.get("message")])
        elif not message.get("summary"):
            recorder.ending = "finished" if message.get("finish") == "stop" else "open"
            if tokens := message.get("tokens", {}).get("total"):
                recorder.usage = Usage(int(tokens))

    def _part(self, message: dict[str, Any], part: dict[str, Any]) -> None:
        recorder = self.recorder
        if part.get("type") == "tool":
            self._tool(part["tool"], part["callID"], part["state"])
        elif part.get("type") != "text" or part.get("synthetic") or part.get("ignored"):
            return  # Such text comes from a plugin, such as ours, or from OpenCode itself.
        elif message["role"] == "user":
            self._prompt(part["text"])
        elif message.get("summary"):
            recorder.summary(part["text"], "compaction summary")
        else:
            recorder.message(part["text"])

    def _prompt(self, text: str) -> None:
        if skill := _SKILL_TRAILER.search(text):
            self.recorder.request(f"/{skill[2]} {text[skill.end() :].strip()}")
            self.recorder.skill(skill[1])
        else:
            self.recorder.request(text)
        self.recorder.ending = "open"

    def _tool(self, name: str, call_id: str, state: dict[str, Any]) -> None:
        recorder, arguments, details = self.recorder, state["input"], state.get("metadata") or {}
        if "time" in state:
            self._set_time(state["time"]["start"])
        recorder.note_call(name, is_pending=state["status"] in ("pending", "running"))
        if name == "bash" and "command" in arguments:
            recorder.start_command(call_id, arguments["command"], arguments.get("workdir"))
        if state["status"] == "completed":
            self._result(name, call_id, arguments, details, state.get("output", ""))
        elif state["status"] == "error" and not details.get("interrupted"):
            recorder.update_command(call_id, "refused")
            words = str(state.get("error")).partition("with the following feedback: ")[2]
            recorder.request(
                words, refused=f"{name} {arguments.get('command') or arguments.get('filePath', '')}"
            )

    def _result(
        self, name: str, call_id: str, arguments: dict[str, Any], details: dict[str, Any], output: str
    ) -> None:
        recorder = self.recorder
        match name:
            case "bash":
                recorder.update_command(call_id, "ended", details.get("exit"), output)
            case "read":
                recorder.open(arguments["filePath"])
            case "edit" | "write":
                recorder.edit(arguments["filePath"])
            case "apply_patch":
                for file in details["files"]:
                    is_gone = file.get("type") == "delete" or file.get("movePath")
                    recorder.edit(file["filePath"], "removed" if is_gone else "changed")
                    recorder.edit(file.get("movePath") or "")
            case "todowrite":
                todos = (todo for todo in arguments["todos"] if todo["status"] != "cancelled")
                recorder.todos((todo["content"], todo["status"]) for todo in todos)
            case "question":
                for asked, answers in zip(arguments["questions"], details["answers"], strict=False):
                    recorder.request(", ".join(answers), question=asked["question"])
            case _:
                recorder.tool_result(name, arguments, output)
