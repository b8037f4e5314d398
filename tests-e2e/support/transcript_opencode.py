"""Writes small sessions into a database in OpenCode's shape."""

import json
import sqlite3
import time
import uuid
from contextlib import closing
from datetime import timedelta

import clock
from snapshots import new_session_id

TABLES = """
    CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, permission, revert, time_updated);
    CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, time_updated, data);
"""


class OpenCodeTranscript:
    client = "opencode"

    def __init__(self, home, cwd, *, ago=None, parent=None, scripted=False, branch=None):
        digits = new_session_id().replace("-", "")
        self.id, self.cwd, self.ago = (
            f"ses_{digits[:20]}AbCdEf{digits[-3:]}",
            cwd,
            ago or timedelta(),
        )
        self.path, self._prompts = home / ".local" / "share" / "opencode" / "opencode.db", []
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(TABLES)
        permission = '[{"permission": "question", "action": "deny"}]' if scripted else None
        self._insert("session", self.id, parent and parent.id, str(cwd), permission, None, self._now())

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(statement, values)
        clock.touch(self.path)
        clock.tick()
        return self

    def _insert(self, table, *values):
        self.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def _now(self):
        time.sleep(0.001)  # Its times are whole milliseconds, and steps must not share one.
        return int((time.time() - self.ago.total_seconds()) * 1000)

    def record(self, role, *parts, **fields):
        now, self._last = self._now(), f"msg_{time.time_ns()}"
        message = {"role": role, "time": {"created": now}} | fields
        self._insert("message", self._last, self.id, now, now, json.dumps(message))
        for part in parts:
            self._insert("part", f"prt_{time.time_ns()}", self._last, self.id, now, json.dumps(part))
        return self.execute("UPDATE session SET time_updated = ? WHERE id = ?", now, self.id)

    def ask(self, text):
        # What was undone goes for good with the next prompt.
        undone = "SELECT json_extract(revert, '$.messageID') FROM session WHERE id = ?1"
        self.execute(f"DELETE FROM message WHERE session_id = ?1 AND id >= ({undone})", self.id)
        self.execute("UPDATE session SET revert = NULL WHERE id = ?", self.id)
        self.record("user", {"type": "text", "text": text})
        self._prompts.append(self._last)
        return self

    def take_back(self):
        revert = json.dumps({"messageID": self._prompts.pop()})
        return self.execute("UPDATE session SET revert = ? WHERE id = ?", revert, self.id)

    def answer(self, text, tokens=1000):
        return self.record(
            "assistant", {"type": "text", "text": text}, finish="stop", tokens={"total": tokens}
        )

    def tool(self, name, arguments, output="ok", *, failed=False, **details):
        """Without an output, the call is still pending."""
        status = "running" if output is None else "error" if failed else "completed"
        state = {"status": status, "input": arguments, "output": output, "metadata": details}
        return self.record(
            "assistant", {"type": "tool", "tool": name, "callID": uuid.uuid4().hex, "state": state}
        )

    def edit(self, name, *, failed=False):
        return self.tool("edit", {"filePath": str(name)}, failed=failed)

    def run(self, command, code=0, output=""):
        return self.tool("bash", {"command": command}, output, exit=code)

    def plan(self, step, status):
        return self.tool("todowrite", {"todos": [{"content": step, "status": status}]})

    def question(self, question, answer):
        return self.tool("question", {"questions": [{"question": question}]}, answers=[[answer]])

    def save(self, checkpoint_id="unknown", *, failed=False):
        return self.tool("session-handoff_memory_checkpoint", {}, checkpoint_id, failed=failed)

    def open_thread(self, name):
        return self.tool("session-handoff_memory_resume", {"thread": name})

    def inject(self, text):
        return self.record("user", {"type": "text", "text": text, "synthetic": True})

    def compact(self):
        self.record("user", {"type": "compaction"}, summary={"diffs": []})
        return self.record("assistant", {"type": "text", "text": "A summary."}, summary=True, finish="stop")

    def interrupt(self):
        return self.record("assistant", error={"name": "MessageAbortedError"})

    def fail(self, status=500):
        return self.record("assistant", error={"name": "APIError", "data": {"statusCode": status}})

    def hit_limit(self):
        return self.fail(429)

    def hook_input(self, occasion):
        events = {"prompt": "prompted", "resume": "prompted", "stop": "turn_ended", "compact": "compacted"}
        return {"event": events.get(occasion, "started"), "cwd": str(self.cwd), "session_id": self.id}
