"""Which repository stood in a folder when. Transcripts name only the folder, and repositories take turns."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

from session_handoff_store.identity import Clone, Sighting, is_same_repository

from ._state import read_state, write_state

_KEPT = 50


class Tenancy:
    """The folder's past tenants, as far as a call or a hook has seen them."""

    def __init__(self, root: Path, clone: Clone, commit: str | None) -> None:
        self._root, self._clone = root, clone
        stored = read_state("tenants", str(root)) or []
        self._stays = [(since, Sighting(*sighting)) for since, sighting in stored]
        """When each tenant came, and how it was last seen. The oldest is first."""
        self._is_changed = self._see(Sighting(clone.repository, commit, time.time()))

    def keep(self) -> None:
        """Write down what was seen."""
        if self._is_changed:
            write_state("tenants", str(self._root), self._stays[-_KEPT:])
            self._is_changed = False

    def was_here(self, at: float) -> bool:
        """Whether today's repository stood in the folder at that time. In doubt, it did."""
        then = next((sighting for since, sighting in reversed(self._stays) if since <= at), None)
        return then is None or then is self._stays[-1][1] or is_same_repository(then, self._clone)

    def _see(self, now: Sighting) -> bool:
        if not self._stays:
            self._stays = [(0, now)]
            return True
        since, last = self._stays[-1]
        if (last.repository, last.commit) == (now.repository, now.commit):
            return False
        if is_same_repository(last, self._clone):
            self._stays[-1] = (since, now)
        else:
            self._stays.append((self._arrival(after=last.at), now))
        return True

    def _arrival(self, after: float) -> float:
        """It was made here, or moved here, which changes the folder above. Else only the present is sure."""
        moved_at = math.inf
        with suppress(OSError):
            moved_at = os.path.getmtime(self._root.parent)
        return next(
            (min(at, time.time()) for at in (self._clone.created_at, moved_at) if at > after), time.time()
        )
