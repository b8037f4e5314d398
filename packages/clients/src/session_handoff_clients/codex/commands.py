"""Follows each of Codex's commands from its call to its real end.

A command shows as a raw call and its output, and in most versions also as an event when it ends.
A slow one answers with a process id, and ends in the output of a later `write_stdin`.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..recorder import Recorder

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
# In code mode, calls are recorded only inside the JavaScript that made them.
_SCRIPTED_CALL = (
    rf'exec_command\(\s*\{{\s*"?cmd"?\s*:\s*({_STRING})|write_stdin\(\s*\{{\s*"?session_id"?\s*:\s*(\d+)'
)


class _Result(NamedTuple):
    exit_code: object = None
    process: object = None
    output: str = ""


class Commands:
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
            self._recorder.place_command(key, unquote(folder[7:]) if folder.startswith("file://") else folder)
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
