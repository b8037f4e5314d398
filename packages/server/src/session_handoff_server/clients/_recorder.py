"""Collects what a transcript's records say, and makes a Session of it."""

from collections.abc import Iterable

from ._session import Ending, Event, Kind, Session, Usage

SAVE_TOOL = "memory_checkpoint"


class Recorder:
    """A session while it is being read. It never leaves its reader."""

    def __init__(self, client: str) -> None:
        self._client = client
        self.now = 0.0
        """The time of the record that is being read."""
        self.cwd = ""
        self.events: list[Event] = []
        self.branches: dict[str, str | None] = {}
        self.ending: Ending = "finished"
        self.plan: dict[str, tuple[str, str]] = {}
        self.running: dict[str, list[str]] = {}
        """The commands of each call that has no result yet."""
        self.call_ids: set[str] = set()
        self.in_plan_mode = False
        self.usage = Usage()

    def add(self, kind: Kind, text: object, outcome: str = "") -> None:
        """Record an event at the current record's time."""
        if isinstance(text, str) and text.strip():
            self.events.append(Event(kind, self.now, self.cwd, text, outcome))

    def set_plan(self, steps: Iterable[tuple[object, object]]) -> None:
        """Replace the plan with these steps and their statuses."""
        self.plan = {str(number): (str(step), str(status)) for number, (step, status) in enumerate(steps)}
        self.add("plan", "changed")

    def move_to(self, cwd: object, branch: object) -> None:
        """Note where the session stands."""
        if not isinstance(cwd, str):
            return
        is_on_a_branch = isinstance(branch, str) and branch not in ("", "HEAD")
        self.cwd = cwd
        self.branches.pop(cwd, None)
        self.branches[cwd] = str(branch) if is_on_a_branch else None

    def session(self) -> Session:
        """What was recorded."""
        unfinished = [
            Event("command", self.now, self.cwd, command, "did not finish")
            for commands in self.running.values()
            for command in commands
            if isinstance(command, str) and command.strip()
        ]
        return Session(
            client=self._client,
            events=(*self.events, *unfinished),
            folders=tuple(self.branches.items()),
            ending=self.ending,
            plan=tuple(self.plan.values()),
            call_ids=frozenset(self.call_ids),
            in_plan_mode=self.in_plan_mode,
            usage=self.usage,
        )


def outcome(exit_code: object) -> str:
    """A command's outcome in words."""
    if not isinstance(exit_code, int):
        return "outcome unknown"
    return f"failed, exit {exit_code}" if exit_code else "ok"
