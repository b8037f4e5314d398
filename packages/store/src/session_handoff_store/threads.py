"""The newest checkpoint of each task in a project, and the rules that a thread hands on.

Its rules are the constraints, dead ends and notes, which pass from each checkpoint to the next.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from session_handoff_schema import Checkpoint, Heading, Snapshot, is_checkpoint_id

from .checkpoints import Entry, Store
from .state import State

_HEADING_KEYS = ("thread", "done", "parents", "folder")
_WORTH_INDEXING = 40
_MAX_TIPS = 10
# Where the minute, the worktree's tag and the branch's stand in an id.
_MINUTE, _WORKTREE, _BRANCH = slice(13), slice(29, 37), slice(37, 45)

_RULE_FIELDS = ("constraints", "dead_ends", "notes")
_MAX_APART = 500

Rules = dict[str, list[str]]
"""The items of each field that is carried."""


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


class NewRules(NamedTuple):
    """The rules of a new checkpoint, and how they came about."""

    rules: Rules
    carried: list[str]
    retired: list[str]
    unmatched: list[tuple[str, int]]
    """Each text that was to retire a rule and did not, with how many rules it matches."""


class _Retirement(NamedTuple):
    checkpoint_id: str
    rule: str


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
        if heading := store.heading(entry, _HEADING_KEYS):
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
    is_mended = any(store.heading(Entry(each, project_id), _HEADING_KEYS) for each in summary.unreadable)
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


def rules_of(snapshot: Snapshot) -> Rules:
    return {field: getattr(snapshot, field) for field in _RULE_FIELDS}


def newest_state(store: Store, task: SavedTask) -> Checkpoint | None:
    """The newest checkpoint. When machines saved apart, it has the rules of all, less what any retired."""
    tips = _readable_tips(store, task)
    if len(tips) <= 1:
        return tips[0] if tips else _newest_readable(store, task)
    gone = _still_retired(_saved_apart(store, tips))
    merged = {
        field: [
            item for item in _unique(*(getattr(tip, field) for tip in reversed(tips))) if item not in gone
        ]
        for field in _RULE_FIELDS
    }
    return tips[0].model_copy(update=merged)


def carry(inherited: Mapping[str, list[str]], given: Rules, to_retire: Sequence[str]) -> NewRules:
    """The inherited rules that were not retired, and then the new ones."""
    every_item = _unique(*inherited.values())
    retired, unmatched = [], []
    for start in to_retire:
        matches = _starting_with(start, every_item)
        if len(matches) == 1:
            retired += matches
        else:
            unmatched.append((start, len(matches)))
    rules = {
        field: [item for item in _unique(inherited.get(field, []), given[field]) if item not in retired]
        for field in _RULE_FIELDS
    }
    sent = _unique(*given.values())
    carried = [item for item in every_item if item not in retired and item not in sent]
    return NewRules(rules, carried, _unique(retired), unmatched)


def _starting_with(start: str, items: list[str]) -> list[str]:
    """An item that is given in full is meant, even if a longer one starts with it."""
    if start.strip() in items:
        return [start.strip()]
    wanted = _plain(start).rstrip("…")
    whole = [item for item in items if _plain(item) == wanted]
    return whole or [item for item in items if wanted and _plain(item).startswith(wanted)]


def _readable_tips(store: Store, task: SavedTask) -> list[Checkpoint]:
    """Newest first. The parents of a damaged one stand in for it, so that its line keeps its rules."""
    tips: dict[str, Checkpoint] = {}
    for entry in (Entry(tip, task.project_id) for tip in task.tips):
        if checkpoint := store.load(entry):
            tips[entry.id] = checkpoint
        elif heading := store.heading(entry, ("parents",)):
            tips |= {parent.id: parent for parent in _parents(store, entry, heading.parents)}
    return [tips[each] for each in sorted(tips, reverse=True)]


def _parents(store: Store, child: Entry, ids: Sequence[str]) -> list[Checkpoint]:
    """Those that can be read. One that was forgotten is passed over without a warning."""
    entries = [Entry(each, child.project_id) for each in ids if is_checkpoint_id(each) and each < child.id]
    return list(filter(None, (store.load(entry) for entry in entries if store.path(entry).exists())))


def _saved_apart(store: Store, tips: list[Checkpoint]) -> list[Checkpoint]:
    """The checkpoints of all lines since they parted, oldest first."""
    waiting = {tip.id: tip for tip in tips}
    apart: list[Checkpoint] = []
    lines_may_meet = True
    while waiting and len(apart) < _MAX_APART:
        if len(waiting) == 1 and lines_may_meet:
            break  # They have met, and all that is older is common to them.
        newest = waiting.pop(max(waiting))
        apart.append(newest)
        parents = _parents(store, Entry(newest.id, newest.project_id), newest.parents)
        waiting |= {parent.id: parent for parent in parents}
        # Two machines may each have started the thread.
        lines_may_meet = lines_may_meet and bool(parents)
    return apart[::-1]


def _still_retired(checkpoints: list[Checkpoint]) -> set[str]:
    """A retirement stands unless a checkpoint that follows from it has the rule again."""
    known_to: dict[str, set[_Retirement]] = {}
    undone: set[_Retirement] = set()
    for each in checkpoints:
        inherited = {known for parent in each.parents for known in known_to.get(parent, ())}
        its_rules = _unique(*rules_of(each).values())
        undone |= {known for known in inherited if known.rule in its_rules}
        known_to[each.id] = inherited | {_Retirement(each.id, rule) for rule in each.retired}
    return {known.rule for all_known in known_to.values() for known in all_known - undone}


def _newest_readable(store: Store, task: SavedTask) -> Checkpoint | None:
    """When the newest file is damaged, the one before it serves."""
    wanted = key_of(task.tips[0], task.thread, task.folder)
    for entry in store.entries(task.project_id):
        heading = store.heading(entry, ("thread", "folder"))
        is_same_work = heading and key_of(entry.id, heading.thread, heading.folder) == wanted
        if is_same_work and (checkpoint := store.load(entry)):
            return checkpoint
    return None


def _unique(*lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(item.strip() for items in lists for item in items))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
