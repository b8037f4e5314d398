"""What OpenCode's rows mean. A message is one prompt or one model request, and its parts are its content."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..jsonl import NOT_UNDERSTOOD
from ..recorder import Recorder
from ..session import Usage

_LATEST_MILLISECONDS = 2**35 * 1000
# A skill is stored as its whole text, with these two lines and then the user's own words at the end.
_SKILL_TRAILER = re.compile(r"\nBase directory for this skill: [^\n]*?([^/\\\n]+)\nRelative paths[^\n]*")


class Parser:
    def __init__(self, session: dict[str, Any]) -> None:
        self.recorder = Recorder()
        self.recorder.move_to(session.get("directory"))
        # `opencode run` forbids the agent to ask, since nobody could answer.
        self.recorder.is_scripted = '"question"' in str(session.get("permission")) and not session.get(
            "parent_id"
        )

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
        elif part.get("type") != "text" or part.get("synthetic"):
            return  # Synthetic text comes from a plugin, such as ours, or from OpenCode itself.
        elif message["role"] == "user":
            recorder.request(_as_typed(part["text"]))
            recorder.ending = "open"
        elif message.get("summary"):
            recorder.summary(part["text"], "compaction summary")
        else:
            recorder.message(part["text"])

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
            case "edit" | "write":
                recorder.edit(arguments["filePath"])
            case "apply_patch":
                for file in details["files"]:
                    recorder.edit(file["filePath"])
                    recorder.edit(file.get("movePath") or "")
            case "todowrite":
                todos = (todo for todo in arguments["todos"] if todo["status"] != "cancelled")
                recorder.todos((todo["content"], todo["status"]) for todo in todos)
            case "question":
                for asked, answers in zip(arguments["questions"], details["answers"], strict=False):
                    recorder.request(", ".join(answers), question=asked["question"])
            case _:
                recorder.tool_result(name, arguments, output)


def _as_typed(prompt: str) -> str:
    skill = _SKILL_TRAILER.search(prompt)
    return f"/{skill[1]} {prompt[skill.end() :].strip()}" if skill else prompt
