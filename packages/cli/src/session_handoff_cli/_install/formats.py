"""Settings files as editable documents, written back in the style they came in."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import tomlkit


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


JSON = Format(_parse_json, _dump_json)
TOML = Format(tomlkit.parse, lambda document, _: tomlkit.dumps(document))
TEXT = Format(lambda text: {"text": text}, lambda document, _: document["text"])
