"""The short-lived process that a hook starts to send one worktree's parcel.

Many turns may each start one. Most end at once, so the slow imports wait until there is a send to make.
"""

import os
import sys
import threading
import time
from pathlib import Path

from session_handoff_gitsync.background import lock_on
from session_handoff_store.config import Config, app_folder, load_config
from session_handoff_store.files import make_folder
from session_handoff_store.identity import worktree_digest

from ..caller import Caller
from ..folders import worktree_of
from .senders import is_carried, note_failure, sender_of, update_sender

_PAUSE_SECONDS = 30
_SETTLE_SECONDS = 1  # A client may run its hook before it has written the turn's end to the transcript.
_LOCAL_SECONDS = 30


def main(root: Path, *, at_once: bool) -> None:
    """Nobody reads this process's output, so every failure goes into this machine's state."""
    try:
        if at_once:
            _send(root)
        else:
            _send_after_pause(root)
    except Exception as error:  # noqa: BLE001 - The user must hear of it, whatever it was.
        note_failure(root, f"it failed with {type(error).__name__}. Run `session-handoff doctor`.")


def _send_after_pause(root: Path) -> None:
    """One process sends, and one waits. A lock ends with its holder, so a killed one holds up no other."""
    make_folder(folder := app_folder() / "sending")
    waiting = lock_on(folder / f"{worktree_digest(root)}-waiting.lock")
    sending = lock_on(folder / f"{worktree_digest(root)}-sending.lock")
    try:
        waiting.acquire(blocking=False)
    except TimeoutError:
        return  # The one that waits has not read the worktree yet, so it takes this turn along.
    with sending:
        try:
            left = sender_of(root).get("background_at", 0) + _PAUSE_SECONDS - time.time()
            time.sleep(min(max(left, 0), _PAUSE_SECONDS))
        finally:
            waiting.release()
        _send(root)


def _send(root: Path) -> None:
    time.sleep(_SETTLE_SECONDS)
    config = load_config()
    # During the wait, the user may have stopped the sending or removed the worktree.
    if not (config.pushes and worktree_of(root) == root and is_carried(config, root)):
        return
    from ..context import open_context
    from .send import send

    deadline = _start_deadline(config, root)
    try:
        if send(open_context(config, Caller("cli", root), git_seconds=_LOCAL_SECONDS)).outcome != "unchanged":
            update_sender(root, {"background_at": time.time()})
    finally:
        deadline.cancel()


def _start_deadline(config: Config, root: Path) -> threading.Timer:
    def give_up() -> None:
        note_failure(root, "it ran out of time. Check the network.")
        os._exit(1)  # Our Git processes end with us.

    deadline = threading.Timer(config.git_timeout_seconds + _LOCAL_SECONDS, give_up)
    deadline.start()
    return deadline


if __name__ == "__main__":
    main(Path(sys.argv[1]), at_once=sys.argv[2:] != ["after-pause"])
