"""What became of a file between a save and a resume."""

from enum import Enum, auto

from ._fingerprints import DELETED, UNREAD


class Fate(Enum):
    """`Changes` has a list for each of these but the first."""

    SAME = auto()
    CHANGED = auto()
    DELETED = auto()
    LEFT_BEHIND = auto()
    MAYBE_LEFT_BEHIND = auto()
    UNCHECKED = auto()
    FILTERED = auto()


def fate_of_uncommitted(then: str, now: str, *, work_arrived: bool, touched_here: bool) -> Fate:
    """The fate of a file that was uncommitted at the save.

    Args:
        then: Its fingerprint at the save.
        now: Its fingerprint in this checkout.
        work_arrived: Whether this checkout ever had the saved content.
        touched_here: Whether this checkout has edits or later commits to the file.
    """
    if now == then:
        return Fate.UNCHECKED if now.startswith(UNREAD) else Fate.SAME
    if work_arrived:
        return Fate.DELETED if now == DELETED else Fate.CHANGED
    return Fate.MAYBE_LEFT_BEHIND if touched_here else Fate.LEFT_BEHIND
