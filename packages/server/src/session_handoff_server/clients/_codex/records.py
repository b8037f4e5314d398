"""What the records of Codex's rollouts mean, in both history formats."""

import json
import re
from typing import Any

from .._recorder import SAVE_TOOL, Recorder, outcome
from .folders import NAME

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
# In code mode, some calls are recorded only inside the JavaScript that made them.
_SCRIPTED_COMMAND = re.compile(rf'exec_command\(\s*\{{\s*"?cmd"?\s*:\s*({_STRING})')
_SCRIPTED_STEP = re.compile(rf'"?step"?\s*:\s*({_STRING})\s*,\s*"?status"?\s*:\s*"(\w+)"')
_EXIT_CODE = re.compile(
    r'(?:"exit_code":\s*|^Process exited with code |^Exit code: )(-?\d{1,9})', re.MULTILINE
)


class Parser:
    noise: tuple[bytes, ...] = ()
    marks: tuple[bytes, ...] = (b'"UserMessage"', b'"user_message"', b'"changes"', b'_checkpoint"')

    def __init__(self) -> None:
        self.recorder = Recorder(NAME)
        self._is_legacy = False

    def take(self, record: dict[str, Any]) -> None:
        payload = record["payload"]
        match record["type"]:
            case "session_meta":
                self._is_legacy = payload.get("history_mode") != "paginated"
                self.recorder.move_to(payload["cwd"], (payload.get("git") or {}).get("branch"))
            case "turn_context":
                self.recorder.move_to(payload["cwd"], self.recorder.branches.get(payload["cwd"]))
            case "compacted":
                self.recorder.usage = self.recorder.usage._replace(context_tokens=0)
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
                self.recorder.ending = "open"
                self.recorder.in_plan_mode = event.get("collaboration_mode_kind") == "plan"
            case "turn_aborted":
                self.recorder.ending = "interrupted"
            case "task_complete" if event.get("error"):
                self.recorder.ending = "error"
                if re.search("usage_limit|rate_limit|429", str(event["error"].get("codex_error_info"))):
                    self.recorder.ending = "limit"
            case "task_complete":
                self.recorder.ending = "finished"
            case "token_count":
                self._count(event)

    def _count(self, event: dict[str, Any]) -> None:
        recorder = self.recorder
        limits = [(event.get("rate_limits") or {}).get(name) for name in ("primary", "secondary")]
        if percents := [float(limit["used_percent"]) for limit in limits if limit]:
            recorder.usage = recorder.usage._replace(limit_percent=max(percents))
        if info := event.get("info"):
            recorder.usage = recorder.usage._replace(
                context_tokens=int(info["last_token_usage"]["total_tokens"]),
                context_window=int(info.get("model_context_window") or 0),
            )

    def _step(self, step: dict[str, Any]) -> None:
        """An item of the paginated format, or its legacy event."""
        match step["type"]:
            case "UserMessage":
                self._request(_text(step["content"]))
            case "user_message":
                self._request(step["message"])
            case "AgentMessage":
                self.recorder.add("answer", _text(step["content"]))
            case "agent_message":
                self.recorder.add("answer", step["message"])
            case "FileChange" | "patch_apply_end" if step.get("success", step.get("status") == "completed"):
                for path, change in step["changes"].items():
                    self.recorder.add("edit", path)
                    self.recorder.add("edit", change.get("move_path"))
            case "CommandExecution":
                self.recorder.add("command", step["command"][-1], outcome(step.get("exit_code")))
                for commands in self.recorder.running.values():
                    commands[:] = [command for command in commands if command != step["command"][-1]]
            case "McpToolCall" if step["tool"] == SAVE_TOOL and step["status"] == "completed":
                self._saved(step["result"])
            case "mcp_tool_call_end" if step["invocation"]["tool"] == SAVE_TOOL:
                self._saved(step["result"]["Ok"])

    def _request(self, text: str) -> None:
        # The editor extension puts its own context before the user's words.
        self.recorder.add("request", text.rpartition("## My request for Codex:")[2])

    def _saved(self, result: dict[str, Any]) -> None:
        if not result.get("isError"):
            self.recorder.add("save", _text(result["content"]))

    def _raw_item(self, item: dict[str, Any]) -> None:
        """Plans, running commands, and all commands of the legacy format have no event of their own."""
        match item["type"], item.get("name"):
            case "function_call", "update_plan":
                self.recorder.set_plan(
                    (step["step"], step["status"]) for step in json.loads(item["arguments"])["plan"]
                )
            case "function_call", "exec_command" | "shell_command" | "shell":
                arguments = json.loads(item["arguments"])
                command = arguments.get("cmd") or arguments["command"]
                self.recorder.running[item["call_id"]] = [
                    command if isinstance(command, str) else command[-1]
                ]
            case "custom_tool_call", "exec":
                script = item["input"]
                if "update_plan(" in script and (steps := _SCRIPTED_STEP.findall(script)):
                    self.recorder.set_plan((json.loads(step), status) for step, status in steps)
                self.recorder.running[item["call_id"]] = list(
                    map(json.loads, _SCRIPTED_COMMAND.findall(script))
                )
            case "function_call_output" | "custom_tool_call_output", _:
                commands = self.recorder.running.pop(item["call_id"], [])
                if commands and self._is_legacy:
                    codes = list(map(int, _EXIT_CODE.findall(_text(item["output"]))))
                    paired = codes if len(codes) == len(commands) else [None] * len(commands)
                    for command, code in zip(commands, paired, strict=True):
                        self.recorder.add("command", command, outcome(code))


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(b["text"] for b in content if "text" in b)
