"""Turns a settings file's bytes into a document, and back again in the style that they came in."""

import codecs
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from . import toml
from .documents import Document, Unparsable


class Format(NamedTuple):
    """One kind of settings file."""

    parse: Callable[[str], Document]
    """Raises Unparsable."""
    dump: Callable[[Document, str], str]
    """It also gets the text that the document came from."""
    has_comments: bool = False
    """The text may hold words that the document lacks."""

    def decode(self, content: bytes | None) -> Document:
        """The document, which is empty if there is no file. Raises Unparsable."""
        try:
            return self.parse(text_of(content))
        except RecursionError as error:
            raise Unparsable(str(error)) from error

    def encode(self, document: Document, *, like: bytes | None) -> bytes:
        """The document, with the line ends and the BOM of the file that it came from. Raises Unparsable."""
        like = like or b""
        try:
            text = self.dump(document, text_of(like))
        except RecursionError as error:
            raise Unparsable(str(error)) from error
        if self.parse(text) != document:
            raise Unparsable("its layout cannot be edited safely")
        if b"\r\n" in like:
            text = text.replace("\n", "\r\n")
        encoding = "utf-8-sig" if like.startswith(codecs.BOM_UTF8) else "utf-8"
        # A lone surrogate, which JSON allows, goes back as the escape that it was.
        return text.encode(encoding, "backslashreplace")


def text_of(content: bytes | None) -> str:
    """The text, with plain line ends and no BOM. Raises Unparsable."""
    try:
        return (content or b"").decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise Unparsable(str(error)) from error


def _parse_json(text: str) -> Document:
    if not text.strip():
        return {}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise Unparsable(str(error)) from error
    if not isinstance(document, dict):
        raise Unparsable("it is not a JSON object")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise Unparsable("a key is given twice, and rewriting would lose one")
    return table


def _dump_json(document: Document, original: str) -> str:
    indent = re.search(r"^[ \t]+(?=\")", original, re.MULTILINE)
    text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False)
    return text if original.endswith("}") else text + "\n"


FORMATS = {
    "json": Format(_parse_json, _dump_json),
    "toml": Format(toml.parse, toml.dump, has_comments=True),
    "text": Format(lambda text: {"text": text}, lambda document, _: document["text"]),
}
