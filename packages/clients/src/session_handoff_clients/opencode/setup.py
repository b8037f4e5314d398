"""What goes into OpenCode's settings.

There is no block of instructions: an AGENTS.md here would hide the user's CLAUDE.md.
"""

import os
from pathlib import Path

from ..settings import SERVER_NAME, Exemption, Plugin, Server, SettingsFile, Setup, shared_skill
from .folders import settings_folder

_SERVER = Server("mcp", defaults={"type": "local"}, has_command_list=True)
_EXEMPTION = Exemption("permission", f"{SERVER_NAME}_*")
# OpenCode writes this key into any settings file that lacks it.
_BOILERPLATE = {"$schema": "https://opencode.ai/config.json"}


def describe() -> Setup:
    settings, other_settings = _settings()
    plugin = Plugin(Path(__file__).with_name("plugin.js").read_text(encoding="utf-8"))
    plugin_file = SettingsFile(settings_folder() / "plugins" / f"{SERVER_NAME}.js", "text", (plugin,))
    return Setup(files=(settings, plugin_file, shared_skill()), other_files=(other_settings,))


def _settings() -> tuple[SettingsFile, SettingsFile]:
    """The file to use, and the other. OpenCode merges the two, so an entry in one must not get a twin."""
    plain, commented = (
        SettingsFile(settings_folder() / name, "jsonc-trailing-commas", (_SERVER, _EXEMPTION), _BOILERPLATE)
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
