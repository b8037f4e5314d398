"""Full-text search over the files themselves."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeGuard

from session_handoff_schema import Checkpoint, Snapshot, texts_in

from ._folding import fold_for_search
from .checkpoints import Store
from .query import FILLER_WORDS, Word, places_in, words_of

__all__ = ["Match", "search", "search_partly"]

# Escapes that can hide a letter or split a word in a file's raw text.
_ESCAPE = re.compile(r"\\[xuU\r\n]")


class Match(NamedTuple):
    """One text or list item that holds words of the query."""

    field: str
    text: str
    position: int
    """About where in the text the first word stands."""


def search(
    store: Store, project_id: str | None, query: str, *, thread: str | None = None
) -> Iterator[tuple[Checkpoint, list[Match]]]:
    """The checkpoints that hold every word, newest first, whatever the case or accents.

    Snapshots carry items forward, so an item is reported only with the newest checkpoint that holds it.
    """
    words = words_of(query)
    # YAML may double or escape punctuation, so only runs of letters are looked for in the raw text.
    letter_runs = re.findall(r"\w+", " ".join(word[0] for word in words if len(word) == 1))
    contents = ((entry, store.read(entry)) for entry in store.entries(project_id))
    likely = (store.parse(entry, raw) for entry, raw in contents if raw and _may_hold(raw, letter_runs))
    return _each_item_once((each, _matches(each, words)) for each in likely if _is_of(each, thread))


def search_partly(
    store: Store, project_id: str | None, query: str, *, thread: str | None = None
) -> Iterator[tuple[Checkpoint, list[Match]]]:
    """The checkpoints that hold some of the words, best first. A rare word counts for more."""
    asked = words_of(query)
    letter_runs = re.findall(r"\w+", " ".join(each for word in asked for each in word))
    words = [word for word in dict.fromkeys(letter_runs) if word not in FILLER_WORDS]
    if len(asked) < 2 or not words:
        return iter(())
    entries = list(store.entries(project_id))
    texts = (fold_for_search((store.read(entry) or b"").decode(errors="replace")) for entry in entries)
    held = [_words_in(text, words) for text in texts]
    holders = Counter(word for each in held for word in each)
    weights = {word: math.log(1 + len(entries) / count) for word, count in holders.items()}
    scores = [sum(map(weights.__getitem__, each)) for each in held]
    best_first = sorted(zip(scores, entries, strict=True), reverse=True)
    checkpoints = (store.load(entry) for score, entry in best_first if score)
    return _each_item_once(
        (each, _best_matches(each, weights)) for each in checkpoints if _is_of(each, thread)
    )


def _is_of(checkpoint: Checkpoint | None, thread: str | None) -> TypeGuard[Checkpoint]:
    return checkpoint is not None and thread in (None, checkpoint.thread)


def _each_item_once(
    found: Iterator[tuple[Checkpoint, list[Match]]],
) -> Iterator[tuple[Checkpoint, list[Match]]]:
    reported: set[tuple[str, str]] = set()
    for checkpoint, matches in found:
        fresh = []
        for match in matches:
            if (item := (checkpoint.project_id, match.text)) not in reported:
                reported.add(item)
                fresh.append(match)
        if fresh:
            yield checkpoint, fresh


def _words_in(folded: str, words: Iterable[str]) -> list[str]:
    """A very short word is part of too many others, so it counts only when it stands alone."""
    present = (word for word in words if word in folded)
    return [
        word for word in present if len(word) > 2 or not word.isascii() or re.search(rf"\b{word}\b", folded)
    ]


def _best_matches(checkpoint: Checkpoint, weights: dict[str, float]) -> list[Match]:
    scored = []
    for field, text in _items(checkpoint):
        if present := _words_in(fold_for_search(text), weights):
            rarest = max(present, key=weights.__getitem__)
            [place] = places_in(text, [(rarest,)]).values()
            scored.append((sum(map(weights.__getitem__, present)), Match(field, text, place)))
    return [match for _, match in sorted(scored, key=lambda pair: pair[0], reverse=True)]


def _items(checkpoint: Checkpoint) -> Iterator[tuple[str, str]]:
    for field in (*Snapshot.model_fields, "thread"):
        for text in texts_in(getattr(checkpoint, field)):
            yield field, text


def _may_hold(content: bytes, letter_runs: list[str]) -> bool:
    """Whether the file is worth parsing, which costs twenty times more than reading it."""
    raw = content.decode(errors="replace")
    folded = fold_for_search(raw)
    return all(run in folded for run in letter_runs) or _ESCAPE.search(raw) is not None


def _matches(checkpoint: Checkpoint, words: list[Word]) -> list[Match]:
    """The items that hold every word, or else the items over which the words are spread."""
    with_every_word: list[Match] = []
    with_some_words: list[Match] = []
    missing = set(words)
    for field, text in _items(checkpoint):
        if places := places_in(text, words):
            missing.difference_update(places)
            group = with_every_word if len(places) == len(words) else with_some_words
            group.append(Match(field, text, next(iter(places.values()))))
    if missing:
        return []
    return with_every_word or with_some_words
