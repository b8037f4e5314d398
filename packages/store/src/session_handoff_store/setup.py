"""Setting up the config file and the data folder."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from .checkpoints import Store
from .config import (
    DATA_VARIABLE,
    Config,
    app_folder,
    config_path,
    data_override,
    parse_nodes,
    parse_settings,
    read_text,
)
from .errors import ConfigError, HandoffError
from .files import check_writable, create_file, make_folder, replace_file

__all__ = ["Setup", "current_data_folder", "set_up", "turn_on_sync"]

_TEMPLATE = """\
# Session Handoff. The commented lines show the defaults.

# Where checkpoints are kept: an absolute path, or one that starts with ~/.

# Commit each checkpoint when the data folder is the root of a Git repository.
# git_enabled: true

# Also commit when the data folder only lies inside a repository. That one is never pulled or pushed.
# allow_parent_repo: false

# none, pull (before each resume), or pull-push (also push after each save).
# sync_mode: none

# Push after each save, whatever sync_mode says.
# auto_push: false

# One deadline for a call's lock wait and network steps together.
# git_timeout_seconds: 10

# The briefing's budget, 200 to 8000.
# max_tokens: 2000

# Mask credentials before a checkpoint is written.
# redact_secrets: true

# What a new session is given: full, pointer (one line), or none.
# auto_resume: full

# Read the clients' transcripts on this machine for work that nobody saved.
# recover_unsaved: true

# Quote the lines of a command's output that say why it failed.
# quote_output: true

# Ask the agent to save when its context passes a multiple of this. 0 turns reminders off.
# remind_at_tokens: 150000

# Under these folders no hook acts and no transcript is used, as in [~/clients/acme].
# ignore_folders: []

# Worktrees under these folders send their uncommitted and unpushed code to the data repository.
# carry_work: []
"""


class Setup(NamedTuple):
    """What `set_up` did."""

    config_path: Path
    data_repo_path: Path
    changed: bool
    copied: int
    warnings: list[str]


def current_data_folder() -> Path:
    """The data folder in force, whether or not it is set up."""
    return data_override() or _configured(read_text(config_path()))


def set_up(folder: Path | None = None, *, force: bool = False) -> Setup:
    """Make the folder the data folder, and copy into it the checkpoints of those used so far.

    Raises:
        HandoffError: The config names another folder and `force` is off, or the disk refused.
    """
    path = config_path()
    override = data_override()
    text = read_text(path)
    configured = _configured_unless_replaced(text, replacing=force and folder is not None)
    target = folder or override or _configured(text)

    if text is None:
        # The variable's folder is set up, but never written to the file: it may be meant for one run.
        chosen_by_variable = folder is None and override is not None
        updated = _TEMPLATE if chosen_by_variable else _template_with(target)
    elif folder is None or _same(configured, folder):
        updated = text
    elif force:
        updated = _with_setting(text, "data_repo_path", _spelled(folder), path)
    else:
        raise HandoffError(f"{path} already uses {configured}. Add --force to move to {folder}.")
    parse_settings(updated, path)  # A file that would not load is refused before anything is written.

    used_so_far = [each for each in (configured, override) if each] if folder else []
    sources = [each for each in used_so_far if not _same(each, target)]
    created = not os.path.isdir(target / "projects")
    warnings: list[str] = []
    try:
        make_folder(target / "projects")
        check_writable(target / "projects")
        copied = sum(_copy(Store(source), Store(target), warnings) for source in sources)
        if updated != text:
            replace_file(path, updated.encode())
    except OSError as error:
        raise HandoffError(
            f"Cannot write {error.filename or target}: {error.strerror}. "
            "Make it writable, or choose another folder with --data-dir."
        ) from None

    if override and not _same(override, _configured(updated)):
        warnings.append(f"{DATA_VARIABLE} overrides the config file: {override} is used while it is set.")
    changed = updated != text or created or copied > 0
    return Setup(path, target, changed, copied, warnings)


def turn_on_sync(config: Config, *, carry: Path | None = None) -> None:
    """Set `sync_mode`, and add the folder to `carry_work`. Raises HandoffError."""
    path = config_path()
    text = updated = read_text(path) or _TEMPLATE
    if config.sync_mode != "pull-push":
        updated = _with_setting(updated, "sync_mode", "pull-push", path)
    if carry:
        updated = _with_item(updated, "carry_work", _spelled(carry), path)
    _rewrite(path, text, updated)


def turn_off_sync(config: Config) -> None:
    """Undo each setting that makes this machine pull, push or send. Raises HandoffError."""
    path = config_path()
    text = updated = read_text(path) or ""
    if config.sync_mode != "none":
        updated = _with_setting(updated, "sync_mode", "none", path)
    if config.auto_push:
        updated = _with_setting(updated, "auto_push", "false", path)
    if config.carry_work:
        updated = _with_setting(updated, "carry_work", "[]", path)
    _rewrite(path, text, updated)


def _rewrite(path: Path, text: str, updated: str) -> None:
    parse_settings(updated, path)  # A file that would not load is refused before anything is written.
    try:
        if updated != text:
            replace_file(path, updated.encode())
    except OSError as error:
        raise HandoffError(
            f"Cannot write {path}: {error.strerror}. Make it writable, and run this again."
        ) from None


def _configured_unless_replaced(text: str | None, *, replacing: bool) -> Path | None:
    try:
        return _configured(text)
    except ConfigError:
        if replacing:
            return None  # The bad value may be the very one that is being replaced.
        raise


def _configured(text: str | None) -> Path:
    folder: Path = parse_settings(text or "", config_path()).get("data_repo_path", app_folder() / "data")
    return folder


def _same(one: Path | None, other: Path) -> bool:
    return one is not None and os.path.realpath(one) == os.path.realpath(other)


def _spelled(folder: Path) -> str:
    # `~/` lets one config file serve machines whose homes differ.
    home = Path.home()
    under_home = folder != home and folder.is_relative_to(home)
    spelled = f"~/{folder.relative_to(home).as_posix()}" if under_home else str(folder)
    return json.dumps(spelled, ensure_ascii=False)


def _template_with(folder: Path) -> str:
    end_of_its_comment = "starts with ~/.\n"
    return _TEMPLATE.replace(
        end_of_its_comment, f"{end_of_its_comment}data_repo_path: {_spelled(folder)}\n", 1
    )


def _with_setting(text: str, name: str, spelled: str, path: Path) -> str:
    """The config with only that one setting changed, so that other keys and comments stay."""
    nodes, setting = parse_nodes(text, path), f"{name}: {spelled}"
    for key, value in nodes:
        if key.value.lower() == name:
            # A list of dashes reaches up to the next key, so its last item marks the end.
            has_dashes = isinstance(value.value, list) and text[value.start_mark.index] == "-"
            last = value.value[-1] if has_dashes else value
            return text[: key.start_mark.index] + setting + text[last.end_mark.index :]
    newline = "\r\n" if "\r\n" in text else "\n"
    if not nodes:
        return f"{text}{newline}{setting}{newline}"
    first = nodes[0][0].start_mark
    before, after = text[: first.index], text[first.index :]
    is_in_braces = before.rstrip().endswith("{")
    separator = ", " if is_in_braces else newline + " " * first.column
    return before + setting + separator + after


def _with_item(text: str, name: str, spelled: str, path: Path) -> str:
    """The config with one more item at the head of a list, in the style in which the list is written."""
    value = next((value for key, value in parse_nodes(text, path) if key.value.lower() == name), None)
    if value is None or value.value in ("", "null", []):
        return _with_setting(text, name, f"[{spelled}]", path)
    if isinstance(value.value, str):
        return _with_setting(
            text, name, f"[{spelled}, {text[value.start_mark.index : value.end_mark.index]}]", path
        )
    first = value.value[0].start_mark
    newline = "\r\n" if "\r\n" in text else "\n"
    indent_and_dash = text[first.index - first.column : first.index]
    separator = ", " if text[value.start_mark.index] == "[" else newline + indent_and_dash
    return text[: first.index] + spelled + separator + text[first.index :]


def _copy(source: Store, target: Store, warnings: list[str]) -> int:
    """Returns how many files were copied."""
    copied = 0
    for entry in source.entries():
        # The bytes are copied unparsed, so that a file of a newer format comes along too.
        if (content := source.read(entry)) is None:
            continue
        if not os.path.lexists(target.path(entry)):
            create_file(target.path(entry), content)
            copied += 1
        elif target.read(entry) != content:
            warnings.append(f"Kept {target.path(entry)}, which differs from {source.path(entry)}.")
    warnings += source.warnings
    return copied
