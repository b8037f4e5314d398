"""Adds each kind of entry to a document, and takes it out again."""

from typing import assert_never

from session_handoff_clients.settings import (
    Entry,
    Exemption,
    Hooks,
    Instructions,
    Permission,
    PermissionHook,
    Plugin,
    Server,
    Skill,
)

from ..documents import Document
from . import exemption, hooks, instructions, permission, permission_hook, plugin, server, skill


def add(entry: Entry, document: Document, script: str) -> None:
    """Add the entry, or bring it up to date. Raises NotOurs, Unparsable or WrongShape."""
    match entry:
        case Server():
            server.add(entry, document, script)
        case Hooks():
            hooks.add(entry, document, script)
        case Plugin():
            plugin.add(entry, document, script)
        case Permission():
            permission.add(entry, document)
        case Exemption():
            exemption.add(entry, document)
        case PermissionHook():
            permission_hook.add(entry, document)
        case Skill():
            skill.add(entry, document)
        case Instructions():
            instructions.add(entry, document)
        case _:
            assert_never(entry)


def remove(entry: Entry, document: Document, before: Document) -> None:
    """Take the entry out, but keep what the document held `before` the first install. Raises WrongShape."""
    match entry:
        case Server():
            server.remove(entry, document, before)
        case Hooks():
            hooks.remove(entry, document, before)
        case Plugin():
            plugin.remove(document, before)
        case Permission():
            permission.remove(entry, document, before)
        case Exemption():
            exemption.remove(entry, document, before)
        case PermissionHook():
            permission_hook.remove(entry, document, before)
        case Skill():
            skill.remove(document, before)
        case Instructions():
            instructions.remove(document, before)
        case _:
            assert_never(entry)
