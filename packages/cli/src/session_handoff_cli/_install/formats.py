"""Turns a settings file's bytes into a document, and back again in the style that they came in."""

import codecs
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from session_handoff_clients.settings import SERVER_NAME, SettingsFile

from . import jsonc
from .documents import Document, Unparsable, separator


class Format(NamedTuple):
    """One kind of settings file."""

    parse: Callable[[str], Document]
    dump: Callable[[Document, str], str]
    """It also gets the text that the document came from."""
    words: Callable[[str], list[str]] | None = None
    """The text less its layout, for a format whose comments say things that the document lacks."""

    def decode(self, content: bytes | None) -> Document:
        """The document, which is empty if there is no file. Raises Unparsable."""
        try:
            return self.parse(text_of(content))
        except (RecursionError, TOMLKitError) as error:
            raise Unparsable(str(error)) from error

    def encode(self, document: Document, *, like: bytes | None) -> bytes:
        """The document, with the line ends and the BOM of the file that it came from. Raises Unparsable."""
        like = like or b""
        try:
            text = self.dump(document, text_of(like))
            is_faithful = self.parse(text) == document
        except (RecursionError, TOMLKitError):
            is_faithful = False
        if not is_faithful:
            raise Unparsable("its layout cannot be edited safely")
        if b"\r\n" in like:
            text = text.replace("\n", "\r\n")
        encoding = "utf-8-sig" if like.startswith(codecs.BOM_UTF8) else "utf-8"
        # A lone surrogate, which JSON allows, goes back as the escape that it was.
        return text.encode(encoding, "backslashreplace")


def read_document(file: SettingsFile) -> Document:
    """Raises one of UNREADABLE."""
    return FORMATS[file.format].decode(content_of(file.path))


def content_of(path: Path) -> bytes | None:
    """The file's bytes, or None if there is no file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def text_of(content: bytes | None) -> str:
    """The text, with plain line ends and no BOM. Raises Unparsable."""
    try:
        return (content or b"").decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise Unparsable("it is not saved as UTF-8") from error


def _parse_toml(text: str) -> Document:
    return tomlkit.parse(text).unwrap()


def _dump_toml(document: Document, original: str) -> str:
    """The original, edited to match the document, with every comment in place. Only our server may differ."""
    before = _parse_toml(original)
    changed_tables = [
        key for key in before | document if _server_in(before, key) != _server_in(document, key)
    ]
    file = tomlkit.parse(original)
    for table in changed_tables:
        entry = _server_in(document, table)
        if entry is None:
            _delete_server(file, table)
        elif SERVER_NAME in before.get(table, {}):
            _update_server(file[table][SERVER_NAME], entry)
        else:
            _append_server(file, table, entry)
    text = tomlkit.dumps(file)
    # When our entry was the last, the blank line that stood above it goes too.
    gained_a_blank_end = text.endswith("\n\n") and not original.endswith("\n\n")
    return text.removesuffix("\n") if gained_a_blank_end else text


def _server_in(document: Document, table: str) -> Document | None:
    servers = document.get(table)
    return servers.get(SERVER_NAME) if isinstance(servers, dict) else None


def _append_server(file: TOMLDocument, table: str, entry: Document) -> None:
    if isinstance(file.get(table), InlineTable):
        file[table][SERVER_NAME] = entry
        return
    # The entry goes at the end of the file. Beside the other servers, it could part a comment from its table.
    addition = tomlkit.parse(tomlkit.dumps({table: {SERVER_NAME: entry}}))
    file.body.append((None, tomlkit.ws(separator(file.as_string()))))
    file.body.extend(addition.body)


def _update_server(written: Document, entry: Document) -> None:
    for key in set(written) - set(entry):
        del written[key]
    for key, value in entry.items():
        if written.get(key) != value:
            written[key] = value


def _delete_server(file: TOMLDocument, table: str) -> None:
    if isinstance(file[table], InlineTable):
        del file[table][SERVER_NAME]
        return
    # The servers may be spread over the file, and tomlkit keeps each run of them as a table of its own.
    runs = [item for key, item in file.body if key and key.key == table and isinstance(item, Table)]
    for run in runs:
        for position, (key, item) in enumerate(run.value.body):
            if key and key.key == SERVER_NAME:
                # tomlkit counts a comment as part of the table above it, though it is often about the next.
                run.value.body[position] = (None, tomlkit.ws(_comments_in(item.as_string())))


def _comments_in(text: str) -> str:
    """The lines that hold only a comment, with the blank lines that follow them."""
    lines = text.splitlines(keepends=True)
    kept = [line for line in lines if line.isspace() or line.lstrip().startswith("#")]
    return "".join(kept).lstrip("\n")


FORMATS = {
    "json": Format(jsonc.parse_plain, jsonc.dump_plain),
    "jsonc": Format(jsonc.parse, jsonc.dump, jsonc.words),
    "jsonc-trailing-commas": Format(jsonc.parse_with_trailing_commas, jsonc.dump, jsonc.words),
    "toml": Format(_parse_toml, _dump_toml, str.split),
    "text": Format(lambda text: {"text": text}, lambda document, _: document["text"]),
}
