"""All that the rules are given. A costly answer is a function, which they call when they need it."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple, Protocol

from session_handoff_schema import Checkpoint, Workspace
from session_handoff_schema.parcel import Excerpt, Manifest

from .activity import Activity, Saved
from .task import Task

REACH_SECONDS = 14 * 86400
"""How far back from a project's last activity its work is looked for."""

Fate = Literal["open", "merged", "deleted"]


class Drift(NamedTuple):
    """How the code has moved since a checkpoint."""

    sentences: tuple[str, ...] = ()
    validation_caveat: str = ""


class Checkpoints(Protocol):
    """The checkpoints of a project, and those that its repository saved to others.

    A task's *newest* checkpoint holds the rules of all the machines that saved to it apart.
    """

    def recent(self) -> list[Checkpoint]:
        """The newest of the latest few open tasks, and of the latest on this branch and in this folder."""

    def every_task(self, *, closed_too: bool) -> list[Checkpoint]:
        """The newest of each task, however old."""

    def count_open(self) -> int: ...

    def named(self, name: str) -> Checkpoint | None:
        """The newest of the task with this thread name or handle."""

    def newest_of(self, checkpoint: Checkpoint) -> Checkpoint:
        """The newest of that checkpoint's task."""

    def last_saved_at(self) -> float:
        """The time of the very newest, or zero."""

    def last_saved_by(self, session_id: str) -> Checkpoint | None: ...

    def load(self, checkpoint_id: str, project_id: str | None = None) -> Checkpoint | None: ...

    def time_of(self, checkpoint: Checkpoint) -> float:
        """When it was saved, even if the date in it lies in the future."""


class Repository(Protocol):
    """What Git says of a task. When it cannot say, the task counts as open."""

    def fate(self, task: Task) -> Fate:
        """What became of its branch."""

    def is_in_another_worktree(self, task: Task) -> bool: ...

    def worktree_of(self, task: Task) -> str | None:
        """The path of the worktree that has the task, unless that is the caller's."""

    def is_branch_newer_than(self, task: Task) -> bool:
        """Whether the branch that is checked out was made after the task's last activity."""

    def is_merged_here(self, task: Task) -> bool:
        """Whether the task's branch was merged into what is checked out."""

    def drift(self, task: Task, checkpoint: Checkpoint) -> Drift:
        """Since the task's checkpoint, in the worktree that has the task."""


class Backlog(NamedTuple):
    """The sessions of this worktree for which a start had no time."""

    sessions: list[Activity]
    """The latest first. Each has only its id, its file's time as `last_active`, and `briefed_on`."""
    may_have_edited: Callable[[str, frozenset[str]], bool]
    """Whether that session's transcript names any of these files. This is far quicker than reading it."""
    read: Callable[[Collection[str]], "Facts"]
    """The facts once these sessions are read too."""


class Facts(NamedTuple):
    """What is known in one worktree at one moment."""

    now: float
    project_id: str
    workspace: Workspace
    subfolder: str | None
    own_id: str | None
    """The id of the caller's session, if it is known. A briefing leaves that session out."""
    is_in_git: bool
    may_be_stale: bool
    """The pull failed."""
    checkpoints: Checkpoints
    repository: Repository

    activities: list[Activity]
    """The sessions that worked here, and those that parcels brought."""
    saves: list[Saved]
    """The checkpoints that those sessions may have made, or may carry on from."""
    has_unread_sessions: bool
    excerpts: Callable[[Sequence[Activity]], list[Excerpt]]
    gist: Callable[[Sequence[Activity], Activity | None], Excerpt]
    """Far quicker, and enough for a line: these sessions' files, and the first real request of that one."""
    was_committed: Callable[[str, float, float], bool]
    """Whether a file was committed between two times."""
    is_uncommitted: Callable[[str], bool]

    offers: Callable[[], list[tuple[Manifest, bool]]]
    """The parcels whose code is not here, each with whether a bare `apply` takes it."""
    nearby_project: Callable[[], str | None]
    """For a folder without checkpoints, a sentence on a project that it may belong to."""
    other_worktrees: Callable[[], dict[str, "Facts"]] = dict
    """By their paths: those in which sessions worked."""
    backlog: "Backlog | None" = None

    def of_worktree(self, path: str | None) -> "Facts":
        return self.other_worktrees()[path] if path else self
