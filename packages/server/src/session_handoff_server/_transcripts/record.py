"""The neutral record that every client's reader fills, within fixed bounds."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Literal, NamedTuple, Self

Kind = Literal["opening", "request", "answer", "edit", "command", "plan", "save"]
Ending = Literal["finished", "interrupted", "limit", "error", "open"]

SAVE_TOOL = "memory_checkpoint"
MAX_SUBAGENTS = 20
_HEAD_BYTES = 400_000
_TAIL_BYTES = 2_000_000
_SKIM_BYTES = 16_000_000
_LINES_PER_MARK = 100
# A record of any shape may turn up, and one that is not understood costs only itself.
_NOT_UNDERSTOOD = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Event(NamedTuple):
    """Something that happened.

    An opening is a first request after which a part was not read. The text of a save is the tool's result.
    """

    kind: Kind
    at: float
    cwd: str
    text: str
    outcome: str = ""


class Reader(ABC):
    """What one transcript tells. A client's subclass knows where its files are, and what a record means."""

    NAME: ClassVar[str]
    NOISE: ClassVar[tuple[bytes, ...]] = ()
    """Starts of lines that are not worth parsing."""
    MARKS: ClassVar[tuple[bytes, ...]]
    """What the lines of requests, edits and saves hold. In a long file's middle, only those are parsed."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.cwd = ""
        self.branches: dict[str, str | None] = {}
        """Each working directory, the latest last, with the branch that it was on."""
        self.ending: Ending = "finished"
        self.plan: dict[str, tuple[str, str]] = {}
        self.running: dict[str, list[str]] = {}
        """The commands of each call that has no result yet."""
        self.call_ids: set[str] = set()
        self.in_plan_mode = False
        self.context_tokens = 0
        self.context_window = 0
        self.usage_percent = 0.0
        self.bytes_parsed = 0
        self.has_gap = False
        self._at = 0.0

    @classmethod
    def read(cls, path: str, *, tail_bytes: int = _TAIL_BYTES, skim_bytes: int = _SKIM_BYTES) -> Self:
        """Read the file's head and tail, and skim what comes before the tail. An unreadable file is empty."""
        reader = cls()
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                reader._read(file, tail_bytes, skim_bytes)
        for commands in reader.running.values():
            for command in commands:
                reader.add("command", command, "did not finish")
        return reader

    @classmethod
    @abstractmethod
    def find(cls, root: Path, belongs: Callable[[str], bool], since: float, limit: int) -> "list[Source]":
        """The newest sessions written after `since` whose working directory may belong to the worktree."""

    @classmethod
    @abstractmethod
    def subagents_of(cls, path: str, since: float) -> list[str]:
        """The transcripts, written after `since`, of the subagents that this session started."""

    @classmethod
    @abstractmethod
    def wrote(cls, path: str) -> bool:
        """Whether the file is this client's."""

    @staticmethod
    @abstractmethod
    def continue_turn(message: str) -> dict[str, Any]:
        """The Stop hook's answer that hands the agent a message, and that the client shows as no error."""

    @abstractmethod
    def take(self, record: dict[str, Any]) -> None:
        """Note what a record says. It may raise on a shape that it does not expect."""

    def add(self, kind: Kind, text: object, outcome: str = "") -> None:
        """Record an event at the current record's time."""
        if isinstance(text, str) and text.strip():
            self.events.append(Event(kind, self._at, self.cwd, text, outcome))

    def set_plan(self, steps: Iterable[tuple[object, object]]) -> None:
        """Replace the plan with these steps and their statuses."""
        self.plan = {str(number): (str(step), str(status)) for number, (step, status) in enumerate(steps)}
        self.add("plan", "changed")

    def move_to(self, cwd: object, branch: object) -> None:
        """Note where the session stands."""
        if isinstance(cwd, str):
            self.cwd = cwd
            self.branches.pop(cwd, None)
            self.branches[cwd] = branch if isinstance(branch, str) and branch not in ("", "HEAD") else None

    def _read(self, file: BinaryIO, tail_bytes: int, skim_bytes: int) -> None:
        size, head_bytes = os.fstat(file.fileno()).st_size, min(_HEAD_BYTES, tail_bytes // 4)
        if size <= head_bytes + tail_bytes:
            self._take_lines(file.read(size).split(b"\n"))
            return
        head = file.read(head_bytes).rpartition(b"\n")[0]
        self._take_lines(head.split(b"\n"))
        start = max(size - tail_bytes - skim_bytes, len(head))
        self.has_gap = start > len(head)
        # Later ones may have gone unread, so the head's events must not pass for the last of their kind.
        if self.has_gap:
            self.events = [e._replace(kind="opening") for e in self.events if e.kind == "request"][:1]
        self.events = [event for event in self.events if event.kind not in ("command", "answer", "plan")]
        file.seek(start)
        block = file.read(size - start)
        tail_start = block.find(b"\n", len(block) - tail_bytes) + 1 or len(block)
        self._take_lines(_marked_lines(block, tail_start, self.MARKS))
        self.running.clear()
        self._take_lines(block[tail_start:].split(b"\n"))

    def _take_lines(self, lines: list[bytes]) -> None:
        self.bytes_parsed += sum(map(len, lines))
        for line in lines:
            if not line.startswith(self.NOISE):
                try:
                    record = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
                    at = datetime.fromisoformat(record["timestamp"]).timestamp()
                    if 0 < at < 2**35:
                        self._at = at
                        self.take(record)
                except _NOT_UNDERSTOOD:
                    continue


def _marked_lines(block: bytes, end: int, marks: Iterable[bytes]) -> list[bytes]:
    """The last lines before `end` that hold each mark, in the file's order."""
    lines = {}
    for mark in marks:
        line_start = end
        for _ in range(_LINES_PER_MARK):
            if (found := block.rfind(mark, 0, line_start)) < 0:
                break
            line_start = block.rfind(b"\n", 0, found) + 1
            lines[line_start] = block[line_start : block.find(b"\n", found)]
    return [lines[start] for start in sorted(lines)]


class Source(NamedTuple):
    """A transcript on disk."""

    reader: type[Reader]
    path: str
    session_id: str
    modified: float
    subagents: list[str]


def outcome(exit_code: object) -> str:
    """A command's outcome in words."""
    if not isinstance(exit_code, int):
        return "outcome unknown"
    return f"failed, exit {exit_code}" if exit_code else "ok"
