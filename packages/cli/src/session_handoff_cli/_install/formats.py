"""Settings files as editable documents, written back in the style they came in."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from .script import NAME

_SERVERS = "mcp_servers"
_OUR_TABLE = re.compile(
    rf"(?:^\n)?^\[{_SERVERS}\.{NAME}[].].*\n?(?:^(?![ \t]*\[).*\S.*\n?|^\n(?=\w))*", re.MULTILINE
)
_COMMENT = re.compile(r"^[ \t]*#.*\n?", re.MULTILINE)


class Format(NamedTuple):
    """`parse` raises ValueError. `dump` also gets the text that the document came from."""

    parse: Callable[[str], Any]
    dump: Callable[[Any, str], str]


def _parse_json(text: str) -> dict[str, Any]:
    document = json.loads(text if text.strip() else "{}", object_pairs_hook=_unique)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice, and rewriting would lose one")
    return mapping


def _dump_json(document: dict[str, Any], original: str) -> str:
    indent = re.search(r"^[ \t]+(?=\")", original, re.MULTILINE)
    text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False)
    return text if original.endswith("}") else text + "\n"


def _parse_toml(text: str) -> dict[str, Any]:
    return tomlkit.parse(text).unwrap()


def _dump_toml(document: dict[str, Any], original: str) -> str:
    """The gentlest edit that gives the document. Only our server's entry ever differs."""
    entry = document.get(_SERVERS, {}).get(NAME)
    # tomlkit gives a comment to the table above it, so adding or deleting a table would move or lose some.
    if entry is None:
        by_text = _OUR_TABLE.sub(lambda table: "".join(_COMMENT.findall(table[0])), original)
    else:
        by_text = original + separator(original) + tomlkit.dumps({_SERVERS: {NAME: entry}})
    with suppress(TOMLKitError):
        if _parse_toml(by_text) == document:
            return by_text
    edited: Any = tomlkit.parse(original)
    servers = edited.setdefault(_SERVERS, {})
    if entry is None:
        servers.pop(NAME, None)
    else:
        table = servers.setdefault(NAME, entry)
        for key in set(table) - set(entry):
            del table[key]
        table.update({key: value for key, value in entry.items() if table.get(key) != value})
    return tomlkit.dumps(edited)


def separator(text: str) -> str:
    """What puts one blank line between the text and an addition."""
    return "" if not text else "\n" if text.endswith("\n") else "\n\n"


JSON = Format(_parse_json, _dump_json)
TOML = Format(_parse_toml, _dump_toml)
TEXT = Format(lambda text: {"text": text}, lambda document, _: document["text"])
