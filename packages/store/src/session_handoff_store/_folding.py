"""Text without its case and accents."""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """The form in which `Exportação` and `exportacao` are equal."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def fold_for_search(text: str) -> str:
    """Like `fold`, which makes project ids and so can never change, but with one letter i.

    `I` is the capital of both the dotted i and the dotless one of Turkish.
    """
    return fold(text).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
