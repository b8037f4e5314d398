"""Which piece of work is briefed in full. A pure function of plain values."""

from collections.abc import Sequence
from typing import NamedTuple

from session_handoff_briefing.activity import is_same_area

_DAY = 86400
_STALE_SECONDS = 14 * _DAY


class Candidate(NamedTuple):
    """A piece of work."""

    name: str
    age: float
    """Seconds since its last activity."""
    is_on_this_branch: bool = True
    folder: str | None = None
    """The subfolder that it was saved from."""
    is_closed: bool = False
    has_ended: bool = False
    """Its branch is merged or deleted."""
    is_in_another_worktree: bool = False
    is_finished_script: bool = False
    is_this_windows: bool = False
    """It is what the window worked on until the user cleared it."""


class Scene(NamedTuple):
    """Where a session starts."""

    folder: str | None = None
    may_be_either_window: bool = False
    """It follows a clear, the client hides the window, and two sessions lately worked side by side."""


def choose_lead(candidates: Sequence[Candidate], scene: Scene) -> Candidate | None:
    """None when no work is likely enough to be what the session is for."""
    if own := next((each for each in candidates if each.is_this_windows), None):
        return None if own.is_closed else own
    if scene.may_be_either_window:
        return None
    live = sorted(filter(_is_live, candidates), key=lambda each: each.age)
    by_people = [each for each in live if not each.is_finished_script]
    return _likeliest(by_people, scene) or _likeliest(live, scene)


def _is_live(work: Candidate) -> bool:
    return not (work.is_closed or work.has_ended) and work.age <= _STALE_SECONDS


def _likeliest(latest_first: list[Candidate], scene: Scene) -> Candidate | None:
    on_branch = [each for each in latest_first if each.is_on_this_branch]
    from_this_folder = [each for each in on_branch if is_same_area(each.folder, scene.folder)]
    fresh = [each for each in latest_first[:1] if each.age < _DAY and not each.is_in_another_worktree]
    return next(iter(from_this_folder or on_branch or fresh), None)
