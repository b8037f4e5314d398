"""Edits our server's entry in a TOML file with tomlkit, and leaves every comment where it was."""

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from session_handoff_clients.settings import SERVER_NAME

from .documents import Document, Unparsable, separator


def parse(text: str) -> Document:
    """Raises Unparsable."""
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise Unparsable(str(error)) from error


def dump(document: Document, original: str) -> str:
    """The original, edited to match the document. Only our server's entry may differ."""
    before = parse(original)
    changed_tables = [key for key in before | document if _entry(before, key) != _entry(document, key)]
    file = tomlkit.parse(original)
    try:
        for table in changed_tables:
            entry = _entry(document, table)
            if entry is None:
                _delete(file, table)
            elif SERVER_NAME in before.get(table, {}):
                _update(file[table][SERVER_NAME], entry)
            else:
                _append(file, table, entry)
    except TOMLKitError as error:
        raise Unparsable(str(error)) from error
    text = tomlkit.dumps(file)
    # When our entry was the last, the blank line that stood above it goes too.
    gained_a_blank_end = text.endswith("\n\n") and not original.endswith("\n\n")
    return text.removesuffix("\n") if gained_a_blank_end else text


def _entry(document: Document, table: str) -> Document | None:
    servers = document.get(table)
    return servers.get(SERVER_NAME) if isinstance(servers, dict) else None


def _append(file: TOMLDocument, table: str, entry: Document) -> None:
    if isinstance(file.get(table), InlineTable):
        file[table][SERVER_NAME] = entry
        return
    # The entry goes at the end of the file. Beside the other servers, it could part a comment from its table.
    addition = tomlkit.parse(tomlkit.dumps({table: {SERVER_NAME: entry}}))
    file.body.append((None, tomlkit.ws(separator(file.as_string()))))
    file.body.extend(addition.body)


def _update(written: Document, entry: Document) -> None:
    for key in set(written) - set(entry):
        del written[key]
    for key, value in entry.items():
        if written.get(key) != value:
            written[key] = value


def _delete(file: TOMLDocument, table: str) -> None:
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
