"""The rules that let our tools run unasked."""

from session_handoff_clients.settings import Permission

from ..documents import Document, add_items, ensure_table, prune, remove_items, table_at


def add(permission: Permission, document: Document) -> None:
    add_items(ensure_table(document, permission.table), permission.key, list(permission.rules))


def remove(permission: Permission, document: Document, before: Document) -> None:
    table = table_at(document, permission.table)
    if table:
        remove_items(table, table_at(before, permission.table), permission.key, list(permission.rules))
        prune(document, before, permission.table)
