"""The things that install puts into a settings document, each with its own way out.

`remove` also gets the document as it was before the first install, so that what the user already had stays.
"""

import hashlib
import re
from importlib.resources import files
from typing import Any, NamedTuple, Protocol

from .formats import separator
from .script import NAME, hook_command, hook_script, is_script

Document = dict[str, Any]

_HOOKS = {"SessionStart": ({"matcher": "startup|clear|compact"}, 30), "Stop": ({}, 10)}
_TOOLS = ("memory_checkpoint", "memory_resume", "memory_history")
_SKILL_MARK = "\n<!-- Written by `session-handoff install`"
_BLOCK = re.compile(r"<!-- session-handoff:begin -->.*?<!-- session-handoff:end -->\n?", re.DOTALL)


class NotOurs(Exception):
    """Something else has our name. The message says what, and how to make room."""


class Part(Protocol):
    def add(self, document: Document) -> None: ...
    def remove(self, document: Document, before: Document) -> None: ...


class Server(NamedTuple):
    """The MCP server's entry in a table of servers."""

    table: str
    script: str
    defaults: dict[str, Any]

    def command(self, document: Document) -> str | None:
        """The registered script, if the entry is there and is ours."""
        entry = document.get(self.table, {}).get(NAME, {})
        is_ours = is_script(entry.get("command")) and entry.get("args") == ["mcp"]
        return str(entry["command"]) if is_ours else None

    def commands(self, document: Document) -> list[str]:
        return [command] if (command := self.command(document)) else []

    def problem(self, document: Document) -> str | None:
        """Why the client would not start our server."""
        if NAME not in document.get(self.table, {}):
            return "the server is not registered"
        if not self.command(document):
            return f"the `{NAME}` server runs another command, so remove that entry first"
        if document[self.table][NAME].get("enabled") is False:
            return "the server has `enabled = false`, so remove that first"
        return None

    def add(self, document: Document) -> None:
        if NAME in document.get(self.table, {}) and not self.command(document):
            raise NotOurs(f"its `{NAME}` server runs another command. Remove that entry to install ours")
        wanted = {"command": self.script, "args": ["mcp"]} | self.defaults
        entry = document.setdefault(self.table, {}).setdefault(NAME, wanted)
        entry["command"] = self.script
        for key, value in self.defaults.items():
            entry.setdefault(key, value)
            if isinstance(value, list):
                entry[key].extend([item for item in value if item not in entry[key]])

    def remove(self, document: Document, before: Document) -> None:
        if not self.command(document):
            return
        if not self.command(before):
            del document[self.table][NAME]
            _prune(document, before, self.table)
            return
        entry, earlier = document[self.table][NAME], before[self.table][NAME]
        entry["command"] = earlier["command"]
        for key, value in self.defaults.items():
            if isinstance(value, list):
                _remove_added(entry, earlier, key, value)
            elif key not in earlier and entry.get(key) == value:
                del entry[key]


class Hooks(NamedTuple):
    """The SessionStart and Stop hooks, which both clients spell alike."""

    script: str

    def problem(self, document: Document) -> str | None:
        """Why hooks that are there would give no briefing."""
        if not self.commands(document):
            return None
        if document.get("disableAllHooks"):
            return "`disableAllHooks` turns the hooks off, so remove it first"
        return None if _our_hooks(document, "SessionStart") else "the SessionStart hook is missing"

    def commands(self, document: Document) -> list[str]:
        """The script of each hook of ours."""
        return [hook_script(hook) or "" for event in _HOOKS for hook in _our_hooks(document, event)]

    def add(self, document: Document) -> None:
        for event, (matcher, timeout) in _HOOKS.items():
            hook = {"type": "command", "command": hook_command(self.script), "timeout": timeout}
            for existing in _our_hooks(document, event):
                existing["command"] = self.script if existing.get("args") else hook["command"]
            if not _our_hooks(document, event):
                # At the end, because Codex ties its trust in a hook to the hook's position.
                document.setdefault("hooks", {}).setdefault(event, []).append(matcher | {"hooks": [hook]})

    def remove(self, document: Document, before: Document) -> None:
        for event in _HOOKS:
            ours, earlier = _our_hooks(document, event), _our_hooks(before, event)
            for hook, was in zip(ours, earlier, strict=False):
                hook["command"] = was["command"]
            if ours and not earlier:
                groups = document["hooks"][event]
                holding = [group for group in groups if any(h in ours for h in group.get("hooks", []))]
                for group in holding:
                    group["hooks"] = [hook for hook in group["hooks"] if hook not in ours]
                    if not group["hooks"]:
                        groups.remove(group)
                _prune(document["hooks"], before.get("hooks", {}), event)
                _prune(document, before, "hooks")


class Permission:
    """Claude Code's rules that let our three tools run unasked."""

    rules = tuple(f"mcp__{NAME}__{tool}" for tool in _TOOLS)

    def add(self, document: Document) -> None:
        allowed = document.setdefault("permissions", {}).setdefault("allow", [])
        allowed.extend([rule for rule in self.rules if rule not in allowed])

    def remove(self, document: Document, before: Document) -> None:
        if _remove_added(document.get("permissions", {}), before.get("permissions", {}), "allow", self.rules):
            _prune(document, before, "permissions")


class Skill:
    """The whole of a SKILL.md. A digest in its last line shows whether the user has since edited it."""

    def add(self, document: Document) -> None:
        text = document["text"]
        if text and _SKILL_MARK not in text:
            raise NotOurs("it is another `handoff` skill. Rename that one to install ours")
        if not text or _is_unedited(text):
            document["text"] = _signed(_packaged("SKILL.md"))

    def remove(self, document: Document, before: Document) -> None:
        if _is_unedited(document["text"]):
            document["text"] = before["text"]


def _signed(body: str) -> str:
    digest = hashlib.sha256(body.encode()).hexdigest()[:8]
    return f"{body}{_SKILL_MARK} ({digest}), which leaves it alone once you edit it. -->\n"


def _is_unedited(text: str) -> bool:
    return text == _signed(text.partition(_SKILL_MARK)[0])


class AgentsBlock:
    """A marked block at the end of Codex's global instructions."""

    def add(self, document: Document) -> None:
        text, block = document["text"], _packaged("AGENTS.md")
        if found := _BLOCK.search(text):
            document["text"] = text[: found.start()] + block + text[found.end() :]
        elif "<!-- session-handoff:" in text:
            raise ValueError("one of the two session-handoff marks is missing")
        else:
            document["text"] = text + separator(text) + block

    def remove(self, document: Document, before: Document) -> None:
        text = document["text"]
        if (found := _BLOCK.search(text)) and not _BLOCK.search(before["text"]):
            above, below = text[: found.start()], text[found.end() :]
            document["text"] = above.removesuffix("\n" if below else separator(before["text"])) + below


def _packaged(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _our_hooks(document: Document, event: str) -> list[Document]:
    groups = document.get("hooks", {}).get(event, [])
    return [hook for group in groups for hook in group.get("hooks", []) if hook_script(hook)]


def _remove_added(table: Document, before: Document, key: str, ours: Any) -> bool:
    added = [item for item in table.get(key, []) if item in ours and item not in before.get(key, [])]
    for item in added:
        table[key].remove(item)
    if added:
        _prune(table, before, key)
    return bool(added)


def _prune(table: Document, before: Document, key: str) -> None:
    if not table[key] and key not in before:
        del table[key]
