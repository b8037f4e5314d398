"""The configuration. It loads on every start and hook, so it imports little and writes nothing."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .errors import ConfigError

if TYPE_CHECKING:
    import yaml

__all__ = ["Config", "Line", "app_folder", "client_home", "config_path", "lines_in", "load_config"]

DATA_VARIABLE = "SESSION_HANDOFF_DATA_REPO"
TRIAL_VARIABLE = "SESSION_HANDOFF_TRIAL"
"""`doctor` names a throwaway folder here when it tries a hook, so that ours stays as it is."""
_CONFIG_VARIABLE = "SESSION_HANDOFF_CONFIG"
_CLIENT_HOMES = {"claude-code": ("CLAUDE_CONFIG_DIR", ".claude"), "codex": ("CODEX_HOME", ".codex")}
_MAX_BYTES = 100_000
_NESTED = "[...]"
_MADE_BY_AN_ESCAPE = r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]"
_BACKSLASH_ADVICE = "In double quotes a backslash starts an escape, so put a path in single quotes."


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


class Line(NamedTuple):
    """One setting as it is written."""

    number: int
    key: str
    value: str | list[str]


ReadLines = Callable[[str, Path], list[Line]]


class _ListOf(NamedTuple):
    """The parser of a key that takes a list. A single value counts as a list of one."""

    item: Callable[[str], object]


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


def lines_in(text: str, path: Path) -> list[Line]:
    """The settings as they are written, unchecked. Raises ConfigError unless the text is a YAML mapping."""
    return [
        Line(key.start_mark.line + 1, str(key.value).lower(), _written(value))
        for key, value in parse_nodes(text, path)
    ]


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


def data_override() -> Path | None:
    """The data folder that the environment chooses, if it does."""
    named = os.environ.get(DATA_VARIABLE)
    try:
        return _folder(named) if named else None
    except ValueError as error:
        raise ConfigError(f"{DATA_VARIABLE} must be {error}, not {named!r}.") from None


def read_text(path: Path) -> str | None:
    """The config file's text with its own line ends, or None when there is no file."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            text = file.read(_MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Make it a readable file.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > _MAX_BYTES:
        raise ConfigError(f"{path} is over 100 kB. Is it the right file?")
    return text


def parse_settings(text: str, path: Path, read_lines: ReadLines = lines_in) -> dict[str, Any]:
    """The keys that the text sets, with checked values."""
    settings: dict[str, Any] = {}
    seen = set()
    for number, name, value in read_lines(text, path):
        where = f"{path}, line {number}"
        if name not in _PARSERS:
            raise ConfigError(f"{where}: unknown key {name[:80]!r}. {_suggest(name)}")
        if name in seen:
            raise ConfigError(f"{where}: `{name}` is set twice. Remove one of the two.")
        seen.add(name)
        if value not in ("", "null"):
            settings[name] = _parse(_PARSERS[name], value, f"{where}: `{name}`")
    return settings


def _written(node: "yaml.Node") -> str | list[str]:
    from yaml import SequenceNode

    return list(map(_raw, node.value)) if isinstance(node, SequenceNode) else _raw(node)


def _raw(node: "yaml.Node") -> str:
    return node.value.strip() if isinstance(node.value, str) else _NESTED


def _parse(parser: Callable[[str], object] | _ListOf, value: str | list[str], subject: str) -> object:
    if isinstance(parser, _ListOf):
        items = value if isinstance(value, list) else [value]
        return tuple(_parse(parser.item, item, f"{subject}: each item") for item in items)
    raw = value if isinstance(value, str) else _NESTED
    try:
        return parser(raw)
    except ValueError as error:
        raise ConfigError(f"{subject} must be {error}, not {raw[:80]!r}.") from None


def parse_nodes(text: str, path: Path) -> "list[tuple[yaml.Node, yaml.Node]]":
    """The top-level keys and values, uncoerced and with their positions."""
    import yaml  # This import takes a third of the start-up time, so it waits until there is a file.

    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        if "\xa0" in text:
            cause += " (it has a no-break space)"
        advice = _BACKSLASH_ADVICE if "escape" in cause else "Write one `key: value` a line."
        raise ConfigError(f"{path} is not valid YAML: {cause}. {advice}") from None
    except (ValueError, OverflowError):  # PyYAML lets these through for an escape that is past Unicode.
        raise ConfigError(f"{path} has an escape that names no character. {_BACKSLASH_ADVICE}") from None
    if root is None or root.value == "":
        return []
    if not isinstance(root, yaml.MappingNode) or not all(isinstance(k.value, str) for k, _ in root.value):
        raise ConfigError(f"{path} is not a mapping. Write one `key: value` a line.")
    return list(root.value)


def _suggest(name: str) -> str:
    from difflib import get_close_matches  # Imported here, because only an error needs it.

    near = get_close_matches(name, _PARSERS, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"The keys are {', '.join(_PARSERS)}."


def _folder(raw: str) -> Path:
    path = Path.home() / raw[2:] if raw.startswith(("~/", f"~{os.sep}")) else Path(raw)
    if not path.is_absolute() or "\0" in raw:
        raise ValueError("an absolute path, or one that starts with ~/")
    return path


def _listed_folder(raw: str) -> Path:
    """It need not exist, since one file may serve several machines. So slips that match none are refused."""
    if "*" in raw:
        raise ValueError("a folder without wildcards (it covers all that is under it)")
    if re.search(_MADE_BY_AN_ESCAPE, raw):
        raise ValueError("in single quotes if it has a backslash")
    return _folder(raw)


def _switch(raw: str) -> bool:
    if raw.lower() in ("true", "yes", "on"):
        return True
    if raw.lower() in ("false", "no", "off"):
        return False
    raise ValueError("true or false")


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(raw: str) -> str:
        if raw.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return raw.lower()

    return parse


def _number(kind: type[int] | type[float], low: float, high: int) -> Callable[[str], float]:
    def parse(raw: str) -> float:
        try:
            if low <= (number := kind(raw)) <= high:
                return number
        except ValueError:
            pass
        raise ValueError(f"a {'whole ' if kind is int else ''}number from {low} to {high}")

    return parse


# A parser's ValueError says what is expected, in words that complete "`key` must be ...".
_PARSERS: dict[str, Callable[[str], object] | _ListOf] = {
    "data_repo_path": _folder,
    "git_enabled": _switch,
    "allow_parent_repo": _switch,
    "sync_mode": _one_of("none", "pull", "pull-push"),
    "auto_push": _switch,
    "git_timeout_seconds": _number(float, 0.1, 3600),
    "max_tokens": _number(int, 200, 8000),
    "redact_secrets": _switch,
    "auto_resume": _one_of("full", "pointer", "none"),
    "recover_unsaved": _switch,
    "quote_output": _switch,
    "remind_at_tokens": _number(int, 0, 1_000_000_000),
    "ignore_folders": _ListOf(_listed_folder),
    "carry_work": _ListOf(_listed_folder),
}
