"""What the records of Codex's rollouts mean, in both history formats."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from ..disk import path_of
from ..jsonl import seconds
from ..recorder import Recorder, text_of
from ..session import Plan

_PATCH_SUCCESS = "Success. Updated the following files:"
_IMPORT_END = "<EXTERNAL SESSION IMPORTED>"
_PLAN_OPENING = r"PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below to accomplish .*\n"
# The command `/init` is recorded as the prompt that it stands for, with no mark.
_INIT_PROMPT = "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\n"

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
# In code mode, calls are recorded only inside the JavaScript that made them.
_SCRIPTED_CALL = (
    rf'exec_command\(\s*\{{\s*"?cmd"?\s*:\s*({_STRING})|write_stdin\(\s*\{{\s*"?session_id"?\s*:\s*(\d+)'
)
_SCRIPTED_STEP = rf'"?step"?\s*:\s*({_STRING})\s*,\s*"?status"?\s*:\s*"(\w+)"'


class Parser:
    """Follows the conversation: who said what, and how each turn ended."""

    noise: tuple[bytes, ...] = ()

    def __init__(self) -> None:
        self.recorder = Recorder()
        self._commands = _Commands(self.recorder)
        self._goal = ""
        self._marks: dict[int, int] = {}
        """The recorder's mark before each record of the thread, by the record's ordinal."""
        self._turns: list[int] = []
        """The recorder's mark before each of the user's turns."""
        self._asked: dict[str, list[dict[str, str]]] = {}
        """The questions of each call that waits for the user."""
        self._answered: set[str] = set()
        self._patches: set[str] = set()

    def take(self, record: dict[str, Any]) -> None:
        recorder, payload = self.recorder, record["payload"]
        recorder.now = seconds(record["timestamp"])
        self._note_position(record)
        match record["type"]:
            case "session_meta":
                recorder.move_to(payload["cwd"])
                recorder.branch = (payload.get("git") or {}).get("branch")
                recorder.is_scripted = payload.get("source") == "exec"
                recorder.is_subagent = "subagent" in str(payload.get("source"))
                if payload.get("forked_from_id"):
                    recorder.ending = "finished"  # How its parent's last turn ended is not the fork's affair.
            case "turn_context":
                recorder.move_to(payload["cwd"])
            case "compacted":
                recorder.usage = recorder.usage._replace(context_tokens=0)
                recorder.summary(_without_preamble(payload.get("message") or ""), "compaction summary")
            case "retained_context":
                for each in payload.get("questions", ()):
                    self._answer(each["question"], str(each["answer"]))
            case "response_item":
                self._raw_item(payload)
            case "event_msg" if payload["type"] == "item_completed":
                self._step(payload["item"])
            case "event_msg":
                self._turn(payload)
            case _:
                recorder.unknown_records += 1

    def _note_position(self, record: dict[str, Any]) -> None:
        """A thread's next file says how many of the records so far still count."""
        if base := record["type"] == "session_meta" and record["payload"].get("history_base"):
            for ordinal in [each for each in self._marks if each >= base["end_ordinal_exclusive"]]:
                self.recorder.rewind(self._marks.pop(ordinal))
        self._marks[int(record.get("ordinal", len(self._marks)))] = self.recorder.mark()

    def _turn(self, event: dict[str, Any]) -> None:
        recorder = self.recorder
        match event["type"]:
            case "task_started":
                recorder.ending = "open"
                recorder.in_plan_mode = event.get("collaboration_mode_kind") == "plan"
            case "turn_aborted":
                recorder.ending = "interrupted"
            case "error":
                recorder.fail(event)
            case "task_complete" if event.get("error"):
                recorder.fail(event["error"])
            case "task_complete" if recorder.ending not in ("limit", "error"):
                recorder.ending = "finished"
            case "thread_rolled_back" if taken_back := self._turns[::-1][: event["num_turns"]]:
                recorder.rewind(taken_back[-1])
                del self._turns[-len(taken_back) :]
            case "thread_goal_updated" if event["goal"]["objective"] != self._goal:
                self._goal = event["goal"]["objective"]
                recorder.request(f"/goal {self._goal}")
            case "token_count":
                self._count(event)
            case _:
                self._step(event)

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
            case "UserMessage" | "user_message":
                self._request(text_of(step.get("content") or step["message"]))
            case "AgentMessage" | "agent_message":
                self._message(text_of(step.get("content") or step["message"]))
            case "Plan":
                self.recorder.plan(step["text"])
            case "FileChange" | "patch_apply_end" if step.get("success", step.get("status") == "completed"):
                for path, change in step["changes"].items():
                    is_gone = change.get("type") == "delete" or change.get("move_path")
                    self.recorder.edit(path, "removed" if is_gone else "changed")
                    self.recorder.edit(change.get("move_path") or "")
            case "CommandExecution" | "exec_command_end":
                self._commands.ended(step)
            case "McpToolCall" if step["status"] == "completed":
                self._tool_result(step, step["result"])
            case "mcp_tool_call_end" if "Ok" in step["result"]:
                self._tool_result(step["invocation"], step["result"]["Ok"])
            case _:
                self.recorder.unknown_records += 1

    def _message(self, text: str) -> None:
        if text.strip() == _IMPORT_END:
            # All before it is a copy of another client's session, with every record dated at the import.
            self.recorder.rewind(0)
            self.recorder.ending = "finished"
        else:
            self.recorder.message(text)

    def _request(self, text: str) -> None:
        # The editor extension puts its own context before the user's words.
        *context, words = re.split(r"(?m)^## My request(?: for Codex)?:", text, maxsplit=1)
        attached = "".join(context).partition("# Files mentioned by the user:")[2].partition("\n# ")[0]
        files = re.findall(r"(?m)^## .+?: (.+)", attached)
        words = words.strip() + (f" [with the files {', '.join(files)}]" if files else "")
        if words.startswith("<hook_prompt"):
            return
        self._turns.append(self.recorder.mark())
        if opening := re.match(_PLAN_OPENING, words):
            self.recorder.start_on(words[opening.end() :])
        elif words == "Implement the plan." and (plan := self.recorder.last(Plan)):
            self.recorder.start_on(plan.text)
        else:
            self.recorder.request("/init" if words.startswith(_INIT_PROMPT) else words)
        self.recorder.ending = "open"

    def _answer(self, question: str, answer: str) -> None:
        """Newer versions record an answer twice: as the tool's output, and as a record of its own."""
        if question not in self._answered:
            self._answered.add(question)
            self.recorder.request(answer, question=question)

    def _tool_result(self, call: dict[str, Any], result: dict[str, Any]) -> None:
        if not result.get("isError"):
            self.recorder.tool_result(call["tool"], call.get("arguments") or {}, text_of(result["content"]))

    def _raw_item(self, item: dict[str, Any]) -> None:
        """To-do lists, running commands, and much else in older versions have no event of their own."""
        match item["type"], item.get("name"):
            case "function_call", "update_plan":
                steps = json.loads(item["arguments"])["plan"]
                self.recorder.todos((step["step"], step["status"]) for step in steps)
            case "function_call", "exec_command" | "shell_command" | "shell":
                self._commands.call(item["call_id"], json.loads(item["arguments"]))
            case "function_call", "write_stdin":
                self._commands.poll(item["call_id"], json.loads(item["arguments"]))
            case "function_call", "request_user_input":
                self._answered.clear()
                self._asked[item["call_id"]] = json.loads(item["arguments"])["questions"]
            case "custom_tool_call", "apply_patch":
                self._patches.add(item["call_id"])
            case "custom_tool_call", "exec":
                self._script(item["call_id"], item["input"])
            case "function_call_output" | "custom_tool_call_output", _:
                self._output(item["call_id"], text_of(item["output"]))

    def _script(self, call_id: str, script: str) -> None:
        if "update_plan(" in script and (steps := re.findall(_SCRIPTED_STEP, script)):
            self.recorder.todos((json.loads(step), status) for step, status in steps)
        self._commands.script(call_id, script)

    def _output(self, call_id: str, text: str) -> None:
        self._commands.output(call_id, text)
        if call_id in self._patches:
            report = json.loads(text)["output"] if text.startswith("{") else text
            for letter, path in re.findall(r"(?m)^([AMD]) (.+)", report.partition(_PATCH_SUCCESS)[2]):
                self.recorder.edit(path, "removed" if letter == "D" else "changed")
        for asked in self._asked.pop(call_id, ()):
            self._answer(asked["question"], ", ".join(json.loads(text)["answers"][asked["id"]]["answers"]))


def _without_preamble(summary: str) -> str:
    return summary.partition("\n")[2] if summary.startswith("Another language model") else summary


class _Result(NamedTuple):
    exit_code: object = None
    process: object = None
    output: str = ""


class _Commands:
    """Follows each command from its call to its real end.

    A command shows as a raw call and its output, and in most versions also as an event when it ends.
    A slow one answers with a process id, and ends in the output of a later `write_stdin`.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._awaited: dict[str, list[object]] = {}
        """The keys of the commands that each call's output will tell of."""
        self._processes: dict[str, object] = {}
        self._unfinished: dict[object, str] = {}

    def call(self, call_id: str, arguments: dict[str, Any]) -> None:
        """A direct call that starts a command."""
        self._start(
            call_id, _script_of(arguments.get("cmd") or arguments["command"]), arguments.get("workdir")
        )
        self._awaited[call_id] = [call_id]

    def poll(self, call_id: str, arguments: dict[str, Any]) -> None:
        """A direct call that waits for a slow command."""
        self._awaited[call_id] = [self._processes.get(str(arguments["session_id"]))]

    def script(self, call_id: str, script: str) -> None:
        """JavaScript that may start commands, and wait for slow ones."""
        keys = self._awaited[call_id] = []
        for command, process in re.findall(_SCRIPTED_CALL, script):
            key = (call_id, len(keys)) if command else self._processes.get(process)
            keys.append(key)
            if command:
                self._start(key, json.loads(command), None)

    def output(self, call_id: str, text: str) -> None:
        """The output of a call."""
        keys = self._awaited.pop(call_id, [])
        results = _results(text) if keys else []
        if len(results) != len(keys):
            # The script printed something of its own, so only an event can tell how its commands ended.
            for key in keys:
                self._recorder.update_command(key, "background")
            return
        for key, result in zip(keys, results, strict=True):
            if result.process is not None and result.exit_code is None:
                self._processes[str(result.process)] = key
                self._recorder.update_command(key, "background", None, result.output)
            else:
                self._end(key, result.exit_code, result.output)

    def ended(self, event: dict[str, Any]) -> None:
        """The event at a command's end. In code mode its id is not the call's, but its text is the same."""
        text = _script_of(event["command"])
        key = event.get("call_id") or event.get("id") or object()
        if self._recorder.command(key) is None:
            key = next((each for each, began in reversed(self._unfinished.items()) if began == text), key)
        if self._recorder.command(key) is None:
            self._start(key, text, None)
        if folder := event.get("cwd"):
            self._recorder.place_command(key, path_of(folder))
        if event.get("status") == "declined":
            self._unfinished.pop(key, None)
            self._recorder.update_command(key, "refused")
        else:
            self._end(key, event.get("exit_code"), event.get("aggregated_output") or "")

    def _start(self, key: object, text: str, folder: str | None) -> None:
        self._recorder.start_command(key, text, folder)
        self._unfinished[key] = text

    def _end(self, key: object, exit_code: object, output: str) -> None:
        self._unfinished.pop(key, None)
        self._recorder.update_command(key, "ended", exit_code, output)


def _script_of(command: str | list[str]) -> str:
    """A command's text. As a list it is mostly a shell, its flag, and the script."""
    if isinstance(command, str):
        return command
    is_shell_call = len(command) >= 3 and command[-2].lower() in ("-lc", "-c", "-command")
    return command[-1] if is_shell_call else " ".join(command)


def _results(text: str) -> list[_Result]:
    """Direct calls answer with a header and the output. Scripts, and old versions, print JSON."""
    header, _, output = text.partition("Output:\n")
    if code := re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,9})", header):
        return [_Result(exit_code=int(code[1]), output=output)]
    if process := re.search(r"(?m)^Process running with session ID (\d+)", header):
        return [_Result(process=process[1], output=output)]
    results = []
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError):
                printed = json.loads(line)
                exit_code = printed.get("metadata", printed).get("exit_code")
                results.append(_Result(exit_code, printed.get("session_id"), str(printed.get("output", ""))))
    return results
