"""The newest checkpoint of each task in a project, without reading them all each time."""

import zlib
from typing import NamedTuple

from session_handoff_schema import Heading

from .checkpoints import Entry, Store
from .state import State

_KEYS = ("thread", "done", "parents", "folder")
_WORTH_INDEXING = 40
_MAX_TIPS = 10
# Where the minute, the worktree's tag and the branch's stand in an id.
_MINUTE, _WORKTREE, _BRANCH = slice(13), slice(29, 37), slice(37, 45)


class SavedTask(NamedTuple):
    """A task as its checkpoints alone show it: a thread, or the unnamed saves of one branch and folder."""

    project_id: str
    thread: str | None
    folder: str | None
    is_done: bool
    tips: list[str]
    """The checkpoints that no other one follows, newest first. Two machines that saved apart make two."""

    @property
    def entry(self) -> Entry:
        return Entry(self.tips[0], self.project_id)


class _Summary(NamedTuple):
    """What the first files of a folder come to."""

    files: int
    tasks: dict[str, SavedTask]
    unreadable: list[str]
    """The ids of the files that could not be read."""


_INDEX = State("threads-2", tuple[int, _Summary], "cache")
"""By a data folder and a project: a checksum of the files, and their summary."""


def saved_tasks_of(store: Store, project_id: str) -> list[SavedTask]:
    """Newest first. An index holds the summary of the older files, as long as those stay the same."""
    names = store.file_names(project_id)
    index_name = f"{store.root} {project_id}"
    summary = _indexed(store, project_id, index_name) or _Summary(0, {}, [])
    unread = names[summary.files :]
    known = set(names) if unread else set()
    for entry in filter(None, (store.entry_of_file(project_id, name) for name in unread)):
        if heading := store.heading(entry, _KEYS):
            _add(summary.tasks, entry, heading, known)
        else:
            summary.unreadable.append(entry.id)
    if len(unread) >= _WORTH_INDEXING:
        summary = summary._replace(files=len(names))
        _INDEX.write(index_name, (_checksum(store, names, summary), summary))
    return sorted(summary.tasks.values(), key=lambda task: task.tips[0], reverse=True)


def key_of(checkpoint_id: str, thread: str | None, folder: str | None) -> str:
    """The same for all checkpoints of one task: its thread, or else its branch's tag and folder.

    The two kinds cannot collide, since that tag starts with a dash and no thread's name does.
    """
    return thread or f"{checkpoint_id[_BRANCH]} {folder or ''}"


def _indexed(store: Store, project_id: str, index_name: str) -> _Summary | None:
    """None when there is no index, or it is out of date."""
    names = store.file_names(project_id)
    index = _INDEX.read(index_name) if len(names) >= _WORTH_INDEXING else None
    if not index:
        return None
    checksum, summary = index
    if checksum != _checksum(store, names, summary):
        return None
    # Trying these again also repeats their warnings.
    is_mended = any(store.heading(Entry(each, project_id), _KEYS) for each in summary.unreadable)
    return None if is_mended else summary


def _add(tasks: dict[str, SavedTask], entry: Entry, heading: Heading, known: set[str]) -> None:
    key = key_of(entry.id, heading.thread, heading.folder)
    earlier = tasks[key].tips if heading.thread and key in tasks else []
    apart = [tip for tip in earlier if not _follows(entry.id, heading, tip, known)]
    tips = [entry.id, *apart][:_MAX_TIPS]
    tasks[key] = SavedTask(entry.project_id, heading.thread, heading.folder, heading.done, tips)


def _follows(checkpoint_id: str, heading: Heading, tip: str, known: set[str]) -> bool:
    if not heading.parents:
        # Two windows may start a thread at the same moment. Any later, a worktree has seen its own saves.
        return checkpoint_id[_WORKTREE] == tip[_WORKTREE] and checkpoint_id[_MINUTE] != tip[_MINUTE]
    # A parent that was forgotten no longer tells what it followed, so it counts as following all before it.
    forgotten = [parent for parent in heading.parents if f"{parent}.yaml" not in known]
    return tip in heading.parents or any(tip < parent for parent in forgotten)


def _checksum(store: Store, names: list[str], summary: _Summary) -> int:
    """It changes when a summarised file comes or goes, or someone edits the newest of a thread."""
    times = [str(store.changed_at(task.entry)) for task in summary.tasks.values()]
    return zlib.crc32("\n".join([*names[: summary.files], *times]).encode(errors="replace"))
