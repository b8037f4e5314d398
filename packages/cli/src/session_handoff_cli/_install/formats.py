"""Turns a settings file's bytes into a document, and back again in the style that they came in."""

import codecs
from collections.abc import Callable
from typing import NamedTuple

from . import jsonc, plain_json, toml
from .documents import Document, Unparsable


class Format(NamedTuple):
    """One kind of settings file."""

    parse: Callable[[str], Document]
    """Raises Unparsable."""
    dump: Callable[[Document, str], str]
    """It also gets the text that the document came from."""
    words: Callable[[str], list[str]] | None = None
    """The text less its layout, for a format whose comments say things that the document lacks."""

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


FORMATS = {
    "json": Format(plain_json.parse, plain_json.dump),
    "jsonc": Format(jsonc.parse, jsonc.dump, jsonc.words),
    "jsonc-trailing-commas": Format(jsonc.parse_with_trailing_commas, jsonc.dump, jsonc.words),
    "toml": Format(toml.parse, toml.dump, str.split),
    "text": Format(lambda text: {"text": text}, lambda document, _: document["text"]),
}
