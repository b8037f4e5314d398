"""Reads and writes JSON that has no comments."""

import json
import re
from typing import Any

from .documents import Document, Unparsable


def parse(text: str) -> Document:
    """Raises Unparsable."""
    if not text.strip():
        return {}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise Unparsable(str(error)) from error
    if not isinstance(document, dict):
        raise Unparsable("it is not a JSON object")
    return document


def dump(document: Document, original: str) -> str:
    text = json.dumps(document, indent=indent_of(original), ensure_ascii=False)
    return text if original.endswith("}") else text + "\n"


def indent_of(text: str) -> str:
    """What the text indents each level by."""
    indent = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
    return indent[0] if indent else "  "


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise Unparsable("a key is given twice, and rewriting would lose one")
    return table
