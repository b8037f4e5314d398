"""Spots a tool call whose later arguments were swallowed by an earlier one."""

import re

from ._checkpoint import Snapshot

_NAMES = "|".join([*Snapshot.model_fields, "project_key", "project_path"])
# `<parameter>` alone is ordinary XML, so it counts only when it names one of our arguments.
_CALL = re.compile(
    rf"""<(?:\w+:)?parameter\s+name=["']?(?:{_NAMES})\b"""
    rf"|<parameter=(?:{_NAMES})>"
    r"|</(?:\w+:)?(?:invoke|function_calls)>\s*\Z"
)


def has_leaked_markup(field: str, text: str) -> bool:
    """Whether the text of this field holds pieces of the call that should have carried it."""
    if "<" not in text:
        return False
    closes_itself = re.search(rf"</{field}>\s*(?:<|\Z)", text) and not re.search(rf"<{field}[\s>]", text)
    call = _CALL.search(text)
    if call and call[0].startswith("</"):  # A closing tag with its opening one is a whole document.
        return bool(closes_itself) or f"<{call[0].strip()[2:-1]}" not in text
    return bool(closes_itself or call)
