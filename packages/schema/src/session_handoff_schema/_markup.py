"""Spots a tool call whose later arguments were swallowed by an earlier one."""

import re

from ._checkpoint import Snapshot

_NAMES = "|".join(
    [*Snapshot.model_fields, "project_key", "project_path", "thread", "retired", "done", "covers"]
)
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
    return _closes_own_field(field, text) or _holds_call_tag(text)


def _closes_own_field(field: str, text: str) -> bool:
    closed = re.search(rf"</{field}>\s*(?:<|\Z)", text)
    opened = re.search(rf"<{field}[\s>]", text)
    return bool(closed) and not opened


def _holds_call_tag(text: str) -> bool:
    found = _CALL.search(text)
    if found is None:
        return False
    tag = found[0].strip()
    if not tag.startswith("</"):
        return True
    # A closing tag whose opening tag is there too belongs to a document that the text quotes.
    name = tag.removeprefix("</").removesuffix(">")
    return f"<{name}" not in text
