"""What `install` puts into a client's settings, as plain data. The CLI does the editing.

Hooks load this module after every turn, so it defines only tuples, and reads no file until asked.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

SERVER_NAME = "session-handoff"
TOOLS = ("memory_checkpoint", "memory_resume", "memory_history")


class Server(NamedTuple):
    """The MCP server's entry in a table of servers."""

    table: str
    defaults: Mapping[str, str | list[str]]
    """Settings beside `command` and `args`. The user's own value wins, and a list gains what it lacks."""
    expands_variables: bool = False
    """The client expands `${NAME}` in `command`."""


class HookGroup(NamedTuple):
    """One occasion on which the client runs our hook."""

    event: str
    timeout: int
    """In the client's own unit."""
    matcher: str | None = None


class Hooks(NamedTuple):
    """Our groups in the `hooks` table."""

    groups: tuple[HookGroup, ...]
    """The first gives the briefing. Add new ones at the end, since installed ones are never edited."""
    client: str | None
    """The value for `hook --client`. It is None only for the two clients that run the bare `hook`."""
    off_switch: str | None = None
    """The setting that turns every hook off."""
    takes_args: bool = False
    """A hook may list `args`, and then needs no shell. Otherwise Windows gets a line for PowerShell."""


class Permission(NamedTuple):
    """Rules that let our tools run unasked, in the list at `key` of `table`."""

    table: str
    key: str
    rules: tuple[str, ...]


class Skill(NamedTuple):
    """The whole of a Markdown file that has a folder to itself."""

    text: str


class Instructions(NamedTuple):
    """A block at the end of the user's own instructions. Its first and last lines are our marks."""

    text: str


Entry = Server | Hooks | Permission | Skill | Instructions


class SettingsFile(NamedTuple):
    """Our entries in one file."""

    path: Path
    format: Literal["json", "toml", "text"]
    entries: tuple[Entry, ...]


class HookTrust(NamedTuple):
    """Where a client records that the user has reviewed a hook."""

    file: SettingsFile
    is_recorded: Callable[[dict[str, Any], str, int, int], bool]
    """It gets the file's content, the hook's event, its group's position, and its position in the group."""


class Setup(NamedTuple):
    """How one client is set up on this machine."""

    files: tuple[SettingsFile, ...]
    other_files: tuple[SettingsFile, ...] = ()
    """Files that an earlier install may have chosen instead. Only `uninstall` looks at them."""
    hook_note: str | None = None
    """What the user must still do before the hooks run."""
    hook_trust: HookTrust | None = None
    """How `doctor` can tell that `hook_note` has been followed."""


def skill_in(folder: Path) -> SettingsFile:
    """The `handoff` skill, for a client that looks for `skills/` in this folder."""
    text = Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
    return SettingsFile(folder / "skills" / "handoff" / "SKILL.md", "text", (Skill(text),))
