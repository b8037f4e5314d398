"""What `install` puts into a client's settings, as plain data. The CLI does the editing.

Hooks load this module after every turn, so it defines only tuples, and reads no file until asked.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

SERVER_NAME = "session-handoff"
PROJECT_INSTRUCTIONS = "AGENTS.md or CLAUDE.md"
"""The files in which the clients look for a project's own rules."""
TOOLS = ("memory_checkpoint", "memory_resume", "memory_history")


class Server(NamedTuple):
    """The MCP server's entry in a table of servers."""

    table: str
    defaults: Mapping[str, str | bool | list[str] | dict[str, str]]
    """Settings beside `command` and `args`. The user's own value wins, and a list or table gains the rest."""
    expands_variables: bool = False
    """The client expands `${NAME}` in `command`."""
    has_command_list: bool = False
    """`command` lists the program and its arguments, and there is no `args`."""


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
    """The setting beside the table that turns every hook off. Any other kind is an `OffSwitch`."""
    takes_args: bool = False
    """A hook may list `args`, and then needs no shell. Otherwise Windows gets a line for PowerShell."""
    is_flat: bool = False
    """An event lists its hooks directly, with no group around each."""
    timeout_key: str = "timeout"


class Plugin(NamedTuple):
    """The whole of a JavaScript file that runs our hook, for a client that has no command hooks."""

    text: str
    """The script's path takes the place of the string `"@SCRIPT@"`."""


class Permission(NamedTuple):
    """Rules that let our tools run unasked, in the list at `key` of `table`."""

    table: str
    key: str
    rules: tuple[str, ...]


class Exemption(NamedTuple):
    """`pattern: "allow"` in a table of rules. It is added only where the user has `"*": "ask"`."""

    table: str
    pattern: str


class PermissionHook(NamedTuple):
    """A hook in a flat `hooks` table that lets our tools run unasked. The dialect's `approve` answers it."""

    event: str
    matcher: str
    answer: Mapping[str, str]
    client: str | None = None
    """The value for `hook --client`."""


class Skill(NamedTuple):
    """The whole of a Markdown file that has a folder to itself."""

    text: str


class Instructions(NamedTuple):
    """A block at the end of the user's own instructions. Its first and last lines are our marks."""

    text: str


Entry = Server | Hooks | Plugin | Permission | Exemption | PermissionHook | Skill | Instructions


class SettingsFile(NamedTuple):
    """Our entries in one file."""

    path: Path
    format: Literal["json", "jsonc", "jsonc-trailing-commas", "toml", "text"]
    """`jsonc` is JSON with comments."""
    entries: tuple[Entry, ...]
    boilerplate: Mapping[str, str | int] | None = None
    """What an empty file gains first. Uninstall deletes a file that we created once only these are left."""


class HookTrust(NamedTuple):
    """Where a client records that the user has reviewed a hook."""

    file: SettingsFile
    is_recorded: Callable[[dict[str, Any], str, int, int], bool]
    """It gets the file's content, the hook's event, its group's position, and its position in the group."""


class OffSwitch(NamedTuple):
    """A setting of the client's own that keeps it from running us. Only the user may change it."""

    file: SettingsFile
    stops: Literal["hooks", "server"]
    find: Callable[[dict[str, Any]], str | None]
    """It gets the file's content. If the switch is set, it names the setting and says what to do."""


class Setup(NamedTuple):
    """How one client is set up on this machine."""

    files: tuple[SettingsFile, ...]
    other_files: tuple[SettingsFile, ...] = ()
    """Files that an earlier install may have chosen instead. Only `uninstall` looks at them."""
    hook_note: str | None = None
    """What the user must still do before the hooks run."""
    hook_trust: HookTrust | None = None
    """How `doctor` can tell that `hook_note` has been followed."""
    note: str | None = None
    """What the user should know, with or without hooks."""
    off_switches: tuple[OffSwitch, ...] = ()
    start_event: Mapping[str, str] = {"hook_event_name": "SessionStart", "source": "startup"}
    """A new session's input to the hook, less its `cwd`. `doctor` tries the hook on it."""


def skill_in(folder: Path) -> SettingsFile:
    """The `handoff` skill, for a client that looks for `skills/` in this folder."""
    text = Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
    return SettingsFile(folder / "skills" / "handoff" / "SKILL.md", "text", (Skill(text),))


def shared_skill() -> SettingsFile:
    """The `handoff` skill, in the folder that several clients read."""
    return skill_in(Path.home() / ".agents")


def instructions_in(path: Path) -> SettingsFile:
    """Our block of instructions. It is the same for every client, since users link these files to one."""
    text = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
    return SettingsFile(path, "text", (Instructions(text),))
