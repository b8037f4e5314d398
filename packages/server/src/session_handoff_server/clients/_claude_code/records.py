"""What the records of Claude Code's transcripts mean."""

import re
from typing import Any

from .._recorder import SAVE_TOOL, Recorder, outcome
from .._session import Usage
from .folders import NAME

_EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_NOT_TYPED = ("<command-", "<local-command-", "<bash-", "<task-notification", "<teammate-message")
_INJECTED = re.compile(r"<(system-reminder|ide_\w+)>.*?(</\1>|\Z)", re.DOTALL)
_SLASH_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>\s*<command-args>(.+)</command-args>", re.S)


class Parser:
    noise: tuple[bytes, ...] = (b'{"type":"api-request', b'{"type":"file-history')
    marks: tuple[bytes, ...] = (
        b'"promptSource"',
        b'"human"',
        b'"file_path"',
        b'"structuredPatch"',
        b'_checkpoint"',
        b"git_status",
    )

    def __init__(self) -> None:
        self.recorder = Recorder(NAME)
        self._calls: dict[str, tuple[str, dict[str, Any]]] = {}

    def take(self, record: dict[str, Any]) -> None:
        is_main = not record.get("isSidechain")
        self.recorder.move_to(record.get("cwd"), record.get("gitBranch"))
        match record["type"]:
            case "assistant":
                self._assistant(record, is_main=is_main)
            case "user":
                self._user(record, is_main=is_main)
            case "attachment" if is_main and record["attachment"]["type"] == "queued_command":
                if record["attachment"].get("commandMode", "prompt") == "prompt":
                    self._request(record["attachment"], _text(record["attachment"]["prompt"]))
            case "system" if record["subtype"] == "compact_boundary":
                self.recorder.usage = Usage()
            case "system" if record["subtype"] in ("turn_duration", "stop_hook_summary"):
                self.recorder.ending = "finished" if self.recorder.ending == "open" else self.recorder.ending

    def _assistant(self, record: dict[str, Any], *, is_main: bool) -> None:
        message = record["message"]
        if record.get("isApiErrorMessage"):
            if is_main:
                self.recorder.ending = (
                    "limit" if record.get("error") in ("rate_limit", "billing_error") else "error"
                )
            return
        if message.get("model") == "<synthetic>":
            return
        calls = [block for block in message["content"] if block["type"] == "tool_use"]
        for call in calls:
            self.recorder.call_ids.add(call["id"])
            self._calls[call["id"]] = (str(call["name"]), dict(call["input"]))
            if call["name"] == "Bash":
                self.recorder.running[call["id"]] = [call["input"]["command"]]
        if is_main:
            self.recorder.add("answer", _text(message["content"]))
            self.recorder.ending = "open" if calls or message.get("stop_reason") == "tool_use" else "finished"
            usage = message["usage"]
            parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
            self.recorder.usage = Usage(context_tokens=sum(int(usage.get(part) or 0) for part in parts))

    def _user(self, record: dict[str, Any], *, is_main: bool) -> None:
        content = record["message"]["content"]
        results = [] if isinstance(content, str) else [b for b in content if b["type"] == "tool_result"]
        for result in results:
            self._result(result, record)
        if is_main and not results and not record.get("isCompactSummary"):
            self._request(record, _text(content))

    def _request(self, record: dict[str, Any], text: str) -> None:
        origin = (record.get("origin") or {}).get("kind")
        if record.get("isMeta") or origin not in (None, "human"):
            return
        text = _INJECTED.sub("", text).strip()
        if text.startswith("[Request interrupted"):
            self.recorder.ending = "interrupted"
            return
        if origin and text.startswith("<command-") and (command := _SLASH_COMMAND.search(text)):
            text = f"{command[1]} {command[2]}"
        if text and not text.startswith(_NOT_TYPED):
            self.recorder.add("request", text)
            self.recorder.ending = "open"

    def _result(self, result: dict[str, Any], record: dict[str, Any]) -> None:
        name, arguments = self._calls.pop(result["tool_use_id"])
        if name == "Bash":
            self.recorder.running.pop(result["tool_use_id"], None)
            self.recorder.add("command", arguments["command"], _bash_outcome(result, arguments))
        elif result.get("is_error"):
            return
        elif name in _EDIT_TOOLS:
            self.recorder.add("edit", arguments.get("file_path") or arguments["notebook_path"])
        elif name.endswith(f"__{SAVE_TOOL}"):
            self.recorder.add("save", _text(result["content"]))
        elif name == "TodoWrite":
            self.recorder.set_plan((todo["content"], todo["status"]) for todo in arguments["todos"])
        elif name == "TaskCreate":
            self.recorder.plan[str(record["toolUseResult"]["task"]["id"])] = (
                str(arguments["subject"]),
                "pending",
            )
            self.recorder.add("plan", "changed")
        elif name == "TaskUpdate":
            task = str(arguments["taskId"])
            self.recorder.plan[task] = (self.recorder.plan[task][0], str(arguments["status"]))
            self.recorder.add("plan", "changed")


def _bash_outcome(result: dict[str, Any], arguments: dict[str, Any]) -> str:
    if not result.get("is_error"):
        return "started in the background" if arguments.get("run_in_background") else outcome(0)
    code = re.match(r"Exit code (\d{1,9})", _text(result["content"]))
    return outcome(int(code[1])) if code else "refused or stopped"


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")
