"""What `parcel.json` holds. Every field's name here is stored, so none may change.

Release 0.2 refuses a `parcel.json` with a key that it does not know, so none may be added either.
New keys go into `Additions`, which has a file of its own.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, PlainSerializer

from ._fields import Model

FORMAT = 1
DOTFILE = "an untracked dotfile"


class Code(NamedTuple):
    """What travels, without the bytes."""

    branch: str | None
    """None on a detached HEAD."""
    tip: str | None
    """The commit on which the files lie. None before a repository's first."""
    bases: tuple[str, ...]
    """The pushed commits that a receiver must have."""
    commits: int
    files: dict[str, str]
    """The fingerprint of each uncommitted path."""
    left_behind: dict[str, str]
    """Why each of these paths does not travel."""
    commits_left_behind: str = ""
    """Which commits do not travel, and why."""

    @property
    def is_empty(self) -> bool:
        return not (self.commits or self.files)

    @property
    def has_work_left_behind(self) -> bool:
        """An untracked dotfile is usually a machine's own setting, and no part of the work."""
        return bool(self.commits_left_behind) or any(
            reason != DOTFILE for reason in self.left_behind.values()
        )


class Applied(Model):
    """The code that a worktree last took from a parcel."""

    parcel: str
    """That parcel's name."""
    tip: str | None
    files: dict[str, str]

    def is_same_as(self, code: Code) -> bool:
        """The same files on another pushed commit are no new work."""
        return self.files == code.files and (self.tip == code.tip or not code.commits)


class Said(Model):
    """Something that the user said."""

    text: str
    question: str = ""
    """The agent's question or proposal, when the words make no sense without it."""
    refused: str = ""
    is_filler: bool = False


class Step(Model):
    """One of the last things that happened in a session."""

    kind: str
    """One of user, agent, changed, removed, failed, ran, opened, recap, compaction summary and gap."""
    text: str
    verdict: str = ""
    is_check: bool = False
    """It is a command that tests, builds or lints."""
    output: tuple[str, ...] = ()


class Ran(Model):
    """A command, and how it went, as release 0.2 tells it."""

    command: str
    verdict: str
    has_failed: bool = False
    is_stale: bool = False
    """It is a check, and files were edited after it."""
    output: tuple[str, ...] = ()
    requests_since: int = 0


class PlanText(Model):
    """A plan that the agent put to the user, as Markdown."""

    at: float
    text: str
    is_approved: bool = False


class TodoItem(Model):
    """One item of a to-do list."""

    text: str
    status: str


class SummaryText(Model):
    """The client's own account of the session so far."""

    at: float
    text: str
    kind: Literal["recap", "compaction summary"]


class Excerpt(Model):
    """The masked words of one session's unsaved part. Every list has the oldest first, but for the files."""

    client: str
    transcript: str
    last_active: Annotated[datetime, PlainSerializer(datetime.isoformat, when_used="json")]
    ending: Literal["finished", "interrupted", "limit", "error", "open", "unknown"]
    branch: str | None = None
    is_guess: bool = False
    """In a parcel: it begins a task of its own, which comes after the sessions before it."""
    has_gap: bool = False
    sessions_left_out: int = 0
    """How many sessions came between this one and the next that is told."""
    said: tuple[Said, ...] = ()
    said_count: int = 0
    """How many things the user said, of which `said` may lack some from the middle."""
    plan: PlanText | None = None
    requests_since_plan: int = Field(default=0, exclude=True)
    """A parcel has no key for this."""
    todos: tuple[TodoItem, ...] = ()
    requests_since_todos: int = 0
    files: tuple[str, ...] = ()
    ran_writing_scripts: bool = False
    steps: tuple[Step, ...] = ()
    """In a parcel, these stand in `Additions`."""

    # Release 0.2 has these in place of the steps.
    summaries: tuple[SummaryText, ...] = ()
    commits: tuple[str, ...] = ()
    edited_after_commits: bool = False
    asked_after_commits: bool = False
    asked_after_edits: bool = False
    results: tuple[Ran, ...] = ()
    messages_before: tuple[str, ...] = ()
    """The agent's last messages before the latest request."""
    messages_after: tuple[str, ...] = ()

    session_id: str = ""
    host: str = ""
    """The name of the machine on which the session ran. Empty until the excerpt leaves that machine."""
    machine: str = ""
    """That machine's digest."""

    @property
    def ended(self) -> float:
        return self.last_active.timestamp()

    def without_output(self) -> "Excerpt":
        results = tuple(each.model_copy(update={"output": ()}) for each in self.results)
        steps = tuple(each.model_copy(update={"output": ()}) for each in self.steps)
        return self.model_copy(update={"results": results, "steps": steps})


def _nested(excerpt: Excerpt) -> dict[str, Any]:
    """In the file, a session's origin stands outside its words."""
    origin = {"session_id": excerpt.session_id, "machine": excerpt.machine, "host": excerpt.host}
    return origin | {"extract": excerpt.model_dump(mode="json", exclude={"machine", "steps"}) | {"host": ""}}


def _flat(stored: object) -> object:
    match stored:
        case {"extract": dict(words), **origin}:
            return words | origin
    return stored


class SentTask(Model):
    """Sessions that worked on one task, oldest first, and the checkpoint from which they carry on."""

    checkpoint_id: str | None
    sessions: tuple[
        Annotated[Excerpt, BeforeValidator(_flat), PlainSerializer(_nested, when_used="json")], ...
    ]


class Additions(Model):
    """What `additions.json` holds. Release 0.2 ignores that file, and we ignore unknown keys in it."""

    closed: dict[str, float] = Field(default_factory=dict)
    """For the id of each session that was closed, the time up to which it is dismissed."""
    dropped: tuple[str, ...] = ()
    """The paths that the sender earlier sent or applied, and whose changes it has since given up."""
    normalised: tuple[str, ...] = ()
    """The files whose line endings the sender's Git would normalise."""
    steps: dict[str, tuple[Step, ...]] = Field(default_factory=dict)
    """The last steps of each session, by its id."""


class Manifest(Model):
    """Everything in a parcel but the bytes of its code."""

    format: int = FORMAT
    sent_at: float
    host: str
    folder: str
    code: Annotated[Code, PlainSerializer(Code._asdict)]
    applied: Applied | None = None
    tasks: tuple[SentTask, ...] = ()
    additions: Additions = Field(default_factory=Additions, exclude=True)
