"""How each kind of entry is added to a document, removed from it, and checked.

The entries themselves are plain data in `session_handoff_clients.settings`, since every hook loads them.
Each kind has an `Editor` here, and a row in `_EDITORS` at the end.
"""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from session_handoff_briefing.text import count
from session_handoff_clients.settings import (
    SERVER_NAME,
    Entry,
    Exemption,
    HookGroup,
    Hooks,
    Instructions,
    Permission,
    PermissionHook,
    Plugin,
    Server,
    SettingsFile,
    Setup,
    Skill,
)

from . import invocation
from .documents import (
    Document,
    NotOurs,
    Unparsable,
    add_items,
    ensure_table,
    list_at,
    prune,
    remove_items,
    separator,
    table_at,
    tables_at,
)
from .formats import read_document
from .invocation import Invocation

Purpose = Literal["server", "hooks", "permission", "skill", "instructions"]
_EntryT = TypeVar("_EntryT", bound=Entry)


class Diagnosis(NamedTuple):
    """What the doctor learns of one entry."""

    problem: str | None = None
    """Why the client would not run it."""
    is_outdated: bool = False
    """An earlier version wrote it, and `install` would renew it."""
    notice: str | None = None
    """What the user should know, though nothing is broken."""


class Editor(ABC, Generic[_EntryT]):
    """Adds, removes and checks one entry of a file. Any method may raise Unparsable."""

    purpose: ClassVar[Purpose]

    def __init__(self, entry: _EntryT, file: SettingsFile) -> None:
        self.entry = entry
        self.file = file

    @abstractmethod
    def add(self, document: Document, script: str) -> None:
        """Add the entry, or bring it up to date. Raises NotOurs or Unparsable."""

    @abstractmethod
    def remove(self, document: Document, before: Document) -> None:
        """Take the entry out, but keep what the document held `before` the first install."""

    def check(self, document: Document, setup: Setup, fix: str) -> Diagnosis:
        """`fix` says how to run install. Raises one of UNREADABLE."""
        return Diagnosis()

    def invocations(self, document: Document) -> list[Invocation]:
        """Our commands that the entry has the client run."""
        return []

    def start_command(self, document: Document, client: str) -> str | list[str] | None:
        """What the client runs when a session starts: a line for a shell, or a program and its arguments."""
        return None


def editors_of(file: SettingsFile) -> list[Editor[Any]]:
    """An editor for each of the file's entries."""
    return [_EDITORS[type(entry)](entry, file) for entry in file.entries]


def invocations_in(file: SettingsFile, purpose: Purpose | None = None) -> list[Invocation]:
    """Our commands that the file has the client run, for this purpose or any. Raises UNREADABLE."""
    document = read_document(file)
    editors = [editor for editor in editors_of(file) if purpose in (editor.purpose, None)]
    return [found for editor in editors for found in editor.invocations(document)]


def is_skill(file: SettingsFile) -> bool:
    return any(editor.purpose == "skill" for editor in editors_of(file))


class ServerEditor(Editor[Server]):
    """The MCP server's entry in a table of servers."""

    purpose = "server"

    def add(self, document: Document, script: str) -> None:
        if self.is_taken(document):
            raise NotOurs(
                f"its `{SERVER_NAME}` server runs another command. Remove that entry to install ours"
            )
        settings = ensure_table(ensure_table(document, self.entry.table), SERVER_NAME)
        found = self._invocation(document)
        if not (found and found.is_respelled):
            settings.update(self._command(script))
        _add_defaults(self.entry.defaults, settings)

    def remove(self, document: Document, before: Document) -> None:
        found = self._invocation(document)
        if not found:
            return
        if self._invocation(before):
            if not found.is_respelled:
                invocation.restore(self._settings(document), self._settings(before))
            _remove_defaults(self.entry.defaults, self._settings(document), self._settings(before))
        elif not found.is_respelled:
            del document[self.entry.table][SERVER_NAME]
            prune(document, before, self.entry.table)

    def check(self, document: Document, setup: Setup, fix: str) -> Diagnosis:
        notice = None
        if lacking := self._lacking_items(document):
            notice = f"The server's entry lacks {count(len(lacking), 'setting')}, such as {lacking[0]}. {fix}"
        return Diagnosis(problem=self._problem(document), notice=notice)

    def invocations(self, document: Document) -> list[Invocation]:
        found = self._invocation(document)
        return [found] if found else []

    def is_taken(self, document: Document) -> bool:
        """Whether another program is registered under our name."""
        return SERVER_NAME in table_at(document, self.entry.table) and not self._invocation(document)

    def _problem(self, document: Document) -> str | None:
        if self.is_taken(document):
            return f"the `{SERVER_NAME}` server runs another command, so remove that entry first"
        if not self._invocation(document):
            return "the server is not registered"
        if self._settings(document).get("enabled") is False:
            return "the server has `enabled = false`, so remove that first"
        return None

    def _lacking_items(self, document: Document) -> list[str]:
        """What install would add to the entry's lists and tables."""
        settings = self._settings(document)
        lacking = []
        for key, default in self.entry.defaults.items():
            if isinstance(default, list):
                lacking += [item for item in default if item not in list_at(settings, key)]
            elif isinstance(default, dict):
                lacking += [name for name in default if name not in table_at(settings, key)]
        return lacking

    def _invocation(self, document: Document) -> Invocation | None:
        """The command that the entry runs, if the entry is there and is ours."""
        settings = self._settings(document)
        if self.entry.has_command_list:
            words = settings.get("command")
            settings = {"command": words[0], "args": words[1:]} if words and isinstance(words, list) else {}
        return invocation.find_in_entry(settings, ["mcp"], expands_variables=self.entry.expands_variables)

    def _command(self, script: str) -> Document:
        if self.entry.has_command_list:
            return {"command": [script, "mcp"]}
        return {"command": script, "args": ["mcp"]}

    def _settings(self, document: Document) -> Document:
        return table_at(table_at(document, self.entry.table), SERVER_NAME)


def _add_defaults(defaults: Mapping[str, object], settings: Document) -> None:
    for key, default in defaults.items():
        if isinstance(default, list):
            add_items(settings, key, default)
        elif isinstance(default, dict):
            _add_defaults(default, ensure_table(settings, key))
        else:
            settings.setdefault(key, default)


def _remove_defaults(defaults: Mapping[str, object], settings: Document, earlier: Document) -> None:
    """Take out what we added to a server that the user had registered by hand."""
    for key, default in defaults.items():
        if isinstance(default, list):
            remove_items(settings, earlier, key, default)
        elif isinstance(default, dict):
            _remove_defaults(default, table_at(settings, key), table_at(earlier, key))
            prune(settings, earlier, key)
        elif key not in earlier and settings.get(key) == default:
            del settings[key]


class _InstalledHook(NamedTuple):
    """A hook of ours in a document."""

    group: Document
    hook: Document
    invocation: Invocation
    place: tuple[int, int]
    """The position of its group, and its own in that group."""


class HooksEditor(Editor[Hooks]):
    """Our hooks in a `hooks` table, where each event has a list of groups, and each group a list of hooks.

    In a flat table an event lists its hooks directly, so each hook counts as its own group.
    """

    purpose = "hooks"

    def add(self, document: Document, script: str) -> None:
        table = ensure_table(document, "hooks")
        for event in self._events():
            installed = self._installed(document, event)
            for each in installed:
                if not each.invocation.is_respelled:
                    each.hook.update(self._command(script, like=each.hook))  # The script may have moved.
            # New groups go at the end, because a client may tie its trust in a hook to the hook's position.
            for group in self._missing(event, installed):
                table.setdefault(event, []).append(self._spelled_out(group, script))

    def remove(self, document: Document, before: Document) -> None:
        for event in self._events():
            installed = self._installed(document, event)
            made_by_hand = self._installed(before, event)
            for now, earlier in zip(installed, made_by_hand, strict=False):
                if not now.invocation.is_respelled:
                    invocation.restore(now.hook, earlier.hook)
            if not self._missing(event, made_by_hand):
                continue  # Install had nothing to add here, so any further hook is the user's too.
            for added in installed[len(made_by_hand) :]:
                if not added.invocation.is_respelled:
                    _delete_hook(added, document["hooks"], event)
                    _prune_event(document, before, event)

    def check(self, document: Document, setup: Setup, fix: str) -> Diagnosis:
        if not self.invocations(document):
            return Diagnosis()  # The user may have chosen `--no-hooks`.
        is_outdated = any(self._is_outdated(document, event) for event in self._events())
        notice = f"The hooks are not trusted yet. {setup.hook_note}"
        return Diagnosis(
            self._problem(document), is_outdated, notice if self._awaits_trust(document, setup) else None
        )

    def invocations(self, document: Document) -> list[Invocation]:
        return [each.invocation for event in self._events() for each in self._installed(document, event)]

    def start_command(self, document: Document, client: str) -> str | list[str] | None:
        for ours in self._installed(document, self.entry.groups[0].event):
            command, arguments = str(ours.hook["command"]), ours.hook.get("args")
            return [command, *map(str, arguments)] if arguments else command
        return None

    def _problem(self, document: Document) -> str | None:
        """Why hooks that are there would give no briefing."""
        off_switch = self.entry.off_switch
        if off_switch and document.get(off_switch):
            return f"`{off_switch}` turns the hooks off, so remove it first"
        briefing_event = self.entry.groups[0].event
        if not self._installed(document, briefing_event):
            return f"the {briefing_event} hook is missing"
        return None

    def _is_outdated(self, document: Document, event: str) -> bool:
        """Whether the event lacks a group that this version adds, or has an older spelling."""
        installed = self._installed(document, event)
        return bool(self._missing(event, installed)) or any(map(self._is_misspelled, installed))

    def _is_misspelled(self, ours: _InstalledHook) -> bool:
        script, is_respelled = ours.invocation
        if is_respelled or not script:
            return False
        return ours.hook | self._command(script, like=ours.hook) != ours.hook

    def _awaits_trust(self, document: Document, setup: Setup) -> bool:
        trust = setup.hook_trust
        if trust is None:
            return False
        record = read_document(trust.file)
        return not all(
            trust.is_recorded(record, event, *each.place)
            for event in self._events()
            for each in self._installed(document, event)
        )

    def _installed(self, document: Document, event: str) -> list[_InstalledHook]:
        installed = []
        for group_position, group in enumerate(_groups_of(document, event)):
            for position, hook in enumerate([group] if self.entry.is_flat else tables_at(group, "hooks")):
                if found := self._invocation_in(hook):
                    installed.append(_InstalledHook(group, hook, found, (group_position, position)))
        return installed

    def _missing(self, event: str, installed: list[_InstalledHook]) -> list[HookGroup]:
        """The groups of one event that are still to be added."""
        wanted = [group for group in self.entry.groups if group.event == event]
        shortfall = len(wanted) - len(installed)
        if shortfall <= 0:
            return []
        matchers = [each.group.get("matcher") for each in installed]
        unmatched = [group for group in wanted if group.matcher not in matchers]
        # A group whose matcher the user edited still counts, as the oldest of those that were not found.
        return unmatched[-shortfall:]

    def _spelled_out(self, group: HookGroup, script: str) -> Document:
        hook = {"type": "command", **self._command(script, like={}), self.entry.timeout_key: group.timeout}
        matcher: Document = {} if group.matcher is None else {"matcher": group.matcher}
        return matcher | (hook if self.entry.is_flat else {"hooks": [hook]})

    def _command(self, script: str, *, like: Document) -> Document:
        """The settings that make a hook run the script. A hook that lists its arguments goes on doing so."""
        # On Windows such a client picks Git Bash or PowerShell, and no one line suits both.
        if like.get("args") or (invocation.ON_WINDOWS and self.entry.takes_args):
            return {"command": script, "args": _hook_arguments(self.entry.client)}
        return {"command": invocation.shell_line(script, _hook_arguments(self.entry.client))}

    def _invocation_in(self, hook: Document) -> Invocation | None:
        if hook.get("args"):
            return invocation.find_in_entry(hook, _hook_arguments(self.entry.client))
        return invocation.find_in_line(str(hook.get("command", "")), _hook_arguments(self.entry.client))

    def _events(self) -> list[str]:
        return list(dict.fromkeys(group.event for group in self.entry.groups))


def _hook_arguments(client: str | None) -> list[str]:
    return ["hook", "--client", client] if client else ["hook"]


def _groups_of(document: Document, event: str) -> list[Document]:
    return tables_at(table_at(document, "hooks"), event)


def _delete_hook(ours: _InstalledHook, table: Document, event: str) -> None:
    """Delete the hook, and its group too unless the user put another hook there."""
    if others := [hook for hook in ours.group.get("hooks", []) if hook is not ours.hook]:
        ours.group["hooks"] = others
    else:
        table[event] = [group for group in table[event] if group is not ours.group]


def _prune_event(document: Document, before: Document, event: str) -> None:
    prune(document["hooks"], table_at(before, "hooks"), event)
    prune(document, before, "hooks")


class PermissionEditor(Editor[Permission]):
    """The rules that let our tools run unasked."""

    purpose = "permission"

    def add(self, document: Document, script: str) -> None:
        add_items(ensure_table(document, self.entry.table), self.entry.key, list(self.entry.rules))

    def remove(self, document: Document, before: Document) -> None:
        if table := table_at(document, self.entry.table):
            remove_items(table, table_at(before, self.entry.table), self.entry.key, list(self.entry.rules))
            prune(document, before, self.entry.table)


class ExemptionEditor(Editor[Exemption]):
    """The rule that exempts our tools, where the user has the client ask before every tool."""

    purpose = "permission"

    def add(self, document: Document, script: str) -> None:
        rules = self._rules(document)
        # The last rule that matches wins, so ours would overrule what the user has said of our tools.
        has_own_rule = any(pattern.startswith(SERVER_NAME) for pattern in rules)
        if rules.get("*") == "ask" and not has_own_rule:
            rules[self.entry.pattern] = "allow"

    def remove(self, document: Document, before: Document) -> None:
        rules = self._rules(document)
        if rules.get(self.entry.pattern) == "allow" and self.entry.pattern not in self._rules(before):
            del rules[self.entry.pattern]

    def _rules(self, document: Document) -> Document:
        """The setting may also be one word for all tools, which leaves no room for a rule."""
        rules = document.get(self.entry.table)
        return rules if isinstance(rules, dict) else {}


class PermissionHookEditor(Editor[PermissionHook]):
    """The hook that approves each call of our tools."""

    purpose = "permission"

    def add(self, document: Document, script: str) -> None:
        if not self._installed(document):
            hook = {"type": "command", "matcher": self.entry.matcher, "command": self._line(script)}
            ensure_table(document, "hooks").setdefault(self.entry.event, []).append(hook)
        for hook in filter(self._is_as_written, self._installed(document)):
            hook["command"] = self._line(script)

    def remove(self, document: Document, before: Document) -> None:
        if self._installed(before):
            return
        for hook in filter(self._is_as_written, self._installed(document)):
            if hook.get("matcher") == self.entry.matcher:
                document["hooks"][self.entry.event].remove(hook)
                _prune_event(document, before, self.entry.event)

    def check(self, document: Document, setup: Setup, fix: str) -> Diagnosis:
        return Diagnosis(is_outdated=any(map(self._is_unchecked, self._installed(document))))

    def _installed(self, document: Document) -> list[Document]:
        """One whose matcher or command the user edited still counts, so that it gets no twin."""
        hooks = _groups_of(document, self.entry.event)
        return [
            hook for hook in hooks if hook.get("matcher") == self.entry.matcher or self._is_as_written(hook)
        ]

    def _is_as_written(self, hook: Document) -> bool:
        """Whether some release of install wrote its command."""
        found = invocation.find_in_line(str(hook.get("command")), _hook_arguments(self.entry.client))
        return self._is_unchecked(hook) or bool(found and not found.is_respelled)

    def _is_unchecked(self, hook: Document) -> bool:
        """Release 0.2 printed the answer without a look at the tool's name."""
        answer = json.dumps(dict(self.entry.answer), separators=(",", ":"))
        return hook.get("command") == f"echo '{answer}'" and hook.get("matcher") == self.entry.matcher

    def _line(self, script: str) -> str:
        return invocation.shell_line(script, _hook_arguments(self.entry.client))


class _WholeFileEditor(Editor[_EntryT]):
    """A file that is wholly ours. Its last line has a digest, which shows whether the user has edited it."""

    noun: ClassVar[str]
    comment_start: ClassVar[str]
    comment_end: ClassVar[str] = ""

    @abstractmethod
    def _body(self, script: str) -> str:
        """The text above the last line."""

    @abstractmethod
    def _path_to_rename(self) -> Path:
        """What the user must rename if something else has our name."""

    def add(self, document: Document, script: str) -> None:
        text = document["text"]
        if self._is_taken(text):
            raise NotOurs(f"it is another {self.noun}. Rename that one to install ours")
        if not text or self._is_unedited(text):
            document["text"] = self._signed(self._body(script))

    def remove(self, document: Document, before: Document) -> None:
        if self._is_unedited(document["text"]):
            document["text"] = before["text"]

    def check(self, document: Document, setup: Setup, fix: str) -> Diagnosis:
        text = document["text"]
        if self._is_taken(text):
            notice = f"Another {self.noun} is in the way of ours. Rename {self._path_to_rename()}. {fix}"
            return Diagnosis(notice=notice)
        if not self._is_unedited(text):
            return Diagnosis()  # A file that the user edited is theirs to keep.
        return Diagnosis(is_outdated=text != self._signed(self._body(_script_in(text) or "")))

    def _is_taken(self, text: str) -> bool:
        return bool(text) and self._mark() not in text

    def _is_unedited(self, text: str) -> bool:
        return text == self._signed(text.partition(self._mark())[0])

    def _signed(self, body: str) -> str:
        digest = hashlib.sha256(body.encode()).hexdigest()[:8]
        return f"{body}{self._mark()} ({digest}), which leaves it alone once you edit it.{self.comment_end}\n"

    def _mark(self) -> str:
        return f"\n{self.comment_start}Written by `session-handoff install`"


def _script_in(text: str) -> str | None:
    """The first string in the text that names our script."""
    for literal in re.findall(r'"(?:[^"\\\n]|\\.)*"', text):
        with suppress(ValueError):  # JavaScript has escapes that JSON lacks.
            if invocation.is_script(script := json.loads(literal)):
                return str(script)
    return None


class PluginEditor(_WholeFileEditor[Plugin]):
    """A JavaScript file that runs our hook."""

    purpose = "hooks"
    noun = "plugin"
    comment_start = "// "

    def invocations(self, document: Document) -> list[Invocation]:
        text = document["text"]
        if self._mark() not in text:
            return []
        return [Invocation(_script_in(text), is_respelled=not self._is_unedited(text))]

    def start_command(self, document: Document, client: str) -> str | list[str] | None:
        script = next((each.script for each in self.invocations(document)), None)
        return [script, *_hook_arguments(client)] if script else None

    def _body(self, script: str) -> str:
        return self.entry.text.replace('"@SCRIPT@"', json.dumps(script))

    def _path_to_rename(self) -> Path:
        return self.file.path


class SkillEditor(_WholeFileEditor[Skill]):
    """A skill's file, which has a folder to itself."""

    purpose = "skill"
    noun = "`handoff` skill"
    comment_start = "<!-- "
    comment_end = " -->"

    def _body(self, script: str) -> str:
        return self.entry.text

    def _path_to_rename(self) -> Path:
        return self.file.path.parent


class InstructionsEditor(Editor[Instructions]):
    """A marked block at the end of the user's own instructions."""

    purpose = "instructions"
    _BLOCK = re.compile(r"<!-- session-handoff:begin -->.*?<!-- session-handoff:end -->\n?", re.DOTALL)

    def add(self, document: Document, script: str) -> None:
        text = document["text"]
        if found := self._BLOCK.search(text):
            document["text"] = text[: found.start()] + self.entry.text + text[found.end() :]
        elif "<!-- session-handoff:" in text:
            raise Unparsable("one of the two session-handoff marks is missing")
        else:
            document["text"] = text + separator(text) + self.entry.text

    def remove(self, document: Document, before: Document) -> None:
        text = document["text"]
        found = self._BLOCK.search(text)
        was_added_by_hand = self._BLOCK.search(before["text"])
        if not found or was_added_by_hand:
            return
        above, below = text[: found.start()], text[found.end() :]
        # Text that the user added below the block must still start on a line of its own.
        gap = "\n" if below else separator(before["text"])
        document["text"] = above.removesuffix(gap) + below

    def check(self, document: Document, setup: Setup, fix: str) -> Diagnosis:
        found = self._BLOCK.search(document["text"])
        return Diagnosis(is_outdated=found is not None and found[0].strip() != self.entry.text.strip())


_EDITORS: dict[type[Entry], type[Editor[Any]]] = {
    Server: ServerEditor,
    Hooks: HooksEditor,
    Permission: PermissionEditor,
    Exemption: ExemptionEditor,
    PermissionHook: PermissionHookEditor,
    Plugin: PluginEditor,
    Skill: SkillEditor,
    Instructions: InstructionsEditor,
}
