"""Finds and reads Gemini CLI's transcripts: `tmp/<launch folder's name>/chats/session-<time>-<id>.jsonl`."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import disk, jsonl
from ..jsonl import seconds
from ..recorder import Recorder, text_of
from ..search import Search, Source, source_of
from ..session import Session, Summary, Usage
from . import REPLY_TO_SUMMARY, home

_HEAD_BYTES = 4096
_PLAN_BYTES = 200_000

_EDITORS = ("replace", "write_file")
_SHELL = "run_shell_command"
_ENDED = ("success", "error", "cancelled")
_HOOK_CONTEXT = re.compile(r"(?s)<hook_context>.*?(</hook_context>|\Z)")
_ATTACHED_FILES = "\n--- Content from referenced files ---"
_LEFT_PLAN_MODE = "User has manually exited Plan Mode."
_OWN_PLAN_FILE = r"\.gemini[/\\]tmp[/\\].+[/\\]plans[/\\]"
_STATUS_LINES = re.compile(
    r"(?:\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]{1,200}){1,4}\Z"
)


def find(search: Search) -> Iterator[Source]:
    files: list[os.DirEntry[str]] = []
    for project in _projects(search.home):
        folder = _launch_folder(project.path)
        if search.is_inside(folder) or search.is_nearby(folder):
            files += disk.listing(Path(project.path, "chats"))
    for file in disk.newest_first(files, search.since):
        if search.may_hold(_folder_of(file.path), file.path):
            yield _source(file)


def locate(transcript: str) -> Source:
    return _source(disk.File(0, transcript, 0))


def read(source: Source) -> Session:
    folder = _folder_of(source.path)
    return jsonl.read(source, lambda: _Parser(folder))


def glance(transcript: str) -> Session:
    return jsonl.glance(transcript, lambda: _Parser(_folder_of(transcript)))


def _projects(folder: Path) -> list[os.DirEntry[str]]:
    """Under its macOS sandbox, Gemini CLI keeps them in `~/.cache/.gemini`."""
    # The folder that we are given has its links resolved, so its parent may not be the user's home.
    user_home = home().parent if os.path.realpath(home()) == str(folder) else folder.parent
    return [*disk.listing(folder / "tmp"), *disk.listing(user_home / ".cache" / ".gemini" / "tmp")]


def _source(file: disk.File) -> Source:
    # The file's name has only the start of the id. The subagents' folder has all of it.
    found = re.search(rb'"sessionId": ?"([\w-]+)"', disk.peek(file.path, _HEAD_BYTES))
    session_id = found[1].decode() if found else Path(file.path).stem
    subagents = disk.newest_first(disk.listing(Path(file.path).parent / session_id), since=0)
    return source_of(file, session_id, subagents)


def _folder_of(transcript: str) -> str:
    return _launch_folder(str(Path(transcript).parent.parent))


def _launch_folder(project: str) -> str:
    return os.fsdecode(disk.peek(os.path.join(project, ".project_root"), _HEAD_BYTES)).strip()


class _Parser:
    """What the records mean. A message is written again, under the same id, each time that it grows."""

    noise: tuple[bytes, ...] = (b'{"$set":{"lastUpdated"', b'"content":[{"functionResponse"')

    def __init__(self, folder: str) -> None:
        self.recorder = Recorder()
        self.recorder.move_to(folder)
        self._marks: dict[str, int] = {}
        """Where each message began, for a rewind."""
        self._told: set[str] = set()
        """The messages whose words are recorded, and the calls whose results are."""
        self._is_copying = False
        """After its summary, a compaction writes the turns that it keeps once more, under new ids."""

    def take(self, record: dict[str, Any]) -> None:
        match record:
            case {"$rewindTo": message_id}:
                self.recorder.rewind(self._marks[message_id])
                self.recorder.ending = "finished"
            case {"$set": {"messages": messages}}:
                for message in messages:
                    if message["id"] not in self._marks:
                        self._message(message)
            case {"id": _, "type": _}:
                self._message(record)
            case {"$set": _} | {"$patch": _} | {"sessionId": _}:
                # A patch ends a compaction. It removes what was summed up, but that work still happened.
                self._is_copying = False
            case _:
                self.recorder.unknown_records += 1

    def _message(self, message: dict[str, Any]) -> None:
        recorder = self.recorder
        recorder.now = seconds(message["timestamp"])
        is_new = message["id"] not in self._marks
        self._marks.setdefault(message["id"], recorder.mark())
        # The patch may be in a part that goes unread. But only a real reply has a count of tokens.
        self._is_copying &= "tokens" not in message
        if self._is_copying:
            return
        text = _as_shown(message)
        match message["type"]:
            case "gemini":
                self._reply(message, text)
            case "user" if is_new:
                self._prompt(text)
            case "error" if "API Error" in text:
                recorder.fail(text)
            case "info" if text == "Request cancelled.":
                recorder.ending = "interrupted"
            case "info" if text == "Switched to Plan Mode.":
                recorder.in_plan_mode = True

    def _prompt(self, text: str) -> None:
        typed = _HOOK_CONTEXT.sub("", text).partition(_ATTACHED_FILES)[0].strip()
        if typed.startswith(("<state_snapshot>", "<scratchpad>")):
            gist = re.sub(r"</?\w+>", " ", typed.rpartition("<state_snapshot>")[2])
            self.recorder.summary(gist, "compaction summary")
        elif typed.startswith(_LEFT_PLAN_MODE):
            self.recorder.in_plan_mode = False
        elif typed and not typed.startswith(("<session_context>", "System: ")):
            self.recorder.request(typed)
            self.recorder.ending = "open"

    def _reply(self, message: dict[str, Any], text: str) -> None:
        recorder = self.recorder
        if text == REPLY_TO_SUMMARY and recorder.last(Summary):
            self._is_copying = True
            return
        if text and message["id"] not in self._told:
            self._told.add(message["id"])
            recorder.message(text)
        calls = message.get("toolCalls") or []
        recorder.ending = "finished" if text and not calls else "open"
        if tokens := message.get("tokens"):
            recorder.usage = Usage(int(tokens["total"]))
        for call in calls:
            if call["id"] not in self._told:
                self._call(call)

    def _call(self, call: dict[str, Any]) -> None:
        recorder, name, arguments = self.recorder, call["name"], call["args"]
        recorder.now = seconds(call["timestamp"]) if "timestamp" in call else recorder.now
        recorder.note_call(name, is_pending=call["status"] not in _ENDED)
        if name == _SHELL and not recorder.command(call["id"]):
            recorder.start_command(call["id"], arguments["command"], arguments.get("dir_path"))
        if call["status"] not in _ENDED:
            return
        self._told.add(call["id"])
        if call["status"] == "error" and "You are in Plan Mode" in str(call.get("result")):
            recorder.in_plan_mode = True
        if name == _SHELL:
            self._shell_result(call["id"], _output_of(call))
        elif name in _EDITORS and call["status"] == "success":
            self._edit(call)
        elif call["status"] == "success":
            self._result(name, arguments, _output_of(call))
        elif name in _EDITORS and call["status"] == "error":
            self.recorder.edit(arguments["file_path"], "failed")

    def _edit(self, call: dict[str, Any]) -> None:
        """In plan mode, the agent can write only its plan. A bare name then means a file of Gemini CLI's."""
        path, shown = call["args"]["file_path"], call.get("resultDisplay")
        written = shown.get("filePath", path) if isinstance(shown, dict) else path
        self.recorder.in_plan_mode = bool(re.search(_OWN_PLAN_FILE, written))
        if not self.recorder.in_plan_mode:
            self.recorder.edit(path)

    def _plan_verdict(self, output: str) -> None:
        """The transcript names the plan's file, and does not hold its final text."""
        is_approved = output.startswith("Plan approved.")
        self.recorder.in_plan_mode = not is_approved
        if paths := re.findall(r"(?m)^The (?:approved implementation )?plan is stored at: (.+)", output):
            plan = disk.peek(paths[-1], _PLAN_BYTES).decode(errors="replace")
            self.recorder.plan(plan, is_approved=is_approved)
        if feedback := re.match(r"(?s)Plan rejected\. User feedback: (.*)\n\nThe plan is stored at", output):
            self.recorder.request(feedback[1], refused="the plan")

    def _result(self, name: str, arguments: dict[str, Any], output: str) -> None:
        if name == "enter_plan_mode":
            self.recorder.in_plan_mode = output.startswith("Switching to Plan mode")
        elif name == "exit_plan_mode":
            self._plan_verdict(output)
        elif name == "read_file":
            self.recorder.open(arguments["file_path"])
        elif name == "write_todos":
            todos = (todo for todo in arguments["todos"] if todo["status"] != "cancelled")
            self.recorder.todos((todo["description"], todo["status"]) for todo in todos)
        elif name == "ask_user" and output.startswith("{"):
            for number, answer in json.loads(output)["answers"].items():
                self.recorder.request(str(answer), question=arguments["questions"][int(number)]["question"])
        else:
            self.recorder.tool_result(name, arguments, output)

    def _shell_result(self, call_id: str, output: str) -> None:
        """A failed command is a "success" too. Only the last lines show a status other than 0."""
        if output.startswith("Output: "):
            found = _STATUS_LINES.search(output, max(len(output) - 1000, 0))
            status = found[0] if found else ""
            printed = output.removesuffix(status).removeprefix("Output: ").removeprefix("(empty)")
            self.recorder.update_command(call_id, "ended", _exit_code(status), printed)
        elif output.startswith(("Command moved to background", "Command is running in background")):
            self.recorder.update_command(call_id, "background")
        elif output:
            self.recorder.update_command(call_id, "ended", None, output)  # It timed out, or was cut short.
        else:
            self.recorder.update_command(call_id, "refused")


def _as_shown(message: dict[str, Any]) -> str:
    """A command shows as it was typed. But our reminder shows as the prompt whose turn it prolongs."""
    sent = text_of(message.get("content") or "")
    return sent if sent.startswith("Session Handoff: ") else text_of(message.get("displayContent") or sent)


def _output_of(call: dict[str, Any]) -> str:
    responses = (
        part["functionResponse"]["response"]
        for part in call.get("result") or []
        if "functionResponse" in part
    )
    output = "\n".join(response.get("output", "") for response in responses).strip()
    return output.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()


def _exit_code(status: str) -> int | None:
    if codes := re.findall(r"Exit Code: (\d{1,9})", status):
        return int(codes[-1])
    return 0 if "PGID" in status and "Signal: " not in status else None
