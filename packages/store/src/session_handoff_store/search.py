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
    # Parsing costs twenty times more than reading. YAML may double or escape punctuation, but not letters.
    needles = re.findall(r"\w+", " ".join(words))
    seen: set[tuple[str, str]] = set()
    for entry in store.entries(project_id):
        if (content := store.read(entry)) is None:
            continue
        raw = content.decode(errors="replace")
        folded = fold(raw)
        if not all(needle in folded for needle in needles) and not _ESCAPE.search(raw):
            continue
        if checkpoint := store.parse(entry, content):
            fresh = []
            for match in _matches(checkpoint, words):
                if (key := (entry.project_id, match.text)) not in seen:
                    seen.add(key)
                    fresh.append(match)
            if fresh:
                yield checkpoint, fresh


def _matches(checkpoint: Checkpoint, words: list[str]) -> list[Match]:
    """The items that hold every word, or else the items over which the words are spread."""
    whole: list[Match] = []
    partial: list[Match] = []
    missing = set(words)
    for field in Snapshot.model_fields:
        for text in texts_in(getattr(checkpoint, field)):
            folded = fold(text)
            if present := [word for word in words if word in folded]:
                missing.difference_update(present)
                match = Match(field, text, folded.index(present[0]) * len(text) // len(folded))
                (whole if len(present) == len(words) else partial).append(match)
    return [] if missing else whole or partial
