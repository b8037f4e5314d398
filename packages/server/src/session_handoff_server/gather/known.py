"""Which checkpoints and parcels a session knows of. They are kept by id, so no clock decides what is news.

Every prompt's hook loads this module. It lists only the projects whose folders have changed.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

from session_handoff_clients.disk import listing, may_be_after
from session_handoff_store.config import app_folder
from session_handoff_store.state import State

_MAX_IDS = 200
_SUFFIX = ".yaml"
_RANDOM_DIGITS = 6


class Listed(NamedTuple):
    """The checkpoints that a project had, in a size that does not grow with it."""

    changed_at: float | None = None
    """Its folder's time, which changes with each file that is added. None if that cannot be relied on."""
    floor: str = ""
    """Every id up to this one counts as known."""
    endings: str = ""
    """The random digits that end each later id."""

    def holds(self, checkpoint_id: str) -> bool:
        return checkpoint_id <= self.floor or checkpoint_id[-_RANDOM_DIGITS:] in self.endings


class Known(NamedTuple):
    """What was on this machine when a session was briefed, or at its latest prompt."""

    project_id: str
    """The project that it was briefed on, if any."""
    checkpoints: dict[str, Listed]
    """By project."""
    parcels: list[str]
    """The commit of each."""


KNOWN = State("known", Known, "record")
"""By a session's id."""


def known_at_start(data_folder: Path, project_id: str) -> Known:
    """All that is here now."""
    return look_again(data_folder, Known(project_id, {}, []))[0]


def known_by_time(data_folder: Path, moment: float) -> Known:
    """For a session with no record, as after an upgrade: what is here, and was saved before the moment."""
    first_unknown = time.strftime("%Y%m%dT%H%M%S", time.gmtime(moment)) + f"{int(moment % 1 * 1000):03}"
    checkpoints = {
        project_id: _listed([each for each in _ids_in(folder) if each < first_unknown], None)
        for project_id, folder, _ in _folders(data_folder)
    }
    return Known("", checkpoints, _parcel_commits())


def note_as_known(session_id: str, project_id: str, checkpoint_id: str) -> None:
    """For a checkpoint that the session was given between two prompts."""
    if known := KNOWN.read(session_id):
        before = known.checkpoints.get(project_id, Listed())
        endings = f"{before.endings} {checkpoint_id[-_RANDOM_DIGITS:]}"
        known.checkpoints[project_id] = before._replace(endings=endings)
        KNOWN.write(session_id, known)


def look_again(data_folder: Path, known: Known) -> tuple[Known, dict[str, str]]:
    """All that is here now, and the project of each checkpoint that `known` lacks, by its id."""
    checkpoints = dict(known.checkpoints)
    new: dict[str, str] = {}
    for project_id, folder, changed_at in _folders(data_folder):
        before = checkpoints.get(project_id, Listed())
        if changed_at != before.changed_at:
            # A second file within one tick of the disk's clock would leave the folder's time as it is.
            is_settled = not may_be_after(changed_at, time.time())
            ids = _ids_in(folder)
            new |= {each: project_id for each in ids[-_MAX_IDS:] if not before.holds(each)}
            checkpoints[project_id] = _listed(ids, changed_at if is_settled else None, before.floor)
    return Known(known.project_id, checkpoints, _parcel_commits()), new


def _listed(ids: list[str], changed_at: float | None, floor: str = "") -> Listed:
    floor = ids[-_MAX_IDS - 1] if len(ids) > _MAX_IDS else floor
    return Listed(changed_at, floor, " ".join(each[-_RANDOM_DIGITS:] for each in ids[-_MAX_IDS:]))


def _folders(data_folder: Path) -> list[tuple[str, str, float]]:
    """Each project's id, its folder of checkpoints, and that folder's time."""
    folders = ((each.name, os.path.join(each, "checkpoints")) for each in listing(data_folder / "projects"))
    return [(name, folder, os.path.getmtime(folder)) for name, folder in folders if os.path.isdir(folder)]


def _ids_in(folder: str) -> list[str]:
    try:
        return sorted([name.removesuffix(_SUFFIX) for name in os.listdir(folder) if name.endswith(_SUFFIX)])
    except OSError:
        return []


def _parcel_commits() -> list[str]:
    copies = (each.name for each in listing(app_folder() / "parcels"))
    return sorted(name.partition(".")[2] for name in copies if not name.startswith("."))
