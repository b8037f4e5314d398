"""The neutral record that every client's reader fills, within fixed bounds."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

Kind = Literal["request", "answer", "edit", "command", "plan", "save"]
Ending = Literal["finished", "interrupted", "limit", "error", "open"]

SAVE_TOOL = "memory_checkpoint"
MAX_SUBAGENTS = 20
TAIL_BYTES = 4_000_000
_HEAD_BYTES = 400_000
# A record of any shape may turn up, and one that is not understood costs only itself.
_NOT_UNDERSTOOD = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Event(NamedTuple):
    """Something that happened. The text of a save is the tool's result."""

    kind: Kind
    at: float
    text: str
    outcome: str = ""


class Reader(ABC):
    """What one transcript tells. A client's subclass knows where its files are, and what a record means."""

    NAME: ClassVar[str]
    NOISE: ClassVar[tuple[bytes, ...]] = ()
    """Starts of lines that are not worth parsing."""

    def __init__(self, path: str, tail_bytes: int = TAIL_BYTES) -> None:
        """Read the file's head, where the first request is, and its tail."""
        self.events: list[Event] = []
        self.cwd: str | None = None
        self.branch: str | None = None
        self.ending: Ending = "finished"
        self.plan: dict[str, tuple[str, str]] = {}
        self.call_ids: set[str] = set()
        self.in_plan_mode = False
        self.context_tokens = 0
        self.context_window = 0
        self.usage_percent = 0.0
        self.bytes_read = 0
        self.unread_until = 0.0
        """When the part that was skipped ends, or 0."""
        self._at = 0.0
        try:
            self._read(path, tail_bytes)
        except OSError:
            return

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
            self.events.append(Event(kind, self._at, text, outcome))

    def set_plan(self, steps: Iterable[tuple[object, object]]) -> None:
        """Replace the plan with these steps and their statuses."""
        self.plan = {str(number): (str(step), str(status)) for number, (step, status) in enumerate(steps)}
        self.add("plan", "changed")

    def _read(self, path: str, tail_bytes: int) -> None:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            head_bytes = min(_HEAD_BYTES, tail_bytes // 4)
            if size <= head_bytes + tail_bytes:
                self._take_lines(file.read(size))
                return
            self._take_lines(file.read(head_bytes))
            from_head = len(self.events)
            file.seek(size - tail_bytes)
            self._take_lines(file.read(tail_bytes).partition(b"\n")[2])
            self.unread_until = next((event.at for event in self.events[from_head:]), float("inf"))

    def _take_lines(self, block: bytes) -> None:
        self.bytes_read += len(block)
        for line in block.split(b"\n"):
            if not line.startswith(self.NOISE):
                try:
                    record = json.loads(line.decode("utf-8-sig", errors="replace"))
                    at = datetime.fromisoformat(record["timestamp"]).timestamp()
                    if 0 < at < 2**35:
                        self._at = at
                        self.take(record)
                except _NOT_UNDERSTOOD:
                    continue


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
