"""Claude Code's transcripts: `projects/<launch folder>/<session id>.jsonl`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from session_handoff_store.config import client_home

from . import disk
from .record import SAVE_TOOL, Reader, Source, outcome

_PEEK_BYTES = 200_000
_EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_NOT_TYPED = ("<command-", "<local-command-", "<bash-", "<task-notification", "<teammate-message")
_INJECTED = re.compile(r"<(system-reminder|ide_\w+)>.*?(</\1>|\Z)", re.DOTALL)
_SLASH_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>\s*<command-args>(.+)</command-args>", re.S)


class ClaudeCode(Reader):
    NAME = "claude-code"
    NOISE = (b'{"type":"api-request', b'{"type":"file-history')
    MARKS = (
        b'"promptSource"',
        b'"human"',
        b'"file_path"',
        b'"structuredPatch"',
        b'_checkpoint"',
        b"git_status",
    )

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, tuple[str, dict[str, Any]]] = {}

    @classmethod
    def find(cls, root: Path, belongs: Callable[[str], bool], since: float, limit: int) -> list[Source]:
        # A folder is named after where the session was launched: in the worktree, or above it.
        below, above = _squeezed(str(root))[:100], {_squeezed(str(parent)) for parent in root.parents}
        folders = [
            folder
            for folder in disk.listing(client_home(cls.NAME) / "projects")
            if (name := _squeezed(folder.name)).startswith(below) or name in above
        ]
        spellings = {json.dumps(str(root), ensure_ascii=escaped)[:-1] for escaped in (False, True)}
        mentions = [(start + end).encode(errors="replace") for start in spellings for end in '"/\\']
        sources = []
        for modified, path in disk.newest_first((e for f in folders for e in disk.listing(f.path)), since):
            # The session may have been here and left again, so any recent mention will do.
            tail = disk.peek(path, -_PEEK_BYTES)
            if b'"cwd"' not in tail or any(mention in tail for mention in mentions):
                sources.append(Source(cls, path, Path(path).stem, modified, cls.subagents_of(path, since)))
                if len(sources) == limit:
                    break
        return sources

    @classmethod
    def subagents_of(cls, path: str, since: float) -> list[str]:
        files = disk.newest_first(disk.walk(Path(path.removesuffix(".jsonl"), "subagents")), since)
        return [file for _, file in files]

    @classmethod
    def wrote(cls, path: str) -> bool:
        return path.endswith(".jsonl")

    @staticmethod
    def continue_turn(message: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": message}}

    def take(self, record: dict[str, Any]) -> None:
        is_main = not record.get("isSidechain")
        self.move_to(record.get("cwd"), record.get("gitBranch"))
        match record["type"]:
            case "assistant":
                self._assistant(record, is_main=is_main)
            case "user":
                self._user(record, is_main=is_main)
            case "attachment" if is_main and record["attachment"]["type"] == "queued_command":
                if record["attachment"].get("commandMode", "prompt") == "prompt":
                    self._request(record["attachment"], _text(record["attachment"]["prompt"]))
            case "system" if record["subtype"] == "compact_boundary":
                self.context_tokens = 0
            case "system" if record["subtype"] in ("turn_duration", "stop_hook_summary"):
                self.ending = "finished" if self.ending == "open" else self.ending

    def _assistant(self, record: dict[str, Any], *, is_main: bool) -> None:
        message = record["message"]
        if record.get("isApiErrorMessage"):
            if is_main:
                self.ending = "limit" if record.get("error") in ("rate_limit", "billing_error") else "error"
            return
        if message.get("model") == "<synthetic>":
            return
        calls = [block for block in message["content"] if block["type"] == "tool_use"]
        for call in calls:
            self.call_ids.add(call["id"])
            self._calls[call["id"]] = (str(call["name"]), dict(call["input"]))
            if call["name"] == "Bash":
                self.running[call["id"]] = [call["input"]["command"]]
        if is_main:
            self.add("answer", _text(message["content"]))
            self.ending = "open" if calls or message.get("stop_reason") == "tool_use" else "finished"
            usage = message["usage"]
            parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
            self.context_tokens = sum(int(usage.get(part) or 0) for part in parts)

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
            self.ending = "interrupted"
            return
        if origin and text.startswith("<command-") and (command := _SLASH_COMMAND.search(text)):
            text = f"{command[1]} {command[2]}"
        if text and not text.startswith(_NOT_TYPED):
            self.add("request", text)
            self.ending = "open"

    def _result(self, result: dict[str, Any], record: dict[str, Any]) -> None:
        name, arguments = self._calls.pop(result["tool_use_id"])
        if name == "Bash":
            self.running.pop(result["tool_use_id"], None)
            self.add("command", arguments["command"], _bash_outcome(result, arguments))
        elif result.get("is_error"):
            return
        elif name in _EDIT_TOOLS:
            self.add("edit", arguments.get("file_path") or arguments["notebook_path"])
        elif name.endswith(f"__{SAVE_TOOL}"):
            self.add("save", _text(result["content"]))
        elif name == "TodoWrite":
            self.set_plan((todo["content"], todo["status"]) for todo in arguments["todos"])
        elif name == "TaskCreate":
            self.plan[str(record["toolUseResult"]["task"]["id"])] = (str(arguments["subject"]), "pending")
            self.add("plan", "changed")
        elif name == "TaskUpdate":
            task = str(arguments["taskId"])
            self.plan[task] = (self.plan[task][0], str(arguments["status"]))
            self.add("plan", "changed")


def _bash_outcome(result: dict[str, Any], arguments: dict[str, Any]) -> str:
    if not result.get("is_error"):
        return "started in the background" if arguments.get("run_in_background") else outcome(0)
    code = re.match(r"Exit code (\d{1,9})", _text(result["content"]))
    return outcome(int(code[1])) if code else "refused or stopped"


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


def _squeezed(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", name).rstrip("-")
