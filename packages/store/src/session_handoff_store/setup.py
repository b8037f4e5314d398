"""Setting up the config file and the data folder."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ._settings import DATA_VARIABLE, data_override, parse_nodes, parse_settings, read_text
from .checkpoints import Store
from .config import app_folder, config_path
from .errors import ConfigError, HandoffError
from .files import check_writable, create_file, make_folder, replace_file

__all__ = ["Setup", "current_data_folder", "set_up"]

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

# Ask the agent to save when its context passes a multiple of this. 0 turns reminders off.
# remind_at_tokens: 150000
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
    path, override = config_path(), data_override()
    text = read_text(path)
    try:
        configured = _configured(text)
    except ConfigError:
        if not (force and folder):
            raise
        configured = None  # The bad value may be the very one that is being replaced.
    updated = _TEMPLATE if text is None else text
    # The variable's folder is set up, but never written to the file: it may be meant for one run.
    target = folder or override or _configured(text)
    if text is None and (folder or not override):
        updated = _TEMPLATE.replace("~/.\n", f"~/.\n{_setting(target)}\n", 1)
    elif folder and not (configured and _same(configured, folder)):
        if not force:
            raise HandoffError(f"{path} already uses {configured}. Add --force to move to {folder}.")
        updated = _with_folder(updated, folder, path)
    parse_settings(updated, path)
    created = not os.path.isdir(target / "projects")
    sources = [each for each in (configured, override) if folder and each and not _same(each, folder)]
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
    return Setup(path, target, updated != text or created or copied > 0, copied, warnings)


def _configured(text: str | None) -> Path:
    folder: Path = parse_settings(text or "", config_path()).get("data_repo_path", app_folder() / "data")
    return folder


def _same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _setting(folder: Path) -> str:
    # `~/` lets one config file serve machines whose homes differ.
    home = Path.home()
    under_home = folder != home and folder.is_relative_to(home)
    spelled = f"~/{folder.relative_to(home).as_posix()}" if under_home else str(folder)
    return f"data_repo_path: {json.dumps(spelled, ensure_ascii=False)}"


def _with_folder(text: str, folder: Path, path: Path) -> str:
    """The config with only that one setting changed, so that other keys and comments stay."""
    nodes = parse_nodes(text, path)
    for key, value in nodes:
        if key.value.lower() == "data_repo_path":
            return text[: key.start_mark.index] + _setting(folder) + text[value.end_mark.index :]
    newline = "\r\n" if "\r\n" in text else "\n"
    if not nodes:
        return f"{text}{newline}{_setting(folder)}{newline}"
    first = nodes[0][0].start_mark
    separator = ", " if text[: first.index].rstrip().endswith("{") else newline + " " * first.column
    return text[: first.index] + _setting(folder) + separator + text[first.index :]


def _copy(source: Store, target: Store, warnings: list[str]) -> int:
    copied = 0
    for entry in source.entries():
        # Bytes, not models: a file of a newer format must come along too.
        if (content := source.read(entry)) is None:
            continue
        if not os.path.lexists(target.path(entry)):
            create_file(target.path(entry), content)
            copied += 1
        elif target.read(entry) != content:
            warnings.append(f"Kept {target.path(entry)}, which differs from {source.path(entry)}.")
    warnings += source.warnings
    return copied
