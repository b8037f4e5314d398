"""Text without its case and accents."""

import re
import unicodedata
from functools import cache

_ACCENTS = re.compile("[\u0300-\u036f]")
_LATIN_LETTER = "[\u00e6-\u02af]"
_PLAIN = {"æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}


def fold(text: str) -> str:
    """The form in which `Exportação` and `exportacao` are equal."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def fold_for_search(text: str) -> str:
    """Like `fold`, which makes project ids and so can never change, but also with `o` for `ø`."""
    folded = fold(text)
    return folded if folded.isascii() else re.sub(_LATIN_LETTER, lambda found: _plain(found[0]), folded)


@cache
def _plain(letter: str) -> str:
    """Unicode does not take a stroke or a hook for an accent, but the letter's name tells of it."""
    named = re.match(r"LATIN SMALL LETTER (\w) (?:WITH|BAR)", unicodedata.name(letter, ""))
    return named[1].lower() if named else _PLAIN.get(letter, letter)
