"""Writes small transcripts in Copilot CLI's shape."""

import sqlite3
import uuid
from contextlib import closing

from snapshots import new_session_id
from transcript_file import TranscriptFile


class CopilotTranscript(TranscriptFile):
    client = "copilot-cli"

    def __init__(self, home, cwd, *, ago=None, parent=None, branch="main"):
        self.id, self._before_prompts = new_session_id(), []
        self._agent = {"agentId": self.id} if parent else {}
        own = home / ".copilot" / "session-state" / self.id / "events.jsonl"
        super().__init__(parent.path if parent else own, cwd, ago)
        self.record(
            "subagent.started" if parent else "session.start", context={"cwd": str(cwd), "branch": branch}
        )

    def record(self, kind, **data):
        return self._append({"type": kind, "data": data} | self._agent)

    def ask(self, text):
        self._before_prompts.append(self.path.stat().st_size)
        return self.record("user.message", content=text, transformedContent=f"<now/>{text}")

    def take_back(self):
        """A rewind cuts the file."""
        self.path.write_bytes(self.path.read_bytes()[: self._before_prompts.pop()])
        return self

    def answer(self, text, tokens=1000):
        self.record("session.usage_record", usage={"inputTokens": tokens - 10, "outputTokens": 10})
        return self.record("assistant.message", content=text, toolRequests=[])

    def tool(self, name, arguments, output="ok", *, failed=False, **details):
        call = {"toolCallId": uuid.uuid4().hex}
        self.record("assistant.message", content="", toolRequests=[call])
        self.record("tool.execution_start", toolName=name, arguments=arguments, **call)
        return self.record(
            "tool.execution_complete", success=not failed, result={"content": output}, **call, **details
        )

    def edit(self, name, *, failed=False):
        return self.tool("edit", {}, failed=failed, fileEdits=[{"path": str(self.cwd / name)}])

    def run(self, command, code=0, output=""):
        output = f"{output}\n<shellId: 0 completed with exit code {code}>"
        return self.tool("bash", {"command": command}, output, shellExecution={"exitCode": code})

    def plan(self, step, status):
        with closing(sqlite3.connect(self.path.with_name("session.db"))) as database, database:
            database.executescript("DROP TABLE IF EXISTS todos; CREATE TABLE todos (title, status)")
            database.execute("INSERT INTO todos VALUES (?, ?)", [step, status.replace("completed", "done")])
        return self.tool("sql", {"query": "INSERT INTO todos ..."})

    def question(self, question, answer):
        return self.tool("ask_user", {"question": question}, f"User selected: {answer}")

    def save(self, checkpoint_id="unknown", *, failed=False):
        return self.tool("session-handoff-memory_checkpoint", {}, checkpoint_id, failed=failed)

    def open_thread(self, name):
        return self.tool("session-handoff-memory_resume", {"thread": name})

    def inject(self, text):
        self.record("hook.end", output={"additionalContext": text})
        self.record("user.message", content=text, source="skill-handoff")
        self.record("hook.end", output={"decision": "block", "reason": text})
        return self.record("user.message", content=text)

    def compact(self):
        return self.record("session.compaction_complete", summaryContent="<overview>A summary.</overview>")

    def interrupt(self):
        return self.record("abort")

    def fail(self, error="query"):
        return self.record("session.error", errorType=error, message="No answer.")

    def hit_limit(self):
        return self.fail("rate_limit")

    def hook_input(self, occasion):
        """Only the end of a turn names the transcript."""
        about = {"cwd": str(self.cwd), "session_id": self.id}
        if occasion == "stop":
            return {"hook_event_name": "Stop", "transcript_path": str(self.path)} | about
        if occasion == "prompt":
            return {"hook_event_name": "UserPromptSubmit"} | about
        return {
            "hook_event_name": "SessionStart",
            "source": "resume" if occasion == "resume" else "new",
        } | about
