"""A settings file's content as plain values, and ways to reach into it that check its shape."""

from typing import Any

Document = dict[str, Any]


class Unparsable(Exception):
    """The file's text or a setting's shape is wrong, or a rewrite would lose something. It says which."""


class NotOurs(Exception):
    """Something else has our name. The message says what, and how to make room."""


UNREADABLE = (OSError, Unparsable)
"""What reading a settings file may raise."""


def table_at(parent: Document, key: str) -> Document:
    """The table at this key, or an empty one that is not in the parent. Raises Unparsable."""
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise Unparsable(f"`{key}` is not a table")
    return table


def list_at(parent: Document, key: str) -> list[Any]:
    """The list at this key, or an empty one that is not in the parent. Raises Unparsable."""
    items = parent.get(key, [])
    if not isinstance(items, list):
        raise Unparsable(f"`{key}` is not a list")
    return items


def tables_at(parent: Document, key: str) -> list[Document]:
    """As `list_at`, for a list of tables."""
    tables = list_at(parent, key)
    if not all(isinstance(table, dict) for table in tables):
        raise Unparsable(f"`{key}` is not a list of tables")
    return tables


def ensure_table(parent: Document, key: str) -> Document:
    """The table at this key, which is added if it is absent. Raises Unparsable."""
    parent.setdefault(key, {})
    return table_at(parent, key)


def add_items(parent: Document, key: str, ours: list[str]) -> None:
    """Append those of our items that the list lacks."""
    items = list_at(parent, key)
    parent[key] = items + [item for item in ours if item not in items]


def remove_items(parent: Document, before: Document, key: str, ours: list[str]) -> None:
    """Take our items out of the list, but for those that it held before."""
    items = list_at(parent, key)
    added = [item for item in items if item in ours and item not in list_at(before, key)]
    if added:
        parent[key] = [item for item in items if item not in added]
        prune(parent, before, key)


def prune(parent: Document, before: Document, key: str) -> None:
    """Delete a table or list that install added, once it is empty."""
    if key in parent and not parent[key] and key not in before:
        del parent[key]


def separator(text: str) -> str:
    """What puts one blank line between the text and an addition."""
    if not text:
        return ""
    return "\n" if text.endswith("\n") else "\n\n"
