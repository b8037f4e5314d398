"""OpenCode: its folder, its hooks and what goes into its settings. `CLIENT`, at the end, sums them up."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from .. import hooks
from ..client import Client, Dialect, HookEvent, HookKind, LazyReader, McpHabits, Reply
from ..search import Source
from ..settings import SERVER_NAME, Exemption, Plugin, Server, SettingsFile, Setup, shared_skill

_NAME = "opencode"

_SERVER = Server("mcp", defaults={"type": "local"}, has_command_list=True)
_EXEMPTION = Exemption("permission", f"{SERVER_NAME}_*")
# OpenCode writes this key into any settings file that lacks it.
_BOILERPLATE = {"$schema": "https://opencode.ai/config.json"}


def home() -> Path:
    """The folder of its database. OpenCode follows XDG on every platform."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share").absolute() / _NAME


def _settings_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute() / _NAME


def _raw_json(source: Source) -> Iterable[bytes]:
    from .transcript import raw_json  # Every hook loads this file, and none searches.

    return raw_json(source)


def _read_hook(payload: Mapping[str, Any]) -> HookEvent | None:
    """OpenCode's hook is run by our own `plugin.js`, so it speaks in our own terms."""
    if payload.get("event") not in get_args(HookKind):
        return None
    event = hooks.event_of(payload["event"], payload)
    # All sessions share one database, so the id stands for the transcript.
    window = str(payload.get("window") or "") or None
    return event._replace(
        transcript=event.session_id or "",
        window=window,
        after_clear=None,
        may_be_cut_off=True,
        is_scripted=payload.get("is_scripted") is True,
    )


def _write_reply(kind: HookKind, reply: Reply) -> dict[str, Any]:
    return reply._asdict()


def _setup() -> Setup:
    """There is no block of instructions: an AGENTS.md here would hide the user's CLAUDE.md."""
    settings, other_settings = _settings()
    plugin = Plugin(Path(__file__).with_name("plugin.js").read_text(encoding="utf-8"))
    plugin_file = SettingsFile(_settings_folder() / "plugins" / f"{SERVER_NAME}.js", "text", (plugin,))
    return Setup(
        files=(settings, plugin_file, shared_skill()),
        other_files=(other_settings,),
        start_event={"event": "started"},
    )


def _settings() -> tuple[SettingsFile, SettingsFile]:
    """The file to use, and the other. OpenCode merges the two, so an entry in one must not get a twin."""
    plain, commented = (
        SettingsFile(_settings_folder() / name, "jsonc-trailing-commas", (_SERVER, _EXEMPTION), _BOILERPLATE)
        for name in ("opencode.json", "opencode.jsonc")
    )
    use_commented = _names_our_server(commented.path) or (
        os.path.exists(commented.path) and not _names_our_server(plain.path)
    )
    return (commented, plain) if use_commented else (plain, commented)


def _names_our_server(path: Path) -> bool:
    try:
        return f'"{SERVER_NAME}"'.encode() in path.read_bytes()
    except OSError:
        return False


CLIENT = Client(
    name=_NAME,
    title="OpenCode",
    program="opencode",
    prompt_option="--prompt",
    home=home,
    reader=LazyReader(__name__),
    dialect=Dialect(_read_hook, _write_reply),
    setup=_setup,
    mcp=McpHabits(is_known_by_pending_call=True),
    shell_variable="OPENCODE",
    raw_json=_raw_json,
)
