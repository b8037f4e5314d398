"""What `apply` and its undo share: the worktree's lock, the failures' words, and the naming of files."""

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from session_handoff_briefing import parcels as wording
from session_handoff_briefing.text import count, one_line
from session_handoff_gitsync.checkout import Checkout, GitError, storable
from session_handoff_gitsync.incoming import Refusal, clear_own_locks, one_at_a_time
from session_handoff_gitsync.incoming_files import Changes
from session_handoff_store.config import app_folder
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import make_folder, replace_file
from session_handoff_store.identity import worktree_digest
from session_handoff_store.state import State

from ..context import Context
from ..gather.parcels import may_receive

_GIT_SECONDS = 300

T = TypeVar("T")


@contextmanager
def locked_worktree(context: Context, *, dry_run: bool) -> Iterator[Checkout]:
    """The worktree as it is once no other apply runs in it. Raises HandoffError."""
    if context.checkout is None:
        cause = context.git_problem or "this folder is not in a Git repository"
        raise HandoffError(
            f"Nothing was changed: {cause}. Run `session-handoff apply` in a clone of the project."
        )
    if not may_receive(context):
        raise HandoffError(
            "Nothing was changed: this folder is under `ignore_folders`. Take it off that list."
        )
    with ExitStack() as stack:
        with changing_nothing():
            if not dry_run:
                folder = app_folder() / "apply-locks"
                make_folder(folder)
                stack.enter_context(one_at_a_time(folder / worktree_digest(context.checkout.root)))
                clear_own_locks(context.checkout)
            checkout = context.checkout.refreshed(seconds=_GIT_SECONDS)
        yield checkout


@contextmanager
def changing_nothing() -> Iterator[None]:
    """For the steps before the first write to the worktree."""
    try:
        yield
    except Refusal as error:
        raise HandoffError(f"Nothing was changed: {error}") from None
    except (GitError, OSError) as error:
        advice = "Check `git status` here" if isinstance(error, GitError) else "Mend that, and try again"
        raise HandoffError(f"Nothing was changed: {one_line(str(error), 300)}. {advice}.") from None


@contextmanager
def finished_by(command: str) -> Iterator[None]:
    """For the steps that write."""
    try:
        yield
    except (GitError, OSError) as error:
        raise HandoffError(
            f"Stopped halfway: {one_line(str(error), 300)}. Nothing is lost. "
            f"Mend that, and run `{command}` again to finish."
        ) from None


def remember(state: State[T], root: Path, value: T) -> None:
    """An apply cannot go on without its records. Raises OSError."""
    if not state.write(str(root), value):
        raise OSError(errno.EIO, f"{app_folder()} is full or cannot be written")


def backups() -> Path:
    return app_folder() / "replaced"


def name_files(changes: Changes, arriving: Sequence[str], folder: Path, *, dry_run: bool) -> list[str]:
    """If there are too many for the screen, the whole list is written into the folder. Raises OSError."""
    replace, remove, update, keep = (
        ("Would replace", "Would remove", "Would update", "Would keep")
        if dry_run
        else ("Replaced", "Removed", "Updated", "Kept")
    )
    replaced = sorted(set(changes.replaced).difference(changes.removed))
    groups: Mapping[str, Sequence[str]] = {
        "Uncommitted": arriving,
        f"{replace} the earlier changes to {count(len(replaced), 'file')}": replaced,
        remove: changes.removed,
        f"{update} from commits": changes.updated,
        f"{keep} as it is here": changes.kept,
    }
    groups = {label: list(map(storable, paths)) for label, paths in groups.items()}
    whole_list = folder / "changes.txt"
    if any(len(paths) > wording.MAX_NAMED_FILES for paths in groups.values()):
        lines = (f"{label}: {path}\n" for label, paths in groups.items() for path in paths)
        replace_file(whole_list, "".join(lines).encode())
    return wording.named_files(groups, whole_list=str(whole_list))
