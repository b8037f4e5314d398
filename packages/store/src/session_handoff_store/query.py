"""The words of a query, and where they stand in a text or in the bytes of JSON."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from ._folding import fold_for_search

Word = tuple[str, ...]
"""Folded texts, any one of which will do. A word that stood between spaces has only one."""

# People ask in sentences, and these words say nothing of what they are after.
FILLER_WORDS = frozenset(
    """
    a about already an and any are as at be before by did do does ever for from has have how i in is it of
    on or our that the this to tried try us use used was we were what when where which why with you
    """.split()  # noqa: SIM905
)
_SYLLABLES = "\u3005\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"  # Chinese characters, and Korean.
_HIRAGANA, _KATAKANA = "\u3041-\u309f", "\u30a1-\u30fa\u30fc"
_SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_SCRIPTS_WITHOUT_SPACES = (_SYLLABLES, _HIRAGANA, _KATAKANA, _SOUTH_EAST_ASIAN)
_RUN = "|".join(f"[{script}]+" for script in _SCRIPTS_WITHOUT_SPACES)
_PARTICLE = f"[{_HIRAGANA}]{{1,2}}"
_PUNCTUATION = "\"'`()[],.:;!?¿¡“”«»、。「」・"
_ASCII = bytes(range(128))
_JSON_ESCAPE = re.compile(rb"\\u(?:[dD][89abAB][0-9a-fA-F]{2}\\u)?[0-9a-fA-F]{4}")


def words_of(query: str) -> list[Word]:
    """Every word, without its case and accents."""
    return list(dict.fromkeys(word for typed in query.split() for word in _parts_of(typed)))


def telling_words_of(query: str) -> list[Word]:
    """Without a question's small words and punctuation, unless it has nothing else."""
    bare = (word.strip(_PUNCTUATION) for word in query.split())
    return words_of(" ".join(word for word in bare if word.lower() not in FILLER_WORDS)) or words_of(query)


def places_in(text: str, words: Sequence[Word], *, short_ones_start_words: bool = False) -> dict[Word, int]:
    """The words that the text holds, each with about where it first stands.

    With `short_ones_start_words`, "VAT" is not found in "private".
    """
    folded, places = fold_for_search(text), {}
    for word in words:
        is_short = short_ones_start_words and re.fullmatch("[a-z]{1,3}", word[0])
        pattern = f"{word[0]}(?<![a-z]{word[0]})" if is_short else "|".join(map(re.escape, word))
        if found := re.search(pattern, folded):
            # Folding can change a text's length, so the place is scaled back to the original.
            places[word] = found.start() * len(text) // len(folded)
    return places


def json_may_hold(read: Callable[[], Iterable[bytes]], words: Sequence[Word]) -> bool:
    """Whether some JSON may hold every word. This is many times quicker than parsing it.

    `read` gives the JSON in pieces, none of which ends inside a string.
    """
    # One missing word settles it, and a long one is the likeliest to be missing.
    rarest_first = sorted(words, key=lambda word: (len(word), -len(word[0])))
    return all(any(_may_hold(piece, word) for piece in read()) for word in rarest_first)


def _parts_of(typed: str) -> list[Word]:
    """Some scripts have no spaces, so what was typed as one word may be several that stand apart."""
    parts = re.split(f"({_RUN})", unicodedata.normalize("NFKC", typed))
    if len(parts) == 1:
        return [(each,) for each in fold_for_search(typed).split()]
    runs = [run for run in parts[1::2] if not re.fullmatch(_PARTICLE, run)] or parts[1::2]
    between = (fold_for_search(each).strip(_PUNCTUATION) for each in parts[::2])
    return [*(word for run in runs for word in _cover(run)), *((each,) for each in between if each)]


def _cover(run: str) -> list[Word]:
    """No dictionary says where the words end. So each character must be found with some of its neighbours."""
    length = min(len(run), 2 if re.match(f"[{_SYLLABLES}]", run) else 3)
    pieces = [fold_for_search(run[start : start + length]) for start in range(len(run) - length + 1)]
    return [tuple(pieces[max(place - length + 1, 0) : place + 1]) for place in range(len(run))]


def _may_hold(piece: bytes, word: Word) -> bool:
    """JSON may escape punctuation, so only the runs of letters are looked for."""
    folded = _folded_json(piece, frozenset("".join(word)))
    return any(all(run.encode() in folded for run in re.findall(r"\w+", each)) for each in word)


def _folded_json(piece: bytes, letters: frozenset[str]) -> bytes:
    """Folding every character is slow, and few of them could turn into one of these letters."""
    rare = set() if piece.isascii() else set(piece.translate(None, _ASCII).decode(errors="ignore"))
    escapes = set(_JSON_ESCAPE.findall(piece))
    folded = piece
    for spelling in (*escapes, *(each.encode() for each in rare)):
        plain = _fold_spelling(spelling)
        if not plain or not letters.isdisjoint(plain):
            folded = folded.replace(spelling, plain.encode(errors="replace"))
    # What looked like an escape may have been a text about one.
    return b" ".join([folded, *escapes]).lower()


@lru_cache(maxsize=20_000)
def _fold_spelling(spelling: bytes) -> str:
    """Of one character, as a JSON string spells it."""
    return fold_for_search(json.loads(b'"' + spelling + b'"'))
