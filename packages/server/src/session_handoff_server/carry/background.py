"""The short-lived process that a hook starts to send one worktree's parcel."""

import os
import sys
import threading
import time
from pathlib import Path

from session_handoff_store.config import load_config

from ..caller import Caller
from ..context import open_context
from .send import send
from .senders import note_failure, update_sender

_SETTLE_SECONDS = 1  # A client may run its hook before it has written the turn's end to the transcript.
_LOCAL_SECONDS = 30


def main(root: Path) -> None:
    """Nobody reads this process's output, so every failure goes into this machine's state."""
    config = load_config()
    deadline = threading.Timer(config.git_timeout_seconds + _LOCAL_SECONDS, _give_up, [root])
    deadline.daemon = True
    deadline.start()
    time.sleep(_SETTLE_SECONDS)
    try:
        if send(open_context(config, Caller("cli", root), git_seconds=_LOCAL_SECONDS)).outcome != "unchanged":
            update_sender(root, {"background_at": time.time()})
    except Exception as error:  # noqa: BLE001 - The user must hear of it, whatever it was.
        note_failure(root, f"it failed with {type(error).__name__}. Run `session-handoff doctor`.")


def _give_up(root: Path) -> None:
    note_failure(root, "it ran out of time. Check the network.")
    os._exit(1)  # Our Git processes end with us.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
