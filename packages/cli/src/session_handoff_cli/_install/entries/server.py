"""The MCP server's entry in a table of servers."""

from collections.abc import Mapping

from session_handoff_clients.settings import SERVER_NAME, Server

from ..documents import Document, NotOurs, add_items, ensure_table, list_at, prune, remove_items, table_at
from ..invocation import Invocation, find_in_entry, restore


def registered_call(server: Server, document: Document) -> Invocation | None:
    """The command that the entry runs, if the entry is there and is ours."""
    entry = _entry(server, document)
    if server.has_command_list:
        words = entry.get("command")
        entry = {"command": words[0], "args": words[1:]} if words and isinstance(words, list) else {}
    return find_in_entry(entry, ["mcp"], expands_variables=server.expands_variables)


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
    """What install would add to the entry's lists and tables."""
    entry = _entry(server, document)
    lacking = []
    for key, default in server.defaults.items():
        if isinstance(default, list):
            lacking += [item for item in default if item not in list_at(entry, key)]
        elif isinstance(default, dict):
            lacking += [name for name in default if name not in table_at(entry, key)]
    return lacking


def add(server: Server, document: Document, script: str) -> None:
    if is_taken(server, document):
        raise NotOurs(f"its `{SERVER_NAME}` server runs another command. Remove that entry to install ours")
    entry = ensure_table(ensure_table(document, server.table), SERVER_NAME)
    call = registered_call(server, document)
    if not (call and call.is_respelled):
        entry.update(_command(server, script))
    _add_defaults(server.defaults, entry)


def remove(server: Server, document: Document, before: Document) -> None:
    call = registered_call(server, document)
    if not call:
        return
    if registered_call(server, before):
        if not call.is_respelled:
            restore(_entry(server, document), _entry(server, before))
        _remove_defaults(server.defaults, _entry(server, document), _entry(server, before))
    elif not call.is_respelled:
        del document[server.table][SERVER_NAME]
        prune(document, before, server.table)


def _command(server: Server, script: str) -> Document:
    return {"command": [script, "mcp"]} if server.has_command_list else {"command": script, "args": ["mcp"]}


def _add_defaults(defaults: Mapping[str, object], entry: Document) -> None:
    for key, default in defaults.items():
        if isinstance(default, list):
            add_items(entry, key, default)
        elif isinstance(default, dict):
            _add_defaults(default, ensure_table(entry, key))
        else:
            entry.setdefault(key, default)


def _remove_defaults(defaults: Mapping[str, object], entry: Document, earlier: Document) -> None:
    """Take out what we added to an entry that the user had made by hand."""
    for key, default in defaults.items():
        if isinstance(default, list):
            remove_items(entry, earlier, key, default)
        elif isinstance(default, dict):
            _remove_defaults(default, table_at(entry, key), table_at(earlier, key))
            prune(entry, earlier, key)
        elif key not in earlier and entry.get(key) == default:
            del entry[key]


def _entry(server: Server, document: Document) -> Document:
    return table_at(table_at(document, server.table), SERVER_NAME)
