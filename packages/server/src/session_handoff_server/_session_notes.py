"""What this machine remembers of its sessions: their windows, what they were told, and dismissals."""

import time

from ._state import read_state, remove_state, write_state

_SESSIONS_OF_A_WINDOW = 10


def sessions_of_window(window: str) -> list[str]:
    """The sessions that the window has held, the latest first."""
    return list(read_state("windows", window) or [])


def enter_window(window: str, session_id: str, *, after_clear: bool) -> None:
    """Without a clear it is a new window, even if an old one had the same process id."""
    earlier = sessions_of_window(window) if after_clear else []
    write_state("windows", window, [session_id, *earlier][:_SESSIONS_OF_A_WINDOW])


def owe_briefing(session_id: str, earlier: list[str] | None) -> None:
    """Keep a cleared session's briefing for its first prompt. `earlier` are its window's sessions."""
    write_state("owed", session_id, {"earlier": earlier})


def take_owed_briefing(session_id: str) -> dict[str, list[str] | None] | None:
    """What `owe_briefing` noted, once."""
    owed: dict[str, list[str] | None] | None = read_state("owed", session_id)
    if owed:
        remove_state("owed", session_id)
    return owed


def briefing_claimed_at(session_id: str) -> float:
    """When one of the hooks that race to brief the session won, or 0 if none has."""
    return float(read_state("begun", session_id) or 0)


def claim_briefing(session_id: str) -> bool:
    """Tell the other hook in the race to stay silent. False if it came first, or the disk took no note."""
    if briefing_claimed_at(session_id):
        return False
    return write_state("begun", session_id, time.time(), only_if_new=True)


def is_new_compaction(session_id: str, compactions: int) -> bool:
    """True once for each count. If the disk does not take the note, silence beats repeating."""
    return compactions > (read_state("compactions", session_id) or 0) and write_state(
        "compactions", session_id, compactions
    )


def note_scripted(session_id: str) -> None:
    write_state("scripted", session_id, True)


def was_scripted(session_id: str) -> bool:
    """Whether a hook saw that a program ran the session."""
    return bool(read_state("scripted", session_id))


def briefed_on(session_id: str) -> str | None:
    """The id of the checkpoint or session with which the session's briefing ended."""
    noted: str | None = read_state("briefed", session_id)
    return noted


def note_briefing(session_id: str, last_id: str) -> None:
    write_state("briefed", session_id, last_id)


def told_until(session_id: str) -> float:
    """When the session was last told what had happened on its task."""
    return float(read_state("told", session_id) or 0)


def note_told(session_id: str) -> bool:
    """Returns whether the disk took the note."""
    return write_state("told", session_id, time.time())


def dismissed_at(session_id: str) -> float:
    """The user wants no more word of what the session did up to this time."""
    return float(read_state("dismissed", session_id) or 0)


def dismiss(session_id: str) -> bool:
    """Returns whether the disk took the note."""
    return write_state("dismissed", session_id, time.time())
