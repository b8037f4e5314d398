"""What the records of Claude Code's transcripts mean.

It files much under the user's name that the user did not type. The functions at the end tell those apart.
"""

import re
from typing import Any

from ..jsonl import seconds
from ..recorder import Recorder, text_of, without_additions
from ..session import Request, Usage

_CONVERSATION = ("assistant", "user", "attachment", "system", "queue-operation")
_CONTEXT_PARTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SKILL_OPENING = "Base directory for this skill: "

_SENT_BY_AGENT = r"Another Claude session sent a message|<(?:teammate|cross-session|agent)-message[ >]"
_NOT_TYPED = re.compile(
    r'<local-command-|<bash-|<task-notification|\{"task_id"|Caveat: The messages below'
    r"|Operation stopped by hook"
    r"|(?:Stop|[A-Z][a-z]+[A-Z][\w:]{1,80}) (?:hook feedback|operation blocked by hook):"
    rf"|{_SENT_BY_AGENT}"
)
_AGENTS_MESSAGE = re.compile(r'(?s)<([\w-]{1,20}-message) \w{1,20}="([^"]{1,200})"[^<>]*>(.*?)(?:</\1>|\Z)')
# These commands work the client itself, and ask nothing of the agent.
_HOUSEKEEPING = """
    add-dir agents clear color compact config context copy cost doctor effort exit export fast help hooks ide
    login logout mcp memory model permissions plugin plugins quit rate-limit-options reload-plugins
    remote-control rename resume rewind sandbox skills stats status tasks theme upgrade usage vim
"""
_PLAN_OPENING = "Implement the following plan:"
_PLAN_CLOSING = "\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\nUser feedback on this plan: "
# What stands around a compaction's summary is addressed to the model, and tells nothing of the work.
_AROUND_SUMMARY = re.compile(
    r"(?s)\AThis session is being continued[^.]*\.(?: The (?:summary|conversation)[^.:]*[.:])?"
    r"|\s(?:If you need specific details from before compaction|Recent messages are preserved"
    r"|(?:Please c|C)ontinue the conversation from where).*"
)


class Parser:
    """Follows the conversation: who said what, and how each turn ended."""

    noise: tuple[bytes, ...] = (b'{"type":"api-request', b'{"type":"file-history', b',"type":"progress",')

    def __init__(self) -> None:
        self.recorder = Recorder()
        self.recorder.is_branch_current = True
        self._tools = _Tools(self.recorder)
        self._seen: set[int] = set()
        """The hash of each record's id, which takes less memory than the id."""
        self._turn_after: dict[str | None, int] = {}
        """For each record that a prompt followed, the mark at which that turn began."""
        self._queued: dict[str, int] = {}
        """The mark of each message that was typed in mid-turn, and has not yet reached the agent."""
        self._leads = {"team-lead"}
        """The agents whose messages are requests. The others only report."""

    def take(self, record: dict[str, Any]) -> None:
        if record["type"] not in _CONVERSATION:
            self.recorder.unknown_records += "timestamp" in record
            return
        if self._is_repeated(record):
            return
        self._note_place(record)
        if record["type"] in ("assistant", "user"):
            self._take_tools(record)
        if not record.get("isSidechain"):
            self._take_talk(record)

    def _is_repeated(self, record: dict[str, Any]) -> bool:
        """A resumed session may write its earlier records again."""
        if "uuid" not in record:
            return False
        is_repeated = hash(record["uuid"]) in self._seen
        self._seen.add(hash(record["uuid"]))
        return is_repeated

    def _note_place(self, record: dict[str, Any]) -> None:
        recorder = self.recorder
        recorder.now = seconds(record["timestamp"])
        recorder.move_to(record.get("cwd"))
        recorder.branch = record.get("gitBranch", recorder.branch)
        if "entrypoint" in record:
            recorder.is_scripted = record["entrypoint"].startswith("sdk-")

    def _take_tools(self, record: dict[str, Any]) -> None:
        content = record["message"]["content"]
        for block in () if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                self._tools.call(block)
            elif block["type"] == "tool_result":
                self._tools.result(block, record)

    def _take_talk(self, record: dict[str, Any]) -> None:
        if record["type"] == "user" and _blocks(record, "tool_result"):
            return  # Half of all records are these, and they hold no words.
        match record:
            case {"type": "assistant", "isApiErrorMessage": True}:
                self.recorder.fail((record.get("error"), text_of(record["message"]["content"])))
            case {"type": "assistant"} if record["message"].get("model") != "<synthetic>":
                self._assistant(record)
            case {"type": "user", "isCompactSummary": True}:
                summary = _gist_of_summary(text_of(record["message"]["content"]))
                self.recorder.summary(summary, "compaction summary")
            case {"type": "user"}:
                self._rewind_if_taken_back(record)
                self._prompt(record, text_of(record["message"]["content"]))
            case {"attachment": {"type": "queued_command", "prompt": prompt} as queued}:
                self._prompt(queued, text_of(prompt))
            case {"type": "queue-operation"}:
                self._queue(record["operation"], text_of(record.get("content") or ""))
            case {"type": "system"}:
                self._system(record)

    def _assistant(self, record: dict[str, Any]) -> None:
        recorder, message = self.recorder, record["message"]
        recorder.message(text_of(message["content"]))
        # Older versions write each block as it streams in, before the reason to stop is known.
        stop_reason = message.get("stop_reason", "end_turn")
        if stop_reason == "tool_use" or _blocks(record, "tool_use") or not _blocks(record, "text"):
            recorder.ending = "open"
        else:
            recorder.ending = "finished" if stop_reason else "unknown"
        usage = message.get("usage") or {}
        recorder.usage = Usage(context_tokens=sum(int(usage.get(part) or 0) for part in _CONTEXT_PARTS))

    def _system(self, record: dict[str, Any]) -> None:
        match record["subtype"]:
            case "compact_boundary":
                self.recorder.usage = Usage()
            case "away_summary":
                self.recorder.summary(record["content"].partition(" (disable recaps")[0], "recap")
            case "turn_duration" | "stop_hook_summary" if self.recorder.ending in ("open", "unknown"):
                self.recorder.ending = "finished"

    def _rewind_if_taken_back(self, record: dict[str, Any]) -> None:
        """A rewind leaves no marker, but the next prompt has the same parent as the one taken back."""
        is_interruption = text_of(record["message"]["content"]).startswith("[Request interrupted")
        if "parentUuid" not in record or record.get("isMeta") or is_interruption or not _is_human(record):
            return
        if record["parentUuid"] in self._turn_after:
            self.recorder.rewind(self._turn_after[record["parentUuid"]])
        self._turn_after[record["parentUuid"]] = self.recorder.mark()

    def _prompt(self, record: dict[str, Any], text: str) -> None:
        recorder = self.recorder
        if text.lstrip().startswith("<task-notification"):
            self._tools.notify(text)
        elif text.startswith("[Request interrupted"):
            recorder.ending = "interrupted"
        elif messages := _sent_by_agents(text):
            self._from_agents(messages)
        elif text.startswith(_SKILL_OPENING) and record.get("isMeta") and "sourceToolUseID" not in record:
            recorder.skill(text.partition("\n")[0].removeprefix(_SKILL_OPENING))
        elif _is_human(record) and not record.get("isMeta") and (words := _typed(text)):
            recorder.forget(self._queued.pop(words, -1))
            plan, feedback = _plan_in(words)
            if plan:
                recorder.start_on(plan, feedback)
            else:
                recorder.request(words)
            recorder.ending = "open"

    def _from_agents(self, messages: list[tuple[str, str]]) -> None:
        for agent, words in messages:
            if not self.recorder.last(Request):
                self._leads.add(agent)
            if agent in self._leads:
                self.recorder.request(words, agent=agent)
                self.recorder.ending = "open"

    def _queue(self, operation: str, text: str) -> None:
        """Older versions record a message that was typed in mid-turn only here."""
        if text.startswith("<task-notification"):
            self._tools.notify(text)
        elif operation == "enqueue" and (words := _typed(text)) and not words.startswith("<"):
            self._queued[words] = self.recorder.mark()
            self.recorder.request(words)
        elif operation == "popAll":  # The user took the message back into the editor.
            self.recorder.forget(self._queued.pop(_typed(text), -1))


def _is_human(record: dict[str, Any]) -> bool:
    """Older versions, and scripted runs, name no origin."""
    origin = (record.get("origin") or {}).get("kind", "human")
    return bool(origin == "human" and record.get("commandMode", "prompt") == "prompt")


def _blocks(record: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    content = record["message"]["content"]
    return [] if isinstance(content, str) else [block for block in content if block["type"] == kind]


class _Tools:
    """Pairs each tool call with its result."""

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
        elif name == "Read":
            self._recorder.open(arguments["file_path"])
        elif name == "ExitPlanMode":
            self._recorder.plan(arguments.get("plan", ""))

    def result(self, block: dict[str, Any], record: dict[str, Any]) -> None:
        name, arguments = self._calls.pop(block["tool_use_id"], ("", {}))
        text = text_of(block.get("content") or "")
        detail = record["toolUseResult"] if isinstance(record.get("toolUseResult"), dict) else {}
        if block.get("is_error"):
            self._error(block["tool_use_id"], text)
            self._refusal(name, arguments, _words_with_refusal(record, text))
            if name in _EDITORS:
                self._recorder.edit(arguments.get("file_path", ""), "failed")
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
        call_id = _tag(notification, "tool-use-id") or self._background.get(_tag(notification, "task-id"))
        codes = re.findall(r"exit code:? (\d{1,9})", _tag(notification, "summary"))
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


def _typed(text: str) -> str:
    """What the user typed, or an empty text. A slash command comes back as `/name arguments`."""
    text = without_additions(text)
    if text.startswith("<command-"):
        text = f"{_tag(text, 'command-name')} {_tag(text, 'command-args')}".strip()
    is_housekeeping = text.startswith("/") and text.split()[0][1:] in _HOUSEKEEPING.split()
    return "" if is_housekeeping or _NOT_TYPED.match(text) else text


def _sent_by_agents(text: str) -> list[tuple[str, str]]:
    """Each sender with its words. A notice, as that an agent is idle, is JSON and is left out."""
    found = _AGENTS_MESSAGE.findall(text) if re.match(_SENT_BY_AGENT, text) else []
    return [(sender, words) for _, sender, words in found if not words.lstrip().startswith("{")]


def _plan_in(prompt: str) -> tuple[str, str]:
    """The plan that opens a session once the user has approved it, and what they typed in doing so."""
    if not prompt.startswith(_PLAN_OPENING):
        return "", ""
    plan, _, closing = prompt.removeprefix(_PLAN_OPENING).partition(_PLAN_CLOSING)
    return plan.strip(), closing.partition(_PLAN_FEEDBACK)[2]


def _gist_of_summary(text: str) -> str:
    """A compaction summary is pages long. These are its parts on the task, and on what was still to do."""
    text = _AROUND_SUMMARY.sub("", text)
    summary = text.partition("Summary:")[2] or text
    parts = re.split(r"(?m)^(?:#+ )?\d+\. ", summary)
    gist = [part for part in parts if part.lstrip("*").startswith(("Primary Request", "Pending Tasks"))]
    return "\n".join(gist) or summary


def _tag(text: str, name: str) -> str:
    """What stands between `<name>` and `</name>`."""
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
