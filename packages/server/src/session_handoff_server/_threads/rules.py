"""A thread's rules: the constraints, dead ends and notes that pass from each checkpoint to the next."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from session_handoff_schema import Checkpoint, Snapshot, is_checkpoint_id
from session_handoff_store.checkpoints import Entry, Store

from ..text import one_line
from .catalog import Head, key_of

_FIELDS = ("constraints", "dead_ends", "notes")
_MAX_APART = 500
_TOO_MANY = 30

Rules = dict[str, list[str]]
"""The items of each field that is carried."""


class Carried(NamedTuple):
    """The rules of a new checkpoint, and how they came about."""

    rules: Rules
    carried: list[str]
    retired: list[str]
    warnings: list[str]


def rules_of(snapshot: Snapshot) -> Rules:
    return {field: getattr(snapshot, field) for field in _FIELDS}


def newest_state(store: Store, head: Head) -> Checkpoint | None:
    """The newest checkpoint. When machines saved apart, it has the rules of all, less what any retired."""
    tips = [tip for tip in (store.load(Entry(each, head.project_id)) for each in head.tips) if tip]
    if len(tips) <= 1:
        return tips[0] if tips else _newest_readable(store, head)
    gone = _retired_apart(store, tips)
    merged = {
        field: [
            item for item in _unique(*(getattr(tip, field) for tip in reversed(tips))) if item not in gone
        ]
        for field in _FIELDS
    }
    return tips[0].model_copy(update=merged)


def carry(inherited: Mapping[str, list[str]], given: Rules, to_retire: Sequence[str]) -> Carried:
    """The inherited rules that were not retired, and then the new ones."""
    every_item = _unique(*inherited.values())
    retired, warnings = [], []
    for start in to_retire:
        matches = _starting_with(start, every_item)
        if len(matches) == 1:
            retired += matches
        else:
            found = f"{len(matches)} rules, so give more of it" if matches else "no rule of this thread"
            warnings.append(f'Nothing was retired for "{one_line(start, 80)}": it matches {found}.')
    rules = {
        field: [item for item in _unique(inherited.get(field, []), given[field]) if item not in retired]
        for field in _FIELDS
    }
    sent = _unique(*given.values())
    if (total := sum(map(len, rules.values()))) > _TOO_MANY:
        warnings.append(f"The thread has {total} rules. Name those that no longer hold in `retired`.")
    carried = [item for item in every_item if item not in retired and item not in sent]
    return Carried(rules, carried, _unique(retired), warnings)


def _starting_with(start: str, items: list[str]) -> list[str]:
    """An item that is given in full is meant, even if a longer one starts with it."""
    if start.strip() in items:
        return [start.strip()]
    wanted = _plain(start).rstrip("…")
    whole = [item for item in items if _plain(item) == wanted]
    return whole or [item for item in items if wanted and _plain(item).startswith(wanted)]


def _retired_apart(store: Store, tips: list[Checkpoint]) -> set[str]:
    """What was retired on one of the lines since they parted, and was not added again on that line."""
    waiting = {tip.id: tip for tip in tips}
    apart: list[Checkpoint] = []
    while len(waiting) > 1 and len(apart) < _MAX_APART:
        newest = waiting.pop(max(waiting))
        apart.append(newest)
        for parent in filter(is_checkpoint_id, newest.parents):
            entry = Entry(parent, newest.project_id)
            if parent < newest.id and store.path(entry).exists() and (loaded := store.load(entry)):
                waiting[parent] = loaded
    gone: dict[str, set[str]] = {}
    for each in reversed(apart):
        before = set(each.retired).union(*(gone.get(parent, ()) for parent in each.parents))
        gone[each.id] = before.difference(_unique(*rules_of(each).values()))
    return set().union(*(gone.get(tip.id, ()) for tip in tips))


def _newest_readable(store: Store, head: Head) -> Checkpoint | None:
    """When the newest file is damaged, the one before it serves."""
    wanted = key_of(head.tips[0], head.thread, head.folder)
    checkpoints = store.checkpoints(head.project_id)
    return next((each for each in checkpoints if key_of(each.id, each.thread, each.folder) == wanted), None)


def _unique(*lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(item.strip() for items in lists for item in items))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
