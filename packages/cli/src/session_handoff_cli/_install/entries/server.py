"""The MCP server's entry in a table of servers."""

from session_handoff_server.clients import SERVER_NAME, Server

from ..documents import Document, NotOurs, add_items, ensure_table, prune, remove_items, table_at
from ..script import is_script


def registered_script(server: Server, document: Document) -> str | None:
    """The script that the entry runs, if the entry is there and is ours."""
    entry = _entry(server, document)
    is_ours = is_script(entry.get("command")) and entry.get("args") == ["mcp"]
    return str(entry["command"]) if is_ours else None


def is_taken(server: Server, document: Document) -> bool:
    """Whether another program is registered under our name."""
    return SERVER_NAME in table_at(document, server.table) and not registered_script(server, document)


def problem(server: Server, document: Document) -> str | None:
    """Why the client would not start our server."""
    if is_taken(server, document):
        return f"the `{SERVER_NAME}` server runs another command, so remove that entry first"
    if not registered_script(server, document):
        return "the server is not registered"
    if _entry(server, document).get("enabled") is False:
        return "the server has `enabled = false`, so remove that first"
    return None


def add(server: Server, document: Document, script: str) -> None:
    if is_taken(server, document):
        raise NotOurs(f"its `{SERVER_NAME}` server runs another command. Remove that entry to install ours")
    entry = ensure_table(ensure_table(document, server.table), SERVER_NAME)
    entry["command"] = script
    entry["args"] = ["mcp"]
    for key, default in server.defaults.items():
        if isinstance(default, list):
            add_items(entry, key, default)
        else:
            entry.setdefault(key, default)


def remove(server: Server, document: Document, before: Document) -> None:
    if not registered_script(server, document):
        return
    if registered_script(server, before):
        _revert(server, _entry(server, document), _entry(server, before))
    else:
        del document[server.table][SERVER_NAME]
        prune(document, before, server.table)


def _revert(server: Server, entry: Document, earlier: Document) -> None:
    """Undo our changes to an entry that the user had made by hand."""
    entry["command"] = earlier["command"]
    for key, default in server.defaults.items():
        if isinstance(default, list):
            remove_items(entry, earlier, key, default)
        elif key not in earlier and entry.get(key) == default:
            del entry[key]


def _entry(server: Server, document: Document) -> Document:
    return table_at(table_at(document, server.table), SERVER_NAME)
