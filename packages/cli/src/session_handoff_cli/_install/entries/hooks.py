"""Our hooks in a `hooks` table, where each event has a list of groups, and each group a list of hooks.

In a flat table an event lists its hooks directly, so each hook counts as its own group.
"""

from typing import NamedTuple

from session_handoff_clients.settings import HookGroup, Hooks

from .. import invocation
from ..documents import Document, ensure_table, prune, table_at, tables_at
from ..invocation import Invocation


class _Installed(NamedTuple):
    """A hook of ours in a document."""

    group: Document
    hook: Document
    call: Invocation
    place: tuple[int, int]
    """The position of its group, and its own in that group."""


def registered_calls(hooks: Hooks, document: Document) -> list[Invocation]:
    """The command of each hook of ours."""
    return [each.call for event in _events(hooks) for each in _installed(hooks, document, event)]


def places(hooks: Hooks, document: Document) -> list[tuple[str, int, int]]:
    """The event and the place of each hook of ours."""
    return [(event, *each.place) for event in _events(hooks) for each in _installed(hooks, document, event)]


def problem(hooks: Hooks, document: Document) -> str | None:
    """Why hooks that are there would give no briefing."""
    if not registered_calls(hooks, document):
        return None
    if hooks.off_switch and document.get(hooks.off_switch):
        return f"`{hooks.off_switch}` turns the hooks off, so remove it first"
    briefing_event = hooks.groups[0].event
    if not _installed(hooks, document, briefing_event):
        return f"the {briefing_event} hook is missing"
    return None


def is_outdated(hooks: Hooks, document: Document) -> bool:
    """Whether our hooks are there, but lack a group that this version adds, or have an older spelling."""
    if not registered_calls(hooks, document):
        return False
    for event in _events(hooks):
        installed = _installed(hooks, document, event)
        if _missing(_wanted(hooks, event), installed) or any(
            _is_misspelled(hooks, each) for each in installed
        ):
            return True
    return False


def add(hooks: Hooks, document: Document, script: str) -> None:
    table = ensure_table(document, "hooks")
    for event in _events(hooks):
        installed = _installed(hooks, document, event)
        for each in installed:
            if not each.call.is_respelled:
                each.hook.update(_command(hooks, script, like=each.hook))  # The script may have moved.
        # New groups go at the end, because a client may tie its trust in a hook to the hook's position.
        for group in _missing(_wanted(hooks, event), installed):
            table.setdefault(event, []).append(_spelled_out(hooks, group, _command(hooks, script, like={})))


def remove(hooks: Hooks, document: Document, before: Document) -> None:
    for event in _events(hooks):
        installed = _installed(hooks, document, event)
        made_by_hand = _installed(hooks, before, event)
        for now, earlier in zip(installed, made_by_hand, strict=False):
            if not now.call.is_respelled:
                invocation.restore(now.hook, earlier.hook)
        if not _missing(_wanted(hooks, event), made_by_hand):
            continue  # Install had nothing to add here, so any further hook is the user's too.
        for added in installed[len(made_by_hand) :]:
            if added.call.is_respelled:
                continue
            _delete(added, document["hooks"], event)
            prune(document["hooks"], table_at(before, "hooks"), event)
            prune(document, before, "hooks")


def _command(hooks: Hooks, script: str, *, like: Document) -> Document:
    """The settings that make a hook run the script. A hook that lists its arguments goes on doing so."""
    # On Windows such a client picks Git Bash or PowerShell, and no one line suits both.
    if like.get("args") or (invocation.ON_WINDOWS and hooks.takes_args):
        return {"command": script, "args": _arguments(hooks)}
    return {"command": invocation.shell_line(script, _arguments(hooks))}


def _is_misspelled(hooks: Hooks, ours: _Installed) -> bool:
    if ours.call.is_respelled or not ours.call.script:
        return False
    return ours.hook | _command(hooks, ours.call.script, like=ours.hook) != ours.hook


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


def _spelled_out(hooks: Hooks, group: HookGroup, command: Document) -> Document:
    hook = {"type": "command", **command, hooks.timeout_key: group.timeout}
    matcher: Document = {} if group.matcher is None else {"matcher": group.matcher}
    return matcher | (hook if hooks.is_flat else {"hooks": [hook]})


def _installed(hooks: Hooks, document: Document, event: str) -> list[_Installed]:
    found = []
    for group_position, group in enumerate(tables_at(table_at(document, "hooks"), event)):
        for position, hook in enumerate([group] if hooks.is_flat else tables_at(group, "hooks")):
            if call := _call_in(hook, _arguments(hooks)):
                found.append(_Installed(group, hook, call, (group_position, position)))
    return found


def _call_in(hook: Document, arguments: list[str]) -> Invocation | None:
    if hook.get("args"):
        return invocation.find_in_entry(hook, arguments)
    return invocation.find_in_line(str(hook.get("command", "")), arguments)


def _delete(ours: _Installed, table: Document, event: str) -> None:
    """Delete the hook, and its group too unless the user put another hook there."""
    if others := [hook for hook in ours.group.get("hooks", []) if hook is not ours.hook]:
        ours.group["hooks"] = others
    else:
        table[event] = [group for group in table[event] if group is not ours.group]
