"""The configuration. It loads on every start and hook, so it imports little and writes nothing."""

import os
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from ._settings import DATA_VARIABLE, Line, ReadLines, data_override, lines_in, parse_settings, read_text
from .errors import ConfigError

__all__ = ["Config", "Line", "app_folder", "client_home", "config_path", "lines_in", "load_config"]

TRIAL_VARIABLE = "SESSION_HANDOFF_TRIAL"
"""`doctor` names a throwaway folder here when it tries a hook, so that ours stays as it is."""
_CONFIG_VARIABLE = "SESSION_HANDOFF_CONFIG"
_CLIENT_HOMES = {"claude-code": ("CLAUDE_CONFIG_DIR", ".claude"), "codex": ("CODEX_HOME", ".codex")}


class Config(NamedTuple):
    """Valid settings. `docs/configuration.md` gives each key's meaning."""

    data_repo_path: Path
    git_enabled: bool = True
    allow_parent_repo: bool = False
    sync_mode: Literal["none", "pull", "pull-push"] = "none"
    auto_push: bool = False
    git_timeout_seconds: float = 10
    max_tokens: int = 2000
    redact_secrets: bool = True
    auto_resume: Literal["full", "pointer", "none"] = "full"
    recover_unsaved: bool = True
    remind_at_tokens: int = 150_000
    quote_output: bool = True
    ignore_folders: tuple[Path, ...] = ()
    carry_work: tuple[Path, ...] = ()

    @property
    def pushes(self) -> bool:
        """Whether each save is pushed."""
        return self.auto_push or self.sync_mode == "pull-push"


def app_folder() -> Path:
    """Our folder. It ignores `XDG_*`, which a client may hide from the server but not from hooks."""
    return _app_folder(os.environ.get(TRIAL_VARIABLE), os.path.expanduser("~"))


@cache  # A start asks a thousand times, and paths are slow to make.
def _app_folder(trial: str | None, home: str) -> Path:
    return Path(trial) if trial else Path(home, ".session-handoff")


def client_home(client: str) -> Path:
    """Where a client keeps its settings and transcripts."""
    variable, default = _CLIENT_HOMES[client]
    return Path(os.environ.get(variable) or Path.home() / default).absolute()


def config_path() -> Path:
    """The file that is read, whether or not it exists."""
    named = os.environ.get(_CONFIG_VARIABLE)
    return Path(os.path.expanduser(named)).absolute() if named else app_folder() / "config.yaml"


def load_config(*, read_lines: ReadLines = lines_in) -> Config:
    """The settings in force. `read_lines` lets a caller remember what the file's YAML comes to.

    Raises:
        ConfigError: The file or a variable is wrong, or the chosen data folder is not set up.
    """
    path = config_path()
    text = read_text(path)
    if text is None and os.environ.get(_CONFIG_VARIABLE):
        raise ConfigError(
            f"{path}, named by {_CONFIG_VARIABLE}, does not exist. "
            "Create it with `session-handoff init`, or unset the variable."
        )
    settings = parse_settings(text, path, read_lines) if text else {}
    override = data_override()
    chosen = override or settings.get("data_repo_path")
    if chosen and not os.path.isdir(chosen / "projects"):
        raise ConfigError(
            f"The data folder {chosen}, chosen by {DATA_VARIABLE if override else path}, has no "
            "`projects` folder. Correct the path, or set it up with `session-handoff init`."
        )
    settings["data_repo_path"] = chosen or app_folder() / "data"
    return Config(**settings)
