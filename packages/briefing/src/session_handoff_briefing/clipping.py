"""Shortens a request, a plan or a message. It keeps whole sentences, in their order."""

import re
from functools import lru_cache
from itertools import groupby

from .text import GAP, clip_middle, size

_SENTENCE = re.compile(r"[^\n]+?(?:(?<!\d)[.!?](?=\s)|[。！？]|$)\s*", re.MULTILINE)  # noqa: RUF001
_WORD = re.compile(r"\S{1,20}\s*")
_FORBIDS = re.compile(
    r"\b(?:never|(?:do|must|should|may) not|(?:do|must|should)n[’']?t|avoid|forbidden|out of scope)\b"  # noqa: RUF001
    r"|^\W*no \w|\bleave\b.*\b(?:alone|untouched|unchanged)\b",
    re.IGNORECASE,
)
_SHORT_SENTENCE_BYTES = 250


def shorten(text: str, max_bytes: int) -> str:
    """First the short sentences that forbid something, in up to half the room. Then the head and the tail."""
    if size(text) <= max_bytes:
        return text
    pieces = _pieces(text, max_bytes)
    kept, room = set(), max_bytes - size(GAP)
    for number, (piece, is_rule) in enumerate(pieces):
        if is_rule and room - size(piece + GAP) >= max_bytes // 2:
            kept.add(number)
            room -= size(piece + GAP)
    numbers = [number for number in range(len(pieces)) if number not in kept]
    # The head leaves half of what remains for the tail, and at last takes what the tail did not need.
    for order, spared in ((numbers, room // 2), (numbers[::-1], 0), (numbers, 0)):
        for number in (each for each in order if each not in kept):
            if room - size(pieces[number][0]) < spared:
                break
            kept.add(number)
            room -= size(pieces[number][0])
    runs = groupby(range(len(pieces)), key=kept.__contains__)
    parts = ("".join(pieces[number][0] for number in run) if is_kept else "" for is_kept, run in runs)
    return "".join(part.rstrip(" ") or GAP for part in parts).strip()


def _pieces(text: str, max_bytes: int) -> list[tuple[str, bool]]:
    """The sentences. One that could never fit at an end is cut between its words."""
    pieces = []
    for sentence, is_rule in _sentences(text):
        if size(sentence) <= max_bytes // 2:
            pieces.append((sentence, is_rule))
        else:
            pieces += [(word, False) for word in _WORD.findall(clip_middle(sentence, 3 * max_bytes))]
    return pieces


@lru_cache(maxsize=512)
def _sentences(text: str) -> list[tuple[str, bool]]:
    """Each with the space after it, and with whether it is short and forbids something."""
    return [
        (each, size(each) <= _SHORT_SENTENCE_BYTES and bool(_FORBIDS.search(each)))
        for each in _SENTENCE.findall(text)
    ]
