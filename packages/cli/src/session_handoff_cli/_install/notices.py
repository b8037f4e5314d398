"""What a user should know of a client's set-up, though nothing in it is broken."""

from collections.abc import Iterator

from session_handoff_clients.settings import Hooks, Plugin, Server, SettingsFile, Setup, Skill
from session_handoff_server.text import count

from .documents import Document
from .entries import hooks, plugin, server, skill
from .formats import read_document


def notices_in(file: SettingsFile, setup: Setup, fix: str) -> Iterator[str]:
    """`fix` says how to run install. Raises one of UNREADABLE."""
    document = read_document(file)
    for entry in file.entries:
        if isinstance(entry, Server) and (lacking := server.lacking_items(entry, document)):
            yield f"The server's entry lacks {count(len(lacking), 'setting')}, such as {lacking[0]}. {fix}"
        elif isinstance(entry, Hooks) and _awaits_trust(entry, document, setup):
            yield f"The hooks are not trusted yet. {setup.hook_note}"
        elif isinstance(entry, Plugin) and plugin.is_taken(document):
            yield f"Another plugin is in the way of ours. Rename {file.path}. {fix}"
        elif isinstance(entry, Skill) and skill.is_taken(document):
            yield f"Another `handoff` skill is in the way of ours. Rename {file.path.parent}. {fix}"


def _awaits_trust(entry: Hooks, document: Document, setup: Setup) -> bool:
    if setup.hook_trust is None:
        return False
    record = read_document(setup.hook_trust.file)
    return not all(setup.hook_trust.is_recorded(record, *place) for place in hooks.places(entry, document))
