"""Writes small transcripts in Gemini CLI's shape."""

import json
import uuid
import zlib

from snapshots import new_session_id
from transcript_file import TranscriptFile


class GeminiTranscript(TranscriptFile):
    client = "gemini-cli"

    def __init__(self, home, cwd, *, ago=None, parent=None, branch=None):
        self.id, self._prompts = new_session_id(), []
        project = home / ".gemini" / "tmp" / f"{cwd.name}-{zlib.crc32(bytes(cwd)):010}"
        path = project / "chats" / f"session-2026-01-02T03-04-{self.id[:8]}.jsonl"
        super().__init__(parent.path.parent / parent.id / f"{self.id}.jsonl" if parent else path, cwd, ago)
        (project / "chats").mkdir(parents=True, exist_ok=True)
        (project / ".project_root").write_text(str(cwd), "utf-8")
        self._append({"sessionId": self.id, "kind": "subagent" if parent else "main"})
        self.record("user", [{"text": "<session_context>Today is Friday.</session_context>"}])

    def record(self, kind, content=None, **fields):
        return self._append({"id": str(uuid.uuid4()), "type": kind, "content": content} | fields)

    def ask(self, text):
        self._prompts.append(str(uuid.uuid4()))
        return self.record("user", [{"text": text}], id=self._prompts[-1])

    def take_back(self):
        return self._append({"$rewindTo": self._prompts.pop()})

    def answer(self, text, tokens=1000):
        return self.record("gemini", text, tokens={"total": tokens})

    def tool(self, name, arguments, output="ok", *, failed=False):
        """The message is written three times, as it grows. Without an output, the call is still pending."""
        message, call = str(uuid.uuid4()), {"id": uuid.uuid4().hex, "name": name, "args": arguments}
        self.record("gemini", "", id=message)
        self.record("gemini", "", id=message, toolCalls=[call | {"status": "scheduled"}])
        if output is None:
            return self
        result = [{"functionResponse": {"response": {"error" if failed else "output": output}}}]
        ended = call | {"status": "error" if failed else "success", "result": result}
        return self.record("gemini", "", id=message, toolCalls=[ended]).record("user", result)

    def edit(self, name, *, failed=False):
        return self.tool("replace", {"file_path": str(name)}, failed=failed)

    def run(self, command, code=0, output=""):
        lines = [f"Output: {output or '(empty)'}", *([f"Exit Code: {code}"] if code else [])]
        wrapped = "\n".join(["<untrusted_context>", *lines, "Process Group PGID: 7", "</untrusted_context>"])
        return self.tool("run_shell_command", {"command": command}, wrapped)

    def plan(self, step, status):
        return self.tool("write_todos", {"todos": [{"description": step, "status": status}]})

    def question(self, question, answer):
        return self.tool(
            "ask_user", {"questions": [{"question": question}]}, json.dumps({"answers": {"0": answer}})
        )

    def save(self, checkpoint_id="unknown", *, failed=False):
        return self.tool("mcp_session-handoff_memory_checkpoint", {}, checkpoint_id, failed=failed)

    def open_thread(self, name):
        return self.tool("mcp_session-handoff_memory_resume", {"thread": name})

    def inject(self, text):
        self.record("info", text)
        return self.record("user", [{"text": f"<hook_context>{text}</hook_context>"}])

    def compact(self):
        self.record("user", [{"text": "<state_snapshot>A summary.</state_snapshot>"}])
        self.record("gemini", [{"text": "Got it. Thanks for the additional context!"}])
        return self._append({"$patch": {"removeIds": self._prompts}})

    def interrupt(self):
        return self.record("info", "Request cancelled.")

    def fail(self, error="Internal error"):
        return self.record("error", f"[API Error: {error}]")

    def hit_limit(self):
        return self.fail("You have exhausted your daily quota on this model.")

    def hook_input(self, occasion):
        events = {"prompt": "BeforeAgent", "stop": "AfterAgent"}
        about = {"cwd": str(self.cwd), "session_id": self.id, "transcript_path": str(self.path)}
        return {"hook_event_name": events.get(occasion, "SessionStart"), "source": occasion} | about
