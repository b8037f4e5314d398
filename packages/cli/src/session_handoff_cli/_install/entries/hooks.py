"""Our hooks in a `hooks` table, where each event has a list of groups, and each group a list of hooks."""

import shlex
from typing import NamedTuple

from session_handoff_server.clients import HookGroup, Hooks

from ..documents import Document, ensure_table, prune, table_at, tables_at
from ..script import is_script, shell_command


class _Installed(NamedTuple):
    """A hook of ours in a document."""

    group: Document
    hook: Document
    script: str


def registered_scripts(hooks: Hooks, document: Document) -> list[str]:
    """The script of each hook of ours."""
    return [each.script for event in _events(hooks) for each in _installed(hooks, document, event)]


def problem(hooks: Hooks, document: Document) -> str | None:
    """Why hooks that are there would give no briefing."""
    if not registered_scripts(hooks, document):
        return None
    if hooks.off_switch and document.get(hooks.off_switch):
        return f"`{hooks.off_switch}` turns the hooks off, so remove it first"
    briefing_event = hooks.groups[0].event
    if not _installed(hooks, document, briefing_event):
        return f"the {briefing_event} hook is missing"
    return None


def is_outdated(hooks: Hooks, document: Document) -> bool:
    """Whether our hooks are there, but without a group that this version adds."""
    lacking = (
        _missing(_wanted(hooks, event), _installed(hooks, document, event)) for event in _events(hooks)
    )
    return bool(registered_scripts(hooks, document)) and any(lacking)


def add(hooks: Hooks, document: Document, script: str) -> None:
    command = shell_command(script, _arguments(hooks))
    table = ensure_table(document, "hooks")
    for event in _events(hooks):
        installed = _installed(hooks, document, event)
        for each in installed:
            # The script may have moved. A hook that lists its arguments names only the script.
            each.hook["command"] = script if each.hook.get("args") else command
        # New groups go at the end, because a client may tie its trust in a hook to the hook's position.
        for group in _missing(_wanted(hooks, event), installed):
            table.setdefault(event, []).append(_spelled_out(group, command))


def remove(hooks: Hooks, document: Document, before: Document) -> None:
    for event in _events(hooks):
        installed = _installed(hooks, document, event)
        made_by_hand = _installed(hooks, before, event)
        for now, earlier in zip(installed, made_by_hand, strict=False):
            now.hook["command"] = earlier.hook["command"]
        if not _missing(_wanted(hooks, event), made_by_hand):
            continue  # Install had nothing to add here, so any further hook is the user's too.
        for added in installed[len(made_by_hand) :]:
            _delete(added, document["hooks"], event)
            prune(document["hooks"], table_at(before, "hooks"), event)
            prune(document, before, "hooks")


def _events(hooks: Hooks) -> list[str]:
    return list(dict.fromkeys(group.event for group in hooks.groups))


def _wanted(hooks: Hooks, event: str) -> list[HookGroup]:
    return [group for group in hooks.groups if group.event == event]


def _arguments(hooks: Hooks) -> list[str]:
    return ["hook", "--client", hooks.client] if hooks.client else ["hook"]


def _missing(wanted: list[HookGroup], installed: list[_Installed]) -> list[HookGroup]:
    """The groups of one event that are still to be added."""
    shortfall = len(wanted) - len(installed)
    if shortfall <= 0:
        return []
    matchers = [each.group.get("matcher") for each in installed]
    unmatched = [group for group in wanted if group.matcher not in matchers]
    # A group whose matcher the user edited still counts, as the oldest of those that were not found.
    return unmatched[-shortfall:]


def _spelled_out(group: HookGroup, command: str) -> Document:
    hook = {"type": "command", "command": command, "timeout": group.timeout}
    if group.matcher is None:
        return {"hooks": [hook]}
    return {"matcher": group.matcher, "hooks": [hook]}


def _installed(hooks: Hooks, document: Document, event: str) -> list[_Installed]:
    found = []
    for group in tables_at(table_at(document, "hooks"), event):
        for hook in tables_at(group, "hooks"):
            words = _words(hook)
            if words[1:] == _arguments(hooks) and is_script(words[0]):
                found.append(_Installed(group, hook, words[0]))
    return found


def _words(hook: Document) -> list[str]:
    """The program that a hook runs, then its arguments."""
    command = str(hook.get("command", ""))
    arguments = hook.get("args")
    if arguments and isinstance(arguments, list):
        return [command, *arguments]
    try:
        return shlex.split(command)
    except ValueError:  # A quote is left open, so it is not a command that we wrote.
        return []


def _delete(ours: _Installed, table: Document, event: str) -> None:
    """Delete the hook, and its group too unless the user put another hook there."""
    ours.group["hooks"] = [hook for hook in ours.group["hooks"] if hook is not ours.hook]
    if not ours.group["hooks"]:
        table[event] = [group for group in table[event] if group is not ours.group]
