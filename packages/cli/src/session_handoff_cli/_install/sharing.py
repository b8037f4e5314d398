"""Files that several clients read, such as a skill. One is written once, and stays while a client uses it."""

from collections.abc import Collection, Iterable
from pathlib import Path

from session_handoff_clients.settings import SettingsFile, Setup

from .changes import Action, plan_removal
from .documents import UNREADABLE
from .entries import is_skill


def for_install(chosen: dict[str, Setup]) -> dict[str, Setup]:
    """The set-ups, with each shared file left to the first that lists it."""
    seen: set[Path] = set()
    setups = {}
    for name, setup in chosen.items():
        setups[name] = _without(seen, setup)
        seen.update(file.path for file in setup.files)
    return setups


def for_uninstall(chosen: dict[str, Setup], others: Iterable[Setup]) -> dict[str, Setup]:
    """The chosen set-ups, with each shared file once, and not at all if another client still uses it."""
    seen = {file.path for setup in others if _is_installed(setup) for file in setup.files}
    setups = {}
    # Installed clients come first, so that the report names one that used the file.
    for name, setup in sorted(chosen.items(), key=lambda item: not _is_installed(item[1])):
        setups[name] = _without(seen, setup)
        seen.update(file.path for file in (*setup.files, *setup.other_files))
    return setups


def _is_installed(setup: Setup) -> bool:
    """The settings themselves tell, since earlier releases kept no list of clients."""
    return any(_has_our_entries(file) for file in (*setup.files, *setup.other_files) if not is_skill(file))


def _has_our_entries(file: SettingsFile) -> bool:
    try:
        return plan_removal(file).action is not Action.NOTHING
    except UNREADABLE:
        return True  # When in doubt, the shared file stays.


def _without(paths: Collection[Path], setup: Setup) -> Setup:
    return setup._replace(
        files=tuple(file for file in setup.files if file.path not in paths),
        other_files=tuple(file for file in setup.other_files if file.path not in paths),
    )
