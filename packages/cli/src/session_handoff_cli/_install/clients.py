"""Where each client keeps its settings, and what goes into them."""

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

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
    variable: str
    hook_note: str | None = None

    @property
    def home(self) -> Path:
        return Path(os.environ.get(self.variable) or Path.home() / f".{self.program}").absolute()

    def is_present(self) -> bool:
        return bool(shutil.which(self.program)) or self.home.is_dir()

    @abstractmethod
    def edits(self, script: str, *, hooks: bool = True) -> list[Edit]:
        """What install does to each file."""

    @abstractmethod
    def removals(self) -> list[Edit]:
        """Every edit that an install may have made."""


class ClaudeCode(Client):
    name = "claude-code"
    program = "claude"
    variable = "CLAUDE_CONFIG_DIR"

    def edits(self, script: str, *, hooks: bool = True) -> list[Edit]:
        server = Server("mcpServers", script, {"type": "stdio"})
        registry = Edit(
            (self.home if os.environ.get(self.variable) else Path.home()) / ".claude.json", JSON, [server]
        )
        settings: list[Part] = [Hooks(script)] if hooks else []
        if not _is_taken(registry, server):  # The rules would otherwise let a stranger's tools run.
            settings.append(Permission())
        return [
            registry,
            Edit(self.home / "settings.json", JSON, settings),
            Edit(self.home / "skills" / "handoff" / "SKILL.md", TEXT, [Skill()]),
        ]

    def removals(self) -> list[Edit]:
        registry, settings, skill = self.edits(NAME)
        return [registry, settings._replace(parts=[Hooks(NAME), Permission()]), skill]


class Codex(Client):
    name = "codex"
    program = "codex"
    variable = "CODEX_HOME"
    hook_note = (
        "Codex runs new hooks only once you trust them: open `codex` and accept its review of the hooks."
    )

    def edits(self, script: str, *, hooks: bool = True) -> list[Edit]:
        defaults = {"env_vars": _FORWARDED, "default_tools_approval_mode": "approve"}
        own_skill, shared_skill = (
            folder / "skills" / "handoff" / "SKILL.md" for folder in (self.home, Path.home() / ".agents")
        )
        override = self.home / "AGENTS.override.md"
        hides_agents = os.path.isfile(override) and os.path.getsize(override) > 2  # An empty one is ignored.
        return [
            Edit(self.home / "config.toml", TOML, [Server("mcp_servers", script, defaults)]),
            *([Edit(self.home / "hooks.json", JSON, [Hooks(script)])] if hooks else []),
            Edit(own_skill if os.path.exists(own_skill) else shared_skill, TEXT, [Skill()]),
            Edit(override if hides_agents else self.home / "AGENTS.md", TEXT, [AgentsBlock()]),
        ]

    def removals(self) -> list[Edit]:
        # The override may have come or gone since the install.
        agents = [
            Edit(self.home / name, TEXT, [AgentsBlock()]) for name in ("AGENTS.md", "AGENTS.override.md")
        ]
        return self.edits(NAME)[:-1] + agents


def _is_taken(edit: Edit, server: Server) -> bool:
    try:
        document = edit.read()
        return NAME in document.get(server.table, {}) and not server.command(document)
    except UNUSABLE:
        return True


CLIENTS: dict[str, Client] = {client.name: client for client in (ClaudeCode(), Codex())}
