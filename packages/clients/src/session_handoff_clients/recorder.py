"""Collects what a transcript's records say, and makes a Session of it."""

import os
import re
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from .session import (
    SKILL_NOTE,
    Command,
    Edit,
    Ending,
    Event,
    Message,
    Opening,
    Plan,
    Request,
    Save,
    Session,
    Summary,
    Todo,
    Todos,
    Usage,
)
from .settings import TOOLS

PENDING_CALL = "pending"
"""Stands among a session's call ids while it waits for one of our tools."""
# A record of any shape may turn up, and one that is not understood costs only itself.
NOT_UNDERSTOOD = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

_OUTPUT_CHARACTERS, _CHARACTERS_OF_ALL_OUTPUTS = 64_000, 1_500_000
_NO_OUTPUT = re.compile(r"(?i)\s*\((?:\w+ completed with )?no (?:output|content)\)\s*")
# A client, an editor or a program that drives the client adds these to what the user typed.
_ADDED = re.compile(r"(?s)<(system[-_](?:reminder|instruction)|ide_\w+)>(?:(?!<system[-_]|<ide_).)*?</\1>")
_CHECKPOINT_ID = r"\d{8}T\d{9}Z-r\w{8}-w\w{6}-b\w{6}-\w{6}"
_LIMIT = (
    r"(?i)(usage|rate|spend|spending|session|weekly|monthly|hour).?limit|hit your limit"
    r"|budget|quota|billing|credit|\b429\b"
)


class Recorder:
    """A session while it is being read. It never leaves its reader.

    Its methods raise TypeError for a value that should be text and is not.
    """

    def __init__(self) -> None:
        self.now = 0.0
        """The time of the record that is being read."""
        self.cwd = ""
        self.branch: str | None = None
        self.is_branch_current = False
        self._ending: Ending = "finished"
        self._last_stop: Ending = "finished"
        self.is_scripted = False
        self.is_subagent = False
        """Another agent writes its prompts."""
        self.call_ids: list[str] = []
        self._resumed_ids: list[str] = []
        self._opened: list[str] = []
        self.in_plan_mode = False
        self.usage = Usage()
        self.has_gap = False
        self.damaged_records = 0
        self.unknown_records = 0
        self._folders: list[str] = []
        # Each event has a number, so that it can be changed or taken back later.
        self._events: dict[int, Event] = {}
        self._count = 0
        self._commands: dict[object, int] = {}
        self._outputs: deque[tuple[object, int]] = deque()
        """The command and the length of each output that is kept, oldest first."""
        self._room_for_outputs = _CHARACTERS_OF_ALL_OUTPUTS

    @property
    def ending(self) -> Ending:
        """How the session would have ended, if this record were its last."""
        return self._ending

    @ending.setter
    def ending(self, ending: Ending) -> None:
        self._ending = ending
        if ending != "open":
            self._last_stop = ending

    def move_to(self, cwd: object) -> None:
        """Note the working directory."""
        if isinstance(cwd, str) and cwd != self.cwd:
            self.cwd = cwd
            self._folders.append(cwd)

    def request(self, text: str, *, question: str = "", refused: str = "", agent: str = "") -> None:
        """The user, or the named agent, said something. Some clients file our own reminder so too."""
        words = without_additions(text)
        if not words or (words.startswith("Session Handoff: ") and "checkpoint" in words):
            return
        if agent or (self.is_subagent and not (question or refused)):
            words = f"[from the agent {agent or 'that started this one'}, not the user] {words}"
        self._add(Request(self.now, words, _text(question), _text(refused)))

    def skill(self, folder: str) -> None:
        """The slash command that was just typed runs the skill in this folder."""
        last = self._events.get(self._count - 1)
        if isinstance(last, Request) and last.text.startswith("/"):
            folder = _text(folder).removeprefix(os.path.join(self.cwd, ""))
            self._events[self._count - 1] = last._replace(text=f"{last.text}{SKILL_NOTE}{folder}]")

    def message(self, text: str) -> None:
        """The agent said something."""
        if words := _text(text):
            self._add(Message(self.now, words))

    def edit(self, path: str, outcome: Literal["changed", "removed", "failed"] = "changed") -> None:
        """A file was written, or meant to be. A relative path starts at the working directory."""
        if _text(path):
            self._add(Edit(self.now, os.path.normpath(os.path.join(self.cwd, path)), self.cwd, outcome))

    def open(self, path: str) -> None:
        """A file was read. That matters only if the session did nothing more."""
        self._opened += filter(None, [_text(path)])

    def plan(self, text: str, *, is_approved: bool = False) -> None:
        """A plan was proposed, or approved."""
        if words := _text(text):
            self._add(Plan(self.now, words, is_approved))

    def start_on(self, plan: str, words: str = "") -> None:
        """The user approved a plan, perhaps with some words, and the client sent it as their prompt."""
        title = _text(plan).partition("\n")[0].lstrip("# ")
        self.request(f"[approved a plan, to be implemented: {title}] {words}")
        self.plan(plan, is_approved=True)

    def todos(self, items: Iterable[tuple[str, str]]) -> None:
        """The to-do list is now these texts, with these statuses."""
        self._add(Todos(self.now, tuple(Todo(_text(text), _text(status)) for text, status in items)))

    def summary(self, text: str, kind: Literal["recap", "compaction summary"]) -> None:
        """The client summed the session up. After a compaction, the size of its context is unknown."""
        if kind == "compaction summary":
            self.usage = self.usage._replace(context_tokens=0)
        if words := _text(text):
            self._add(Summary(self.now, words, kind))

    def tool_result(self, tool: str, arguments: Mapping[str, object], result: str) -> None:
        """An MCP tool answered without an error. Only our own matter, under whatever prefix."""
        if tool.endswith("memory_checkpoint"):
            self._add(Save(self.now, checkpoint_id_in(result)))
        elif tool.endswith("memory_resume"):
            self._resumed_ids += filter(None, [checkpoint_id_in(result)])
            if name := arguments.get("thread"):
                self._add(Opening(self.now, str(name)))

    def note_call(self, tool: str, *, is_pending: bool) -> None:
        """A tool call began or ended, for a client that tells the server nothing of its session."""
        if tool.endswith(TOOLS):
            self.call_ids = [PENDING_CALL] if is_pending else []

    def fail(self, error: object) -> None:
        """The turn ended in an error. Its code or its message tells a limit from any other."""
        self.ending = "limit" if re.search(_LIMIT, str(error)) else "error"

    def start_command(self, key: object, text: str, cwd: str | None = None) -> None:
        """A command began. `key` is any value by which later records refer to it."""
        if _text(text):
            self._commands[key] = self._count
            self._add(Command(self.now, text, os.path.join(self.cwd, cwd) if cwd else self.cwd))

    def place_command(self, key: object, cwd: str) -> None:
        """The folder in which a command ran, for a client that tells it only afterwards."""
        if command := self.command(key):
            self._events[self._commands[key]] = command._replace(cwd=os.path.normpath(cwd))

    def command(self, key: object) -> Command | None:
        """What is known of a command so far."""
        event = self._events.get(self._commands.get(key, -1))
        return event if isinstance(event, Command) else None

    def update_command(
        self,
        key: object,
        state: Literal["background", "ended", "refused"],
        exit_code: object = None,
        output: str = "",
    ) -> None:
        """News of a command, whose output grows. Once ended or refused, only a missing output counts."""
        command, output = self.command(key), "" if _NO_OUTPUT.fullmatch(output) else output
        if command and command.state in ("running", "background"):
            self._events[self._commands[key]] = command._replace(
                state=state,
                exit_code=exit_code if isinstance(exit_code, int) else None,
                output=(command.output + output)[-_OUTPUT_CHARACTERS:],
            )
        elif command and not command.output:
            self._events[self._commands[key]] = command._replace(output=_text(output)[-_OUTPUT_CHARACTERS:])
        else:
            return
        self._make_room(key, min(len(output), _OUTPUT_CHARACTERS))

    def last(self, kind: type[Any]) -> Any:
        """The latest event of a kind, or None."""
        return next((event for event in reversed(self._events.values()) if isinstance(event, kind)), None)

    def mark(self) -> int:
        """The number that the next event will get."""
        return self._count

    def forget(self, mark: int) -> None:
        """Take back the one event that followed the mark."""
        self._events.pop(mark, None)

    def rewind(self, mark: int) -> None:
        """Take back everything since the mark."""
        while self._events and next(reversed(self._events)) >= mark:
            self._events.popitem()

    def session(self) -> Session:
        """What was recorded."""
        failed = {
            n: each for n, each in self._events.items() if isinstance(each, Edit) and each.outcome == "failed"
        }
        return Session(
            events=tuple(each for n, each in self._events.items() if n not in failed),
            failed_edits=tuple(failed.values()),
            folders=tuple(self._folders),
            branch=self.branch if isinstance(self.branch, str) and self.branch not in ("", "HEAD") else None,
            is_branch_current=self.is_branch_current,
            ending=self.ending,
            last_stop=self._last_stop,
            is_scripted=self.is_scripted,
            call_ids=tuple(map(str, self.call_ids)),
            opened=tuple(self._opened),
            resumed_ids=tuple(self._resumed_ids),
            in_plan_mode=self.in_plan_mode,
            usage=self.usage,
            has_gap=self.has_gap,
            damaged_records=self.damaged_records,
            unknown_records=self.unknown_records,
        )

    def _make_room(self, key: object, length: int) -> None:
        """Outputs would fill the memory. Of an old one, only the id of a save still matters."""
        self._outputs.append((key, length))
        self._room_for_outputs -= length
        while self._room_for_outputs < 0:
            oldest, freed = self._outputs.popleft()
            self._room_for_outputs += freed
            if oldest != key and (command := self.command(oldest)):
                self._events[self._commands[oldest]] = command._replace(
                    output=checkpoint_id_in(command.output)
                )

    def _add(self, event: Event) -> None:
        self._events[self._count] = event
        self._count += 1
        self._opened.clear()


def with_subagents(session: Session, subagents: Iterable[Session]) -> Session:
    """Of a subagent's work, only its edits and commits say anything of the work as a whole."""
    events, call_ids = list(session.events), session.call_ids
    for subagent in subagents:
        events += subagent.of(Edit)
        events += [each for each in subagent.of(Command) if each.state == "ended" and " commit " in each.text]
        call_ids += subagent.call_ids
    events.sort(key=lambda event: event.at)
    return session._replace(events=tuple(events), call_ids=call_ids)


def checkpoint_id_in(result: str) -> str:
    """The id in the result of a save, or an empty text."""
    found = "Z-r" in result and re.search(_CHECKPOINT_ID, result)  # The pattern alone is slow to rule out.
    return found[0] if found else ""


def without_additions(prompt: str) -> str:
    """A prompt without what programs added. A tag that is never closed is one that the user speaks of."""
    return _ADDED.sub("", prompt).strip()


def text_of(content: Any) -> str:
    """The text of a message, which clients write either as it is or as a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if "text" in block)


def _text(value: str) -> str:
    return str.strip(value)
