"""Settings files that several clients read, by one path or through links.

Such a file gets each entry once, and keeps our entries until the last of those clients is uninstalled.
"""

import os
from collections.abc import Hashable, Iterable

from session_handoff_clients.settings import Entry, SettingsFile, Setup

from .changes import Action, first_edited, plan_removal
from .documents import UNREADABLE
from .entries import is_skill


def setups_to_install(chosen: dict[str, Setup]) -> dict[str, Setup]:
    """The set-ups, less the files in which an earlier one puts the same entries."""
    seen: list[tuple[Hashable, tuple[Entry, ...]]] = []
    setups = {}
    for name, setup in chosen.items():
        files = tuple(file for file in setup.files if (_place(file), file.entries) not in seen)
        seen += [(_place(file), file.entries) for file in files]
        setups[name] = setup._replace(files=files)
    return setups


def setups_to_uninstall(chosen: dict[str, Setup], others: Iterable[Setup]) -> dict[str, Setup]:
    """The chosen set-ups, with each shared file once, and not at all if another client still uses it."""
    others = list(others)
    everyone = [*chosen.values(), *others]
    seen = {_place(file) for setup in others if _is_installed(setup, everyone) for file in setup.files}
    setups = {}
    # Installed clients come first, so that the report names one that used the file.
    for name, setup in sorted(chosen.items(), key=lambda item: not _is_installed(item[1], everyone)):
        files: list[SettingsFile] = []
        for file in _files_of(setup):
            if _place(file) not in seen:
                seen.add(_place(file))
                files += _with_everyones_entries(file, everyone)
        setups[name] = setup._replace(files=tuple(files), other_files=())
    return setups


def _place(file: SettingsFile) -> Hashable:
    """Where the file really is, whatever links, mounts or spellings lead to it."""
    try:
        status = file.path.stat()
    except OSError:
        return os.path.realpath(file.path)
    # Some network folders number no file.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(file.path)


def _files_of(setup: Setup) -> tuple[SettingsFile, ...]:
    return (*setup.files, *setup.other_files)


def _with_everyones_entries(file: SettingsFile, everyone: list[Setup]) -> list[SettingsFile]:
    """The file under each of its paths. The one whose backup shows it as it first was has all the entries.

    The other paths have none, and are listed so that their backups go too.
    """
    same = [file, *(each for setup in everyone for each in _files_of(setup) if _place(each) == _place(file))]
    entries: list[Entry] = []
    for each in same:
        entries += [entry for entry in each.entries if entry not in entries]
    first = min(same, key=first_edited)
    rest = {each.path: each._replace(entries=()) for each in same if each.path != first.path}
    return [first._replace(entries=tuple(entries)), *rest.values()]


def _is_installed(setup: Setup, everyone: list[Setup]) -> bool:
    """The settings themselves tell, since earlier releases kept no list of clients."""
    shared = {_place(file) for each in everyone if each is not setup for file in _files_of(each)}
    settings = [file for file in _files_of(setup) if not is_skill(file)]
    # An entry in a shared file may be there for another client.
    own = [file for file in settings if _place(file) not in shared]
    return any(map(_has_our_entries, own or settings))


def _has_our_entries(file: SettingsFile) -> bool:
    try:
        return plan_removal(file).action is not Action.NOTHING
    except UNREADABLE:
        return True  # When in doubt, the shared file stays.
