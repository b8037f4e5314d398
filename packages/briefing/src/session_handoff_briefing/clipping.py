"""Shortens a request, a plan or a message. It keeps whole sentences, in their order."""

import re
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from .text import GAP, clip, clip_middle, size

_SENTENCE = re.compile(r"[^\n]+?(?:(?<!\d)[.!?](?=\s)|[。！？]|$)\s*", re.MULTILINE)  # noqa: RUF001
_WORD = re.compile(r"\S{1,20}\s*")
_FORBIDS = re.compile(
    r"\b(?:never|(?:do|must|should|may) not|(?:do|must|should)n[’']?t|avoid|forbidden|out of scope)\b"  # noqa: RUF001
    r"|^\W*no \w|\bleave\b.*\b(?:alone|untouched|unchanged)\b",
    re.IGNORECASE,
)
_NEGATES = re.compile(r"(?i)\b(?:no|not|cannot|none|nothing|neither|without)\b|n[’']t\b")  # noqa: RUF001
_HEADING = re.compile(r"(#{1,6}) |\*\*[^*]+\*\*:?\s*$")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)]) ")
_LINE = re.compile(r"(?m)^[^\S\n]*\S.*(?:\s*\n)?")
_BOLD_DEPTH, _TEXT_DEPTH = 7, 8  # Below Markdown's six levels of headings.
_SHORT_SENTENCE_BYTES = 250


class _Piece(NamedTuple):
    """A sentence or a word, with the space after it."""

    text: str
    needs: int | None
    """The earlier piece without which it could mean something else, such as its heading."""
    is_rule: bool = False
    is_heading: bool = False


def shorten(text: str, max_bytes: int) -> str:
    """First the short sentences that forbid something, in up to half the room. Then the head and the tail."""
    if size(text) <= max_bytes:
        return text
    pieces = _pieces(text, max_bytes)
    kept, room = {-1, len(pieces)}, max_bytes - size(GAP)

    def keep(number: int | None, spared: int) -> bool:
        """Keep the piece with all that it needs, if that leaves enough room."""
        nonlocal room
        added: set[int] = set()
        cost = 0
        while number is not None and number not in kept:
            parts_a_gap = kept.isdisjoint((number - 1, number + 1)) and number + 1 not in added
            cost += size(pieces[number].text) + (size(GAP) if parts_a_gap else 0)
            added.add(number)
            number = pieces[number].needs
        if added and room - cost < spared:
            return False
        kept.update(added)
        room -= cost
        return True

    # A heading comes only with something under it. Alone, it would seem to stand over what follows the cut.
    headings = {each.needs for each in pieces if each.needs is not None and pieces[each.needs].is_heading}
    numbers = [number for number in range(len(pieces)) if number not in headings]
    for number in numbers:
        if pieces[number].is_rule:
            keep(number, max_bytes // 2)
    # The head leaves half of what remains for the tail, and at last takes what the tail did not need.
    for order, spared in ((numbers, room // 2), (numbers[::-1], 0), (numbers, 0)):
        for number in order:
            if not keep(number, spared):
                break
    if kept.isdisjoint(numbers):
        return clip(text, max_bytes)
    runs = groupby(range(len(pieces)), key=kept.__contains__)
    parts = ("".join(pieces[number].text for number in run) if is_kept else "" for is_kept, run in runs)
    return "".join(part.rstrip(" ") or GAP for part in parts).strip()


def last_sentences(text: str, max_bytes: int) -> str:
    """The end of a text that is on one line, from the start of a sentence."""
    if size(text) <= max_bytes:
        return text
    *earlier, end = _SENTENCE.findall(text)
    while earlier and size(f"… {earlier[-1]}{end}") <= max_bytes:
        end = earlier.pop() + end
    return shorten(f"… {end}" if earlier else end, max_bytes)


def _pieces(text: str, max_bytes: int) -> list[_Piece]:
    """The sentences. One that could never fit at an end is cut between its words."""
    pieces: list[_Piece] = []
    ends: list[int] = []
    for sentence in _sentences(text):
        needs = None if sentence.needs is None else ends[sentence.needs]
        if size(sentence.text) <= max_bytes // 2:
            pieces.append(sentence._replace(needs=needs))
        else:
            # After a "not", the end of a sentence says the opposite by itself. So only its end may be cut.
            is_negative = _NEGATES.search(sentence.text) or _FORBIDS.search(sentence.text)
            for word in _WORD.findall(clip_middle(sentence.text, 3 * max_bytes)):
                pieces.append(_Piece(word, needs))
                needs = len(pieces) - 1 if is_negative else needs
        ends.append(len(pieces) - 1)
    return pieces


@lru_cache(maxsize=512)
def _sentences(text: str) -> list[_Piece]:
    """Each needs the heading, or the line that opens the list, under which it stands."""
    sentences: list[_Piece] = []
    above: dict[int, int] = {}  # The last sentence of each line that is still open, by its depth.
    for line in _LINE.findall(text):
        depth = _depth(line)
        above = {each: number for each, number in above.items() if each < depth}
        needs = max(above.values(), default=None)
        is_under_rule = needs is not None and sentences[needs].is_heading and sentences[needs].is_rule
        for each in _SENTENCE.findall(line):
            is_rule = size(each) <= _SHORT_SENTENCE_BYTES and (is_under_rule or bool(_FORBIDS.search(each)))
            is_heading = depth < _TEXT_DEPTH or each.rstrip().endswith(":")
            sentences.append(_Piece(each, needs, is_rule, is_heading))
        above[depth] = len(sentences) - 1
    return sentences


def _depth(line: str) -> int:
    """A line stands under the nearest earlier line that is less deep."""
    if heading := _HEADING.match(line):
        return len(heading[1]) if heading[1] else _BOLD_DEPTH
    indent = len(line) - len(line.lstrip())
    return _TEXT_DEPTH + 2 * indent + bool(_ITEM.match(line))
