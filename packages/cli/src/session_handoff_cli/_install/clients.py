"""Where each client keeps its settings, and what goes into them."""

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

from session_handoff_store.config import client_home

from .apply import UNUSABLE, Edit
from .formats import JSON, TEXT, TOML
from .parts import AgentsBlock, Hooks, Part, Permission, Server, Skill
from .script import NAME

# Codex starts a server with a short list of variables. Git and ssh need the first ones; without the
# others, the server and the hook would look at different configurations and transcripts.
_FORWARDED = [
    "SSH_AUTH_SOCK",
    "GIT_SSH_COMMAND",
    "XDG_CONFIG_HOME",
    "SESSION_HANDOFF_CONFIG",
    "SESSION_HANDOFF_DATA_REPO",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
]


class Client(ABC):
    """A coding agent that can be set up."""

    name: str
    program: str
    hook_note: str | None = None

    @property
    def home(self) -> Path:
        return client_home(self.name)

    def is_present(self) -> bool:
        return bool(shutil.which(self.program)) or self.home.is_dir()

    @abstractmethod
    def edits(self, script: str, *, hooks: bool = True) -> list[Edit]:
        """What install does to each file."""

    @abstractmethod
    def removals(self) -> list[Edit]:
        """Every edit that an install may have made, whatever has changed since."""


class ClaudeCode(Client):
    name = "claude-code"
    program = "claude"

    def edits(self, script: str, *, hooks: bool = True) -> list[Edit]:
        server = Server("mcpServers", script, {"type": "stdio"})
        folder = self.home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        registry = Edit(folder / ".claude.json", JSON, [server])
        settings: list[Part] = [Hooks(script)] if hooks else []
        if not _is_taken(registry, server):  # The rules would otherwise let a stranger's tools run.
            settings.append(Permission())
        return [registry, Edit(self.home / "settings.json", JSON, settings), _skill(self.home)]

    def removals(self) -> list[Edit]:
        registry, settings, skill = self.edits(NAME)
        return [registry, settings._replace(parts=[Hooks(NAME), Permission()]), skill]


class Codex(Client):
    name = "codex"
    program = "codex"
    hook_note = "Codex runs new hooks only once you trust them: open `codex` and accept its review."

    def edits(self, script: str, *, hooks: bool = True) -> list[Edit]:
        (own_skill, shared_skill), (agents, override) = self._skills(), self._instructions()
        hides_agents = os.path.isfile(override.path) and os.path.getsize(override.path) > 2  # Unless empty.
        return [
            *self._settings(script, hooks=hooks),
            own_skill if os.path.exists(own_skill.path) else shared_skill,
            override if hides_agents else agents,
        ]

    def removals(self) -> list[Edit]:
        return [*self._settings(NAME, hooks=True), *self._skills(), *self._instructions()]

    def _settings(self, script: str, *, hooks: bool) -> list[Edit]:
        defaults = {"env_vars": _FORWARDED, "default_tools_approval_mode": "approve"}
        config = Edit(self.home / "config.toml", TOML, [Server("mcp_servers", script, defaults)])
        return [config, Edit(self.home / "hooks.json", JSON, [Hooks(script)])] if hooks else [config]

    def _skills(self) -> list[Edit]:
        return [_skill(self.home), _skill(Path.home() / ".agents")]

    def _instructions(self) -> list[Edit]:
        return [Edit(self.home / name, TEXT, [AgentsBlock()]) for name in ("AGENTS.md", "AGENTS.override.md")]


def _skill(folder: Path) -> Edit:
    return Edit(folder / "skills" / "handoff" / "SKILL.md", TEXT, [Skill()])


def _is_taken(edit: Edit, server: Server) -> bool:
    try:
        document = edit.read()
        return NAME in document.get(server.table, {}) and not server.command(document)
    except UNUSABLE:
        return True


CLIENTS: dict[str, Client] = {client.name: client for client in (ClaudeCode(), Codex())}
