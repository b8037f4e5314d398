"""Which checkpoint to resume, and which other threads to mention."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile

from session_handoff_schema import Checkpoint, Workspace, checkpoint_id_tags

from .checkpoints import Entry, Store

__all__ = ["choose", "other_threads"]

_MAX_THREADS = 3
# These two keep a resume's cost level however busy the project is.
_MAX_BRANCHES = 10
_MAX_RECENT = 25


def choose(
    store: Store, project_id: str, here: Workspace, has_ended: Callable[[Workspace], bool]
) -> Checkpoint | None:
    """The current branch's newest, unless this worktree has a newer one of a branch that has ended.

    With neither, the project's newest. `has_ended` says whether a checkpoint's branch is merged or deleted.
    """
    tags = checkpoint_id_tags(here)
    own = next(store.checkpoints(project_id, tag=tags.branch), None) if here.branch else None
    if own:
        # One that was saved by key from outside Git is of no branch in particular, and so of this one too.
        unbranched = _newer_than(own, store.entries(project_id, tag=checkpoint_id_tags(Workspace()).branch))
        loaded = filter(None, map(store.load, islice(unbranched, _MAX_RECENT)))
        own = next((checkpoint for checkpoint in loaded if checkpoint.workspace.commit is None), own)
    if here.branch or here.commit:
        newer = (entry for entry in _newer_than(own, store.entries(project_id)) if tags.worktree in entry.id)
        # On a fresh branch, only the worktree's very last work counts: any older branch has ended too.
        for checkpoint in islice(_newest_of_each_branch(store, newer), None if own else 1):
            if has_ended(checkpoint.workspace):
                return checkpoint
    return own or next(store.checkpoints(project_id), None)


def other_threads(store: Store, chosen: Checkpoint, here: Workspace, now: datetime) -> list[Checkpoint]:
    """Newer checkpoints of other branches, then this repository's other work of the last day."""
    newer = _newer_than(chosen, store.entries(chosen.project_id))
    threads = [
        checkpoint
        for checkpoint in _newest_of_each_branch(store, newer)
        if checkpoint.workspace.branch != chosen.workspace.branch
    ]
    seen = {_thread(checkpoint) for checkpoint in (chosen, *threads)}
    for checkpoint in _recent(store, here, now) if here.repository else ():
        if _thread(checkpoint) not in seen:
            seen.add(_thread(checkpoint))
            threads.append(checkpoint)
    return threads[:_MAX_THREADS]


def _thread(checkpoint: Checkpoint) -> tuple[str, str]:
    return checkpoint.project_id, " ".join(checkpoint.objective.casefold().split())


def _recent(store: Store, here: Workspace, now: datetime) -> list[Checkpoint]:
    tag = checkpoint_id_tags(here).repository
    recent: list[Checkpoint] = []
    for project_id in store.project_ids():
        newest = islice(store.checkpoints(project_id, tag=tag), _MAX_RECENT)
        recent += takewhile(lambda checkpoint: now - checkpoint.created_at < timedelta(days=1), newest)
    return sorted(recent, key=lambda checkpoint: checkpoint.id, reverse=True)


def _newer_than(checkpoint: Checkpoint | None, entries: Iterator[Entry]) -> Iterator[Entry]:
    return takewhile(lambda entry: checkpoint is None or entry.id > checkpoint.id, entries)


def _newest_of_each_branch(store: Store, entries: Iterator[Entry]) -> Iterator[Checkpoint]:
    tags: list[str] = []
    for entry in entries:
        if not any(tag in entry.id for tag in tags) and (checkpoint := store.load(entry)):
            yield checkpoint
            tags.append(checkpoint_id_tags(checkpoint.workspace).branch)
            if len(tags) == _MAX_BRANCHES:
                return
