"""Deleting one checkpoint."""

from typing import NamedTuple

from session_handoff_schema import Checkpoint, GitStatus, Snapshot, texts_in
from session_handoff_store.checkpoints import Entry, Store
from session_handoff_store.config import Config
from session_handoff_store.errors import HandoffError
from session_handoff_store.threads import key_of, saved_tasks_of

from .context import data_folder, presentable

__all__ = ["Forgotten", "forget"]


class Forgotten(NamedTuple):
    """What was deleted, and where its text still is."""

    checkpoint_id: str
    git_status: GitStatus
    also_in: list[str]
    """The other checkpoints that hold some of its text, newest first."""
    is_in_git_history: bool
    warnings: list[str]


def forget(config: Config, checkpoint: Checkpoint) -> Forgotten:
    """Delete the checkpoint's file, and sync that as a save would be.

    Raises:
        HandoffError: The file could not be deleted.
    """
    store = Store(config.data_repo_path)
    path = store.path(Entry(checkpoint.id, checkpoint.project_id))
    was_closed = _is_closed(store, checkpoint)
    try:
        path.unlink()
    except OSError as error:
        raise HandoffError(f"Cannot delete {path}: {error.strerror}. Make its folder writable.") from None
    folder = data_folder(config)
    git_status = folder.commit_deletion(path, push=config.pushes)
    store, warnings = Store(config.data_repo_path), folder.warnings
    if was_closed and _is_closed(store, checkpoint) is False:
        what = f"the thread `{checkpoint.thread}`" if checkpoint.thread else "its work"
        warnings.append(f"That checkpoint had closed {what}, which is now open again.")
    texts = _texts(checkpoint)
    also_in = [each.id for each in store.checkpoints(checkpoint.project_id) if texts & _texts(each)]
    return Forgotten(checkpoint.id, git_status, also_in, folder.root is not None, presentable(warnings))


def _is_closed(store: Store, checkpoint: Checkpoint) -> bool | None:
    """Whether the checkpoint's work is closed. None when nothing is left of it."""
    key = key_of(checkpoint.id, checkpoint.thread, checkpoint.folder)
    tasks = saved_tasks_of(store, checkpoint.project_id)
    return next(
        (task.is_done for task in tasks if key_of(task.entry.id, task.thread, task.folder) == key), None
    )


def _texts(checkpoint: Checkpoint) -> set[str]:
    return set(texts_in([getattr(checkpoint, field) for field in (*Snapshot.model_fields, "retired")]))
