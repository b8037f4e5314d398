"""Codex's rollouts, `sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`, in both history formats."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from session_handoff_store.config import client_home

from . import disk
from .record import SAVE_TOOL, Reader, Source, outcome

_HEAD_BYTES = 2048
_MAX_PEEKS = 20_000
_ID_LENGTH = 36
_ANCESTOR = re.compile(rb'"(?:session_id|parent_thread_id)": ?"([^"]+)"')
_HELPER = re.compile(rb'"source": ?\{ ?"(subagent|internal)"')
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_CWD = re.compile(f'"cwd": ?({_STRING})'.encode())
# In code mode, some calls are recorded only inside the JavaScript that made them.
_SCRIPTED_COMMAND = re.compile(rf'exec_command\(\s*\{{\s*"?cmd"?\s*:\s*({_STRING})')
_SCRIPTED_STEP = re.compile(rf'"?step"?\s*:\s*({_STRING})\s*,\s*"?status"?\s*:\s*"(\w+)"')
_EXIT_CODE = re.compile(
    r'(?:"exit_code":\s*|^Process exited with code |^Exit code: )(-?\d{1,9})', re.MULTILINE
)


class Codex(Reader):
    NAME = "codex"
    MARKS = (b'"UserMessage"', b'"user_message"', b'"changes"', b'_checkpoint"')

    def __init__(self) -> None:
        super().__init__()
        self._is_legacy = False

    @classmethod
    def find(cls, root: Path, belongs: Callable[[str], bool], since: float, limit: int) -> list[Source]:
        sources: list[Source] = []
        subagents: dict[str | None, list[str]] = {}
        for modified, path, head in _rollouts(since):
            # Without parsing the first record, which is long.
            if (cwd := _CWD.search(head)) and not belongs(_unquoted(cwd[1])):
                continue
            if _HELPER.search(head):
                subagents.setdefault(_started_by(path, head), []).append(path)
            elif len(sources) < limit:
                thread = _thread_id(path)
                sources.append(Source(cls, path, thread, modified, subagents.setdefault(thread, [])))
        return sources

    @classmethod
    def subagents_of(cls, path: str, since: float) -> list[str]:
        return [file for _, file, head in _rollouts(since) if _started_by(file, head) == _thread_id(path)]

    @classmethod
    def wrote(cls, path: str) -> bool:
        return b'"session_meta"' in disk.peek(path, 200)

    @staticmethod
    def continue_turn(message: str) -> dict[str, Any]:
        return {"decision": "block", "reason": message}

    def take(self, record: dict[str, Any]) -> None:
        payload = record["payload"]
        match record["type"]:
            case "session_meta":
                self._is_legacy = payload.get("history_mode") != "paginated"
                self.move_to(payload["cwd"], (payload.get("git") or {}).get("branch"))
            case "turn_context":
                self.move_to(payload["cwd"], self.branches.get(payload["cwd"]))
            case "compacted":
                self.context_tokens = 0
            case "response_item":
                self._raw_item(payload)
            case "event_msg" if payload["type"] == "item_completed":
                self._step(payload["item"])
            case "event_msg":
                self._turn(payload)
                self._step(payload)

    def _turn(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "task_started":
                self.ending = "open"
                self.in_plan_mode = event.get("collaboration_mode_kind") == "plan"
            case "turn_aborted":
                self.ending = "interrupted"
            case "task_complete" if event.get("error"):
                self.ending = "error"
                if re.search("usage_limit|rate_limit|429", str(event["error"].get("codex_error_info"))):
                    self.ending = "limit"
            case "task_complete":
                self.ending = "finished"
            case "token_count":
                limits = [(event.get("rate_limits") or {}).get(name) for name in ("primary", "secondary")]
                self.usage_percent = max(
                    (float(x["used_percent"]) for x in limits if x), default=self.usage_percent
                )
                self.context_tokens = int(event["info"]["last_token_usage"]["total_tokens"])
                self.context_window = int(event["info"]["model_context_window"])

    def _step(self, step: dict[str, Any]) -> None:
        """An item of the paginated format, or its legacy event."""
        match step["type"]:
            case "UserMessage":
                self._request(_text(step["content"]))
            case "user_message":
                self._request(step["message"])
            case "AgentMessage":
                self.add("answer", _text(step["content"]))
            case "agent_message":
                self.add("answer", step["message"])
            case "FileChange" | "patch_apply_end" if step.get("success", step.get("status") == "completed"):
                for path, change in step["changes"].items():
                    self.add("edit", path)
                    self.add("edit", change.get("move_path"))
            case "CommandExecution":
                self.add("command", step["command"][-1], outcome(step.get("exit_code")))
                for commands in self.running.values():
                    commands[:] = [command for command in commands if command != step["command"][-1]]
            case "McpToolCall" if step["tool"] == SAVE_TOOL and step["status"] == "completed":
                self._saved(step["result"])
            case "mcp_tool_call_end" if step["invocation"]["tool"] == SAVE_TOOL:
                self._saved(step["result"]["Ok"])

    def _request(self, text: str) -> None:
        # The editor extension puts its own context before the user's words.
        self.add("request", text.rpartition("## My request for Codex:")[2])

    def _saved(self, result: dict[str, Any]) -> None:
        if not result.get("isError"):
            self.add("save", _text(result["content"]))

    def _raw_item(self, item: dict[str, Any]) -> None:
        """Plans, running commands, and all commands of the legacy format have no event of their own."""
        match item["type"], item.get("name"):
            case "function_call", "update_plan":
                self.set_plan(
                    (step["step"], step["status"]) for step in json.loads(item["arguments"])["plan"]
                )
            case "function_call", "exec_command" | "shell_command" | "shell":
                arguments = json.loads(item["arguments"])
                command = arguments.get("cmd") or arguments["command"]
                self.running[item["call_id"]] = [command if isinstance(command, str) else command[-1]]
            case "custom_tool_call", "exec":
                script = item["input"]
                if "update_plan(" in script and (steps := _SCRIPTED_STEP.findall(script)):
                    self.set_plan((json.loads(step), status) for step, status in steps)
                self.running[item["call_id"]] = list(map(json.loads, _SCRIPTED_COMMAND.findall(script)))
            case "function_call_output" | "custom_tool_call_output", _:
                commands = self.running.pop(item["call_id"], [])
                if commands and self._is_legacy:
                    codes = list(map(int, _EXIT_CODE.findall(_text(item["output"]))))
                    paired = codes if len(codes) == len(commands) else [None] * len(commands)
                    for command, code in zip(commands, paired, strict=True):
                        self.add("command", command, outcome(code))


@functools.lru_cache(maxsize=1000)
def _unquoted(string: bytes) -> str:
    try:
        return str(json.loads(string))
    except ValueError:
        return ""


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(b["text"] for b in content if "text" in b)


def _thread_id(path: str) -> str:
    return path.removesuffix(".jsonl")[-_ID_LENGTH:]


def _rollouts(since: float) -> Iterator[tuple[float, str, bytes]]:
    """The time, path and first bytes of each: no name tells which project a rollout is about."""
    files = disk.newest_first(disk.walk(client_home(Codex.NAME) / "sessions"), since)
    for modified, path in files[:_MAX_PEEKS]:
        yield modified, path, disk.peek(path, _HEAD_BYTES)


def _started_by(path: str, head: bytes) -> str | None:
    """The user's own thread that a subagent works for, however deeply it is nested."""
    ids = (found.decode(errors="replace") for found in _ANCESTOR.findall(head))
    return next((each for each in ids if each != _thread_id(path)), None) if _HELPER.search(head) else None
