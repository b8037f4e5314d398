"""Writes small transcripts in the clients' shapes. All writers take the same steps."""

import copy
import json
import re
import uuid

from snapshots import new_session_id
from transcript_copilot import CopilotTranscript
from transcript_file import TranscriptFile
from transcript_gemini import GeminiTranscript
from transcript_opencode import OpenCodeTranscript


class ClaudeTranscript(TranscriptFile):
    client = "claude-code"

    def __init__(self, home, cwd, *, ago=None, parent=None, scripted=False, branch="main"):
        self._last, self._before_prompts = None, []
        self._entrypoint = "sdk-cli" if scripted else "cli"
        self.id, self.branch, self._is_subagent = new_session_id(), branch, parent is not None
        folder = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd))
        if parent:
            folder = parent.path.with_suffix("") / "subagents"
        super().__init__(folder / f"{self.id}.jsonl", cwd, ago)

    def record(self, kind, **fields):
        common = {"isSidechain": self._is_subagent, "cwd": str(self.cwd), "gitBranch": self.branch}
        parent, self._last = self._last, str(uuid.uuid4())
        links = {"uuid": self._last, "parentUuid": parent, "entrypoint": self._entrypoint}
        return self._append({"type": kind} | fields | common | links)

    def take_back(self):
        """Rewind to before the latest prompt."""
        self._last = self._before_prompts.pop()
        return self

    def ask(self, text):
        self._before_prompts.append(self._last)
        return self.record("user", message={"content": text}, origin={"kind": "human"})

    def answer(self, text, tokens=1000):
        usage = {"input_tokens": 10, "cache_read_input_tokens": tokens - 10}
        return self.record("assistant", message={"content": [{"type": "text", "text": text}], "usage": usage})

    def tool(self, name, arguments, result="ok", *, failed=False, detail=None, call_id=None):
        call_id = call_id or f"toolu_{uuid.uuid4().hex}"
        call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        self.record("assistant", message={"content": [call], "usage": {}})
        if result is None:
            return self
        block = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": failed}
        return self.record("user", message={"content": [block]}, toolUseResult=detail)

    def edit(self, name, *, failed=False):
        return self.tool(
            "Edit", {"file_path": str(self.cwd / name)}, failed=failed, detail={"structuredPatch": []}
        )

    def run(self, command, code=0, output=""):
        result = f"Exit code {code}\n{output}" if code else output
        return self.tool("Bash", {"command": command}, result, failed=code != 0)

    def outlive_time_out(self, command):
        detail = {"backgroundTaskId": "b1", "timedOutAfterMs": 120_000}
        return self.tool("Bash", {"command": command}, "Moved on.", detail=detail, call_id="toolu_slow")

    def end_in_background(self, code):
        summary = f"<summary>Background command ended (exit code {code})</summary>"
        text = f"<task-notification><tool-use-id>toolu_slow</tool-use-id>{summary}</task-notification>"
        return self.record("user", message={"content": text}, origin={"kind": "task-notification"})

    def plan(self, step, status):
        return self.tool("TodoWrite", {"todos": [{"content": step, "status": status}]})

    def save(self, checkpoint_id="unknown", *, failed=False):
        result = json.dumps({"checkpoint_id": checkpoint_id, "git_status": "disabled"})
        return self.tool("mcp__session-handoff__memory_checkpoint", {}, result, failed=failed)

    def open_thread(self, name):
        return self.tool("mcp__session-handoff__memory_resume", {"thread": name}, "{}")

    def inject(self, text):
        self.record("user", message={"content": text}, isMeta=True)
        self.record("user", message={"content": text}, origin={"kind": "task-notification"})
        self.record("user", message={"content": f"<local-command-stdout>{text}</local-command-stdout>"})
        self.record("user", message={"content": f"<system-reminder>{text}</system-reminder>"})
        return self.record("attachment", attachment={"type": "hook_additional_context", "content": [text]})

    def slash(self, name, arguments=None, *, order=("message", "name", "args")):
        parts = {"message": name, "name": f"/{name}", "args": arguments}
        tags = (f"<command-{tag}>{parts[tag]}</command-{tag}>" for tag in order if parts[tag] is not None)
        self.ask("\n".join(tags))
        return self.record("user", message={"content": "The command's own long prompt."}, isMeta=True)

    def compact(self):
        self.record("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
        return self.record("user", message={"content": "A summary."}, isCompactSummary=True)

    def interrupt(self):
        return self.record(
            "user", message={"content": [{"type": "text", "text": "[Request interrupted by user]"}]}
        )

    def fail(self, error="server_error"):
        message = {"model": "<synthetic>", "content": [{"type": "text", "text": "API Error"}]}
        return self.record("assistant", message=message, isApiErrorMessage=True, error=error)

    def hit_limit(self):
        return self.fail("rate_limit")


class CodexTranscript(TranscriptFile):
    client = "codex"
    mode = "paginated"
    _inherited = 0

    def __init__(self, home, cwd, *, ago=None, parent=None, scripted=False, branch="main"):
        self.id = new_session_id()
        name = f"rollout-2026-01-02T03-04-05-{self.id}.jsonl"
        super().__init__(home / ".codex" / "sessions" / "2026" / "01" / "02" / name, cwd, ago)
        source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}} if parent else "cli"
        source = "exec" if scripted else source
        meta = {"id": self.id, "cwd": str(cwd), "source": source, "history_mode": self.mode}
        self.record("session_meta", **meta, git={"branch": branch})

    def record(self, kind, **payload):
        return self._append({"type": kind, "payload": payload})

    def event(self, kind, **fields):
        return self.record("event_msg", type=kind, **fields)

    def call(self, name, arguments, output):
        """A direct tool call, and its output."""
        call = {"call_id": uuid.uuid4().hex}
        self.record("response_item", type="function_call", name=name, arguments=json.dumps(arguments), **call)
        return self.record("response_item", type="function_call_output", output=output, **call)

    def take_back(self):
        """Esc Esc before the latest prompt: the thread goes on in a new file."""
        lines = self.path.read_bytes().splitlines()
        kept = max(number for number, line in enumerate(lines) if b'"task_started"' in line)
        self.path = self.path.with_stem(f"{self.path.stem}_{new_session_id()}")
        base = {"thread_id": self.id, "end_ordinal_exclusive": kept}
        return self.record("session_meta", id=self.id, cwd=str(self.cwd), source="cli", history_base=base)

    def fork(self):
        """`/fork`: a new thread, whose file only points at the records so far."""
        fork, kept = copy.copy(self), self._inherited + len(self.path.read_bytes().splitlines())
        fork.id, fork._inherited = new_session_id(), kept
        base = {"thread_id": self.id, "end_ordinal_exclusive": kept}
        fork.path = self.path.with_name(self.path.name.replace(self.id, fork.id))
        meta = {"id": fork.id, "forked_from_id": self.id, "cwd": str(self.cwd), "source": "cli"}
        return fork.record("session_meta", **meta, base_instructions="x" * 20_000, history_base=base)

    def _item(self, kind, **fields):
        return self.event("item_completed", item={"type": kind} | fields)

    def ask(self, text, mode="default"):
        self.event("task_started", collaboration_mode_kind=mode)
        return self._said("UserMessage", text)

    def answer(self, text, tokens=1000, used_percent=5):
        self._said("AgentMessage", text)
        info = {"last_token_usage": {"total_tokens": tokens}, "model_context_window": 1_000_000}
        self.event("token_count", info=info, rate_limits={"primary": {"used_percent": used_percent}})
        return self.event("task_complete")

    def propose(self, plan):
        return self._item("Plan", text=plan).event("task_complete")

    def _said(self, kind, text):
        return self._item(kind, content=[{"type": "text", "text": text}])

    def edit(self, name, *, failed=False):
        changes = {str(self.cwd / name): {"type": "update", "move_path": None}}
        return self._item("FileChange", changes=changes, status="failed" if failed else "completed")

    def run(self, command, code=0, output=""):
        argv = ["/bin/bash", "-lc", command]
        return self._item("CommandExecution", command=argv, exit_code=code, aggregated_output=output)

    def plan(self, step, status):
        arguments = json.dumps({"plan": [{"step": step, "status": status}]})
        return self.record("response_item", type="function_call", name="update_plan", arguments=arguments)

    def save(self, checkpoint_id="unknown", *, failed=False):
        result = {
            "content": [{"text": json.dumps({"checkpoint_id": checkpoint_id, "git_status": "disabled"})}],
            "isError": failed,
        }
        return self._saved(result)

    def open_thread(self, name):
        call = {"tool": "memory_resume", "arguments": {"thread": name}}
        return self._item("McpToolCall", **call, status="completed", result={"content": []})

    def _saved(self, result):
        return self._item("McpToolCall", tool="memory_checkpoint", status="completed", result=result)

    def inject(self, text):
        for role in ("user", "developer"):
            self.record("response_item", type="message", role=role, content=[{"text": text}])
        return self._item("HookPrompt", fragments=[{"text": text}])

    def compact(self):
        return self.record("compacted", message="A summary.", replacement_history=[])

    def interrupt(self):
        return self.event("turn_aborted", reason="interrupted")

    def fail(self, error="internal_server_error"):
        return self.event("task_complete", error={"codex_error_info": error})

    def hit_limit(self):
        return self.fail("usage_limit_exceeded")


class LegacyCodexTranscript(CodexTranscript):
    mode = "legacy"

    def _said(self, kind, text):
        return self.event("user_message" if kind == "UserMessage" else "agent_message", message=text)

    def edit(self, name, *, failed=False):
        return self.event("patch_apply_end", changes={str(self.cwd / name): {}}, success=not failed)

    def take_back(self):
        return self.event("thread_rolled_back", num_turns=1)

    def _script(self, code, output):
        self.record("response_item", type="custom_tool_call", name="exec", call_id="c", input=code)
        blocks = [{"text": "Script completed\n"}, {"text": json.dumps(output)}]
        return self.record("response_item", type="custom_tool_call_output", call_id="c", output=blocks)

    def run(self, command, code=0, output=""):
        script = f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))"
        return self._script(script, {"exit_code": code, "output": output})

    def plan(self, step, status):
        return self._script(f'tools.update_plan({{plan: [{{step: "{step}", status: "{status}"}}]}})', {})

    def _saved(self, result):
        return self.event(
            "mcp_tool_call_end", invocation={"tool": "memory_checkpoint"}, result={"Ok": result}
        )


LINE_WRITERS = [ClaudeTranscript, CodexTranscript, LegacyCodexTranscript, GeminiTranscript, CopilotTranscript]
WRITERS = [*LINE_WRITERS, OpenCodeTranscript]
