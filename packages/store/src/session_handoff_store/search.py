"""Full-text search over the files themselves."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from session_handoff_schema import Checkpoint, Snapshot, texts_in

from ._folding import fold
from .checkpoints import Store

__all__ = ["Match", "search"]

# Escapes that can hide a letter or split a word in a file's raw text.
_ESCAPE = re.compile(r"\\[xuU\r\n]")


class Match(NamedTuple):
    """One text or list item that holds words of the query."""

    field: str
    text: str
    position: int
    """About where in the text the first word stands."""


def search(store: Store, project_id: str | None, query: str) -> Iterator[tuple[Checkpoint, list[Match]]]:
    """The checkpoints that hold every word, newest first, whatever the case or accents.

    Snapshots carry items forward, so an item is reported only with the newest checkpoint that holds it.
    """
    words = fold(query).split()
    # YAML may double or escape punctuation, so only runs of letters are looked for in the raw text.
    letter_runs = re.findall(r"\w+", " ".join(words))
    reported: set[tuple[str, str]] = set()
    for entry in store.entries(project_id):
        content = store.read(entry)
        if content is None or not _may_hold(content, letter_runs):
            continue
        checkpoint = store.parse(entry, content)
        if checkpoint is None:
            continue
        fresh = []
        for match in _matches(checkpoint, words):
            item = (entry.project_id, match.text)
            if item not in reported:
                reported.add(item)
                fresh.append(match)
        if fresh:
            yield checkpoint, fresh


def _may_hold(content: bytes, letter_runs: list[str]) -> bool:
    """Whether the file is worth parsing, which costs twenty times more than reading it."""
    raw = content.decode(errors="replace")
    folded = fold(raw)
    return all(run in folded for run in letter_runs) or _ESCAPE.search(raw) is not None


def _matches(checkpoint: Checkpoint, words: list[str]) -> list[Match]:
    """The items that hold every word, or else the items over which the words are spread."""
    with_every_word: list[Match] = []
    with_some_words: list[Match] = []
    missing = set(words)
    for field in Snapshot.model_fields:
        for text in texts_in(getattr(checkpoint, field)):
            folded = fold(text)
            present = [word for word in words if word in folded]
            if not present:
                continue
            missing.difference_update(present)
            # Folding can change a text's length, so the position is scaled back to the original.
            position = folded.index(present[0]) * len(text) // len(folded)
            group = with_every_word if present == words else with_some_words
            group.append(Match(field, text, position))
    if missing:
        return []
    return with_every_word or with_some_words
