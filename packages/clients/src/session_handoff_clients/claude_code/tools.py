"""What Claude Code's tool calls and their results mean."""

import re
from typing import Any

from ..recorder import Recorder, text_of
from .prompts import tag

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


class Tools:
    """Pairs each call with its result."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._calls: dict[str, tuple[str, dict[str, Any]]] = {}
        self._tasks: dict[str, tuple[str, str]] = {}
        self._background: dict[str, str] = {}
        """The call that began each background task."""

    def call(self, block: dict[str, Any]) -> None:
        name, arguments = str(block["name"]), dict(block["input"])
        self._recorder.call_ids.append(block["id"])
        self._calls[block["id"]] = (name, arguments)
        if name in _SHELLS:
            self._recorder.start_command(block["id"], arguments["command"])
        elif name == "ExitPlanMode":
            self._recorder.plan(arguments.get("plan", ""))

    def result(self, block: dict[str, Any], record: dict[str, Any]) -> None:
        name, arguments = self._calls.pop(block["tool_use_id"], ("", {}))
        text = text_of(block.get("content") or "")
        detail = record["toolUseResult"] if isinstance(record.get("toolUseResult"), dict) else {}
        if block.get("is_error"):
            self._error(block["tool_use_id"], text)
            self._refusal(name, arguments, _words_with_refusal(record, text))
        elif name in _SHELLS:
            self._shell_result(block["tool_use_id"], arguments, text, detail)
        elif name in _EDITORS:
            self._recorder.edit(arguments.get("file_path") or arguments["notebook_path"])
        elif name.startswith("mcp__"):
            self._recorder.tool_result(name, arguments, text)
        else:
            self._other_result(name, arguments, detail)

    def notify(self, notification: str) -> None:
        """A background task has ended."""
        call_id = tag(notification, "tool-use-id") or self._background.get(tag(notification, "task-id"))
        codes = re.findall(r"exit code:? (\d{1,9})", tag(notification, "summary"))
        self._recorder.update_command(call_id, "ended", int(codes[-1]) if codes else None)

    def _error(self, call_id: str, text: str) -> None:
        if code := re.match(r"(?:Error: )?Exit code (\d{1,9})", text):
            self._recorder.update_command(call_id, "ended", int(code[1]), text[code.end() :])
        else:
            self._recorder.update_command(call_id, "refused")

    def _refusal(self, name: str, arguments: dict[str, Any], words: str) -> None:
        target = arguments.get("command") or arguments.get("file_path") or ""
        self._recorder.request(words, refused="the plan" if name == "ExitPlanMode" else f"{name} {target}")

    def _shell_result(
        self, call_id: str, arguments: dict[str, Any], text: str, detail: dict[str, Any]
    ) -> None:
        announced = re.match(r"Command [^\n]{0,120}background[^\n]{0,20}? ID: (\w+)", text)
        task = detail.get("backgroundTaskId") or (announced and announced[1])
        if task or arguments.get("run_in_background"):
            self._background[str(task)] = call_id
            self._recorder.update_command(call_id, "background")
            return
        output = text.partition("Shell cwd was reset to ")[0]
        # With an interpretation, the status was not 0, but Claude Code took it for an answer, as from grep.
        is_zero = not (detail.get("returnCodeInterpretation") or detail.get("interrupted"))
        self._recorder.update_command(call_id, "ended", 0 if is_zero else None, output)

    def _other_result(self, name: str, arguments: dict[str, Any], detail: dict[str, Any]) -> None:
        match name:
            case "AskUserQuestion":
                for question, answer in detail["answers"].items():
                    self._recorder.request(str(answer), question=question)
            case "ExitPlanMode":
                self._recorder.plan(detail.get("plan") or arguments["plan"], is_approved=True)
            case "TodoWrite":
                self._recorder.todos((todo["content"], todo["status"]) for todo in arguments["todos"])
            case "TaskCreate":
                self._set_task(detail["task"]["id"], arguments["subject"], "pending")
            case "TaskUpdate" if str(arguments["taskId"]) in self._tasks:
                subject, status = self._tasks[str(arguments["taskId"])]
                self._set_task(
                    arguments["taskId"], arguments.get("subject", subject), arguments.get("status", status)
                )
            case "TaskOutput" | "BashOutput":
                self._task_output(detail.get("task") or detail)

    def _set_task(self, task_id: object, subject: str, status: str) -> None:
        self._tasks[str(task_id)] = (str(subject), str(status))
        self._recorder.todos(task for task in self._tasks.values() if task[1] != "deleted")

    def _task_output(self, task: dict[str, Any]) -> None:
        call_id = self._background.get(task.get("task_id") or task.get("shellId") or "")
        if task.get("exitCode") is not None:
            output = task.get("output") or task.get("stdout") or ""
            self._recorder.update_command(call_id, "ended", task["exitCode"], output)


def _words_with_refusal(record: dict[str, Any], result: str) -> str:
    """Older versions have the user's words only in the result. A command's output must not pass for them."""
    opening, _, words = result.partition("the user said:")
    is_refusal = opening.startswith(("The user doesn't want to", "The tool use was rejected"))
    if feedback := record.get("userFeedback"):
        words, is_refusal = str(feedback), True
    # Claude Code itself words some refusals, as when the user would rather talk than answer.
    is_typed = not words.lstrip().startswith("The user ")
    return words.partition("\n\nNote: ")[0] if is_refusal and is_typed else ""
