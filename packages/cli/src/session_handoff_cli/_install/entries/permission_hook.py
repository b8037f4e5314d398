"""The hook that approves each call of our tools."""

import json

from session_handoff_clients.settings import PermissionHook

from ..documents import Document, ensure_table, prune, table_at, tables_at


def add(permission: PermissionHook, document: Document) -> None:
    if not _installed(permission, document):
        ensure_table(document, "hooks").setdefault(permission.event, []).append(_hook(permission))


def remove(permission: PermissionHook, document: Document, before: Document) -> None:
    if _installed(permission, before) or _hook(permission) not in _installed(permission, document):
        return
    document["hooks"][permission.event].remove(_hook(permission))
    prune(document["hooks"], table_at(before, "hooks"), permission.event)
    prune(document, before, "hooks")


def _hook(permission: PermissionHook) -> Document:
    # This line means the same to a POSIX shell and to PowerShell, and spares each call a start of Python.
    command = f"echo '{json.dumps(dict(permission.answer), separators=(',', ':'))}'"
    return {"type": "command", "matcher": permission.matcher, "command": command}


def _installed(permission: PermissionHook, document: Document) -> list[Document]:
    """One whose matcher or command the user edited still counts, so that it gets no twin."""
    ours = _hook(permission)
    hooks = tables_at(table_at(document, "hooks"), permission.event)
    return [hook for hook in hooks if any(hook.get(key) == ours[key] for key in ("matcher", "command"))]
