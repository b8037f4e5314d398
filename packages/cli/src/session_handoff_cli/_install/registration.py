"""Reads what a client's settings say of us now."""

import shutil
from typing import NamedTuple

from session_handoff_clients.client import Client
from session_handoff_clients.settings import (
    Entry,
    Hooks,
    Instructions,
    Plugin,
    Server,
    SettingsFile,
    Setup,
    Skill,
)

from .documents import Document, Unparsable, WrongShape
from .entries import hooks, instructions, plugin, server, skill
from .formats import read_document
from .invocation import Invocation

UNREADABLE = (OSError, Unparsable, WrongShape)


class Registration(NamedTuple):
    """The commands that one file tells a client to run."""

    server_calls: list[Invocation]
    hook_calls: list[Invocation]
    problems: list[str]
    """Why the client would not run them."""


def is_present(client: Client) -> bool:
    """Whether the client is on this machine."""
    return bool(shutil.which(client.program)) or client.home().is_dir()


def registration_in(file: SettingsFile) -> Registration:
    """Raises one of UNREADABLE."""
    found = Registration([], [], [])
    for entry in file.entries:
        problem = None
        if isinstance(entry, Server):
            document = read_document(file)
            problem = server.problem(entry, document)
            if call := server.registered_call(entry, document):
                found.server_calls.append(call)
        elif isinstance(entry, Hooks):
            document = read_document(file)
            problem = hooks.problem(entry, document)
            found.hook_calls.extend(hooks.registered_calls(entry, document))
        elif isinstance(entry, Plugin) and (call := plugin.registered_call(read_document(file))):
            found.hook_calls.append(call)
        if problem:
            found.problems.append(problem)
    return found


def has_respelled_command(file: SettingsFile) -> bool:
    """Whether the file runs us in the user's own words."""
    try:
        found = registration_in(file)
    except UNREADABLE:
        return False
    return any(call.is_respelled for call in found.server_calls + found.hook_calls)


def is_outdated(file: SettingsFile) -> bool:
    """Whether an earlier version wrote our entries, and `install` would renew them."""
    return any(_is_entry_outdated(entry, read_document(file)) for entry in file.entries)


def _is_entry_outdated(entry: Entry, document: Document) -> bool:
    match entry:
        case Hooks():
            return hooks.is_outdated(entry, document)
        case Plugin():
            return plugin.is_outdated(entry, document)
        case Skill():
            return skill.is_outdated(entry, document)
        case Instructions():
            return instructions.is_outdated(entry, document)
    return False


def may_grant_permission(setup: Setup) -> bool:
    """Only if the server's name is known to be ours or free, or a stranger's tools could run unasked."""
    servers = [(file, entry) for file in setup.files for entry in file.entries if isinstance(entry, Server)]
    try:
        return not any(server.is_taken(entry, read_document(file)) for file, entry in servers)
    except UNREADABLE:
        return False
