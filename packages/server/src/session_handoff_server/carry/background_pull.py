"""The short-lived process that a prompt's hook starts to pull the checkpoints and a worktree's parcels."""

import sys
from pathlib import Path

from session_handoff_store import state
from session_handoff_store.config import load_config

from ..caller import Caller
from ..context import open_context
from .fetch import pull_with_parcels


def main(root: Path) -> None:
    """The hook reads the outcome from this machine's state. A start, a save or `doctor` reports a fault."""
    started = state.PROMPT_PULLS.read(str(root))
    has_pulled = False
    try:
        has_pulled = pull_with_parcels(open_context(load_config(), Caller("cli", root))) == "pulled"
    finally:
        if started:
            state.PROMPT_PULLS.write(
                str(root), started._replace(outcome="pulled" if has_pulled else "failed")
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
