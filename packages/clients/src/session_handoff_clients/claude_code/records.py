"""What the records of Claude Code's transcripts mean."""

from typing import Any

from ..jsonl import seconds
from ..recorder import Recorder, text_of
from ..session import Usage
from . import prompts
from .tools import Tools

_CONVERSATION = ("assistant", "user", "attachment", "system", "queue-operation")
_CONTEXT_PARTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Parser:
    noise: tuple[bytes, ...] = (b'{"type":"api-request', b'{"type":"file-history', b',"type":"progress",')

    def __init__(self) -> None:
        self.recorder = Recorder()
        self.recorder.is_branch_current = True
        self._tools = Tools(self.recorder)
        self._seen: set[str] = set()
        self._turn_after: dict[str | None, int] = {}
        """For each record that a prompt followed, the mark at which that turn began."""
        self._queued: dict[str, int] = {}
        """The mark of each message that was typed in mid-turn, and has not yet reached the agent."""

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
        is_repeated = record["uuid"] in self._seen
        self._seen.add(record["uuid"])
        return is_repeated

    def _note_place(self, record: dict[str, Any]) -> None:
        recorder = self.recorder
        recorder.now = seconds(record["timestamp"])
        recorder.move_to(record.get("cwd"))
        recorder.branch = record.get("gitBranch", recorder.branch)
        if "entrypoint" in record:
            recorder.is_scripted = record["entrypoint"] == "sdk-cli"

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
                summary = prompts.gist_of_summary(text_of(record["message"]["content"]))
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
        elif _is_human(record) and not record.get("isMeta") and (words := prompts.typed(text)):
            recorder.forget(self._queued.pop(words, -1))
            recorder.request(prompts.without_plan(words))
            recorder.plan(prompts.plan_in(words), is_approved=True)
            recorder.ending = "open"

    def _queue(self, operation: str, text: str) -> None:
        """Older versions record a message that was typed in mid-turn only here."""
        if text.startswith("<task-notification"):
            self._tools.notify(text)
        elif operation == "enqueue" and (words := prompts.typed(text)) and not words.startswith("<"):
            self._queued[words] = self.recorder.mark()
            self.recorder.request(words)
        elif operation == "popAll":  # The user took the message back into the editor.
            self.recorder.forget(self._queued.pop(prompts.typed(text), -1))


def _is_human(record: dict[str, Any]) -> bool:
    """Older versions, and scripted runs, name no origin."""
    origin = (record.get("origin") or {}).get("kind", "human")
    return bool(origin == "human" and record.get("commandMode", "prompt") == "prompt")


def _blocks(record: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    content = record["message"]["content"]
    return [] if isinstance(content, str) else [block for block in content if block["type"] == kind]
