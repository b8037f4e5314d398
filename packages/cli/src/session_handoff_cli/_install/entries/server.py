"""The MCP server's entry in a table of servers."""

from session_handoff_server.clients import SERVER_NAME, Server

from ..commands import Call, call_in_entry, restore
from ..documents import Document, NotOurs, add_items, ensure_table, list_at, prune, remove_items, table_at


def registered_call(server: Server, document: Document) -> Call | None:
    """The command that the entry runs, if the entry is there and is ours."""
    return call_in_entry(_entry(server, document), ["mcp"], expands_variables=server.expands_variables)


def is_taken(server: Server, document: Document) -> bool:
    """Whether another program is registered under our name."""
    return SERVER_NAME in table_at(document, server.table) and not registered_call(server, document)


def problem(server: Server, document: Document) -> str | None:
    """Why the client would not start our server."""
    if is_taken(server, document):
        return f"the `{SERVER_NAME}` server runs another command, so remove that entry first"
    if not registered_call(server, document):
        return "the server is not registered"
    if _entry(server, document).get("enabled") is False:
        return "the server has `enabled = false`, so remove that first"
    return None


def lacking_items(server: Server, document: Document) -> list[str]:
    """What install would add to the entry's lists."""
    entry = _entry(server, document)
    lists = {key: default for key, default in server.defaults.items() if isinstance(default, list)}
    return [item for key, ours in lists.items() for item in ours if item not in list_at(entry, key)]


def add(server: Server, document: Document, script: str) -> None:
    if is_taken(server, document):
        raise NotOurs(f"its `{SERVER_NAME}` server runs another command. Remove that entry to install ours")
    entry = ensure_table(ensure_table(document, server.table), SERVER_NAME)
    call = registered_call(server, document)
    if not (call and call.is_respelled):
        entry.update(command=script, args=["mcp"])
    for key, default in server.defaults.items():
        if isinstance(default, list):
            add_items(entry, key, default)
        else:
            entry.setdefault(key, default)


def remove(server: Server, document: Document, before: Document) -> None:
    call = registered_call(server, document)
    if not call:
        return
    if registered_call(server, before):
        if not call.is_respelled:
            restore(_entry(server, document), _entry(server, before))
        _remove_defaults(server, _entry(server, document), _entry(server, before))
    elif not call.is_respelled:
        del document[server.table][SERVER_NAME]
        prune(document, before, server.table)


def _remove_defaults(server: Server, entry: Document, earlier: Document) -> None:
    """Take out what we added to an entry that the user had made by hand."""
    for key, default in server.defaults.items():
        if isinstance(default, list):
            remove_items(entry, earlier, key, default)
        elif key not in earlier and entry.get(key) == default:
            del entry[key]


def _entry(server: Server, document: Document) -> Document:
    return table_at(table_at(document, server.table), SERVER_NAME)
