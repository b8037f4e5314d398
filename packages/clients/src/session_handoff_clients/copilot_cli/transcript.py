"""Finds and reads Copilot CLI's transcripts: `session-state/<session id>/events.jsonl`, for all projects."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import disk, jsonl
from ..jsonl import seconds
from ..recorder import Recorder
from ..search import Search, Source
from ..session import Session, Todo, Todos, Usage
from . import EVENTS, SESSIONS

_HEAD_BYTES = 16_000
_MAX_TODOS = 200

_SHELLS = ("bash", "powershell")
_SHELL_READERS = ("read_bash", "read_powershell")
_CHANGES_TODOS = re.compile(r"(?i)\b(?:insert|update|delete)\b[^;]{0,40}?\btodos\b")
_SHELL_TRAILER = re.compile(r"<(?:[^<>\n]{0,40}shellId: ([\w-]+)|exited)([^<>]{0,400})>\s*\Z")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)")
_PLAN_FEEDBACK = re.compile(
    r"(?s)Plan not approved\. User feedback:(.*?)(?:Please update the plan[^\n]*\s*)?\Z"
)
_KNOWN_FAMILIES = ("session", "assistant", "tool", "hook", "user", "subagent", "permission", "skill")


def find(search: Search) -> Iterator[Source]:
    paths = (Path(folder.path, EVENTS) for folder in disk.listing(search.home / SESSIONS))
    for file in disk.newest_first(paths, search.since):
        began_in = disk.first_folder(disk.peek(file.path, _HEAD_BYTES))
        if began_in is None or search.may_hold(began_in, file.path):
            yield locate(file.path)._replace(modified=file.modified, size=file.size)


def locate(transcript: str) -> Source:
    return Source(transcript, Path(transcript).parent.name)


def read(source: Source) -> Session:
    session = jsonl.read(source, _Parser)
    # The transcript shows only when the list was last changed. The list itself is in a database.
    changes = session.of(Todos)
    if not changes:
        return session
    todos = _todos(os.path.join(os.path.dirname(source.path), "session.db"))
    events = (each._replace(items=todos) if each is changes[-1] else each for each in session.events)
    return session._replace(
        events=tuple(each for each in events if not isinstance(each, Todos) or each.items)
    )


def glance(transcript: str) -> Session:
    return jsonl.glance(transcript, _Parser)


def _todos(database: str) -> tuple[Todo, ...]:
    """The model keeps its to-do list in a database of the session's own."""
    if not os.path.exists(database):
        return ()  # Most sessions have none, and need not load SQLite.
    with disk.open_database(database) as connection:
        rows = connection.execute("SELECT title, status FROM todos ORDER BY rowid LIMIT ?", [_MAX_TODOS])
        return tuple(
            Todo(str(title), "completed" if state == "done" else str(state)) for title, state in rows
        )
    return ()


class _Parser:
    """What the records mean."""

    noise: tuple[bytes, ...] = (b'{"type":"system.', b'{"type":"model.', b'{"type":"hook.start"')

    def __init__(self) -> None:
        self.recorder = Recorder()
        self._calls: dict[str, tuple[str, dict[str, Any]]] = {}
        """The name and the arguments of each call that has not ended."""
        self._shells: dict[str, str] = {}
        """The call that each shell is running."""
        self._hooks_reason: object = None
        self._plan_file = ""

    def take(self, record: dict[str, Any]) -> None:
        kind, data = record["type"], record["data"]
        self.recorder.now = seconds(record["timestamp"])
        is_subagents = bool(record.get("agentId") or data.get("parentToolCallId"))
        if kind == "tool.execution_start":
            self._start_call(data, is_subagents=is_subagents)
        elif kind == "tool.execution_complete":
            self._end_call(data)
        elif not is_subagents:
            self._conversation(kind, data)

    def _conversation(self, kind: str, data: dict[str, Any]) -> None:
        recorder = self.recorder
        match kind:
            case "user.message":
                # A hook's reason to go on, and a prompt with a source, were typed by nobody.
                if data["content"] != self._hooks_reason and data.get("source", "user") == "user":
                    recorder.request(data["content"])
                recorder.ending = "open"
            case "assistant.message":
                recorder.message(data.get("content") or "")
                recorder.ending = "open" if data.get("toolRequests") else "finished"
            case "hook.end":
                self._hooks_reason = (data.get("output") or {}).get("reason", self._hooks_reason)
            case "abort":
                recorder.ending = "interrupted"
            case _ if kind.startswith("session."):
                self._session(kind.removeprefix("session."), data)
            case _ if kind.partition(".")[0] not in _KNOWN_FAMILIES:
                recorder.unknown_records += 1

    def _session(self, kind: str, data: dict[str, Any]) -> None:
        recorder = self.recorder
        match kind:
            case "start" | "resume" | "context_changed":
                context = data.get("context", data)
                recorder.move_to(context.get("cwd"))
                recorder.branch = context.get("branch", recorder.branch)
            case "usage_record":
                usage = data["usage"]
                tokens = int(usage["inputTokens"]) + int(usage["outputTokens"])
                recorder.usage = Usage(tokens, int(usage.get("maxPromptTokens") or 0))
            case "compaction_complete":
                recorder.summary(
                    re.sub(r"</?\w+>", " ", data.get("summaryContent") or ""), "compaction summary"
                )
            case "task_complete" if data.get("success", True) or data.get("outcome") == "blocked":
                # Autopilot ends its turn with this, and with no closing message.
                recorder.message(data.get("summary") or "")
                recorder.ending = "finished"
            case "mode_changed":
                recorder.in_plan_mode = data["newMode"] == "plan"
            case "error":
                recorder.fail([data.get(key) for key in ("errorType", "errorCode", "statusCode", "message")])

    def _start_call(self, data: dict[str, Any], *, is_subagents: bool) -> None:
        name, arguments = data["toolName"], data.get("arguments")
        arguments = (
            arguments if isinstance(arguments, dict) else {"input": arguments}
        )  # A patch is plain text.
        self._calls[data["toolCallId"]] = (name, arguments)
        # Of a subagent's commands, only a commit says anything of the work as a whole.
        if name in _SHELLS and (not is_subagents or " commit " in arguments["command"]):
            self.recorder.start_command(data["toolCallId"], arguments["command"])

    def _end_call(self, data: dict[str, Any]) -> None:
        recorder, call_id = self.recorder, data["toolCallId"]
        name, arguments = self._calls.pop(call_id, ("", {}))
        if not data["success"]:
            recorder.update_command(call_id, "refused")
            return
        output = (data.get("result") or {}).get("content", "")
        for path in [edit["path"] for edit in data.get("fileEdits") or []] or _files_named(name, arguments):
            recorder.edit(path)
            if Path(path).match(f"{SESSIONS}/*/plan.md"):
                self._plan_file = path
        if name in _SHELLS:
            self._shell_news(call_id, data, output)
        elif name in _SHELL_READERS:
            self._shell_news(self._shells.get(str(arguments["shellId"]), ""), data, output)
        elif name == "exit_plan_mode":
            self._plan_verdict(arguments["summary"], output)
        elif name == "view":
            recorder.open(arguments["path"])
        elif name == "sql" and _CHANGES_TODOS.search(arguments["query"]):
            recorder.todos(())  # Only the time is known here.
        elif name == "ask_user" and (answer := re.match(r"(?s)User (?:selected|responded): (.*)", output)):
            recorder.request(answer[1], question=arguments.get("question") or arguments.get("message", ""))
        else:
            recorder.tool_result(name, arguments, output)

    def _plan_verdict(self, summary: str, output: str) -> None:
        """The user is shown the summary. The call is a "success" whatever they say to it."""
        plan = f"{summary}\nThe whole plan is in {self._plan_file}" if self._plan_file else summary
        self.recorder.plan(plan, is_approved=output.startswith("Plan approved"))
        if feedback := _PLAN_FEEDBACK.match(output):
            self.recorder.request(feedback[1], refused="the plan")

    def _shell_news(self, call_id: str, data: dict[str, Any], output: str) -> None:
        """A failed command is a "success" too. One that has no exit status yet is still running."""
        code = (data.get("shellExecution") or {}).get("exitCode")
        if trailer := _SHELL_TRAILER.search(output, max(len(output) - 600, 0)):
            self._shells[trailer[1]] = call_id
            output = output[: trailer.start()]
            # Older versions have the status only here.
            if code is None and (status := re.search(r"with exit code (-?\d{1,9})", trailer[2])):
                code = int(status[1])
        self.recorder.update_command(call_id, "background" if code is None else "ended", code, output)


def _files_named(tool: str, arguments: dict[str, Any]) -> list[str]:
    """Older versions do not list a call's edits, so its arguments must tell."""
    if tool == "apply_patch":
        return _PATCHED_FILE.findall("\n".join(map(str, arguments.values())))
    return [arguments["path"]] if tool in ("edit", "create") else []
