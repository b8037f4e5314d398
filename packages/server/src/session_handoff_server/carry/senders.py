"""Which worktrees send their work, and how that last went.

The hooks of every turn load this module, so it imports little.
"""

import os
from pathlib import Path

from session_handoff_clients.disk import real_path
from session_handoff_gitsync.roots import main_root_of
from session_handoff_store import state
from session_handoff_store.config import Config

from ..folders import is_ignored


def is_carried(config: Config, root: Path) -> bool:
    """Whether this worktree sends its work: it is listed, or `connect` took in its whole clone."""
    left_out = (*config.ignore_folders, config.data_repo_path)
    if not config.carry_work or is_ignored(root, left_out) or remote_takes_no_parcels():
        return False
    if is_listed(config, root):
        return True
    main_root = main_root_of(root)
    return is_whole_clone(main_root) and is_listed(config, main_root) and not is_ignored(main_root, left_out)


def is_listed(config: Config, root: Path) -> bool:
    """Whether it lies under a folder of `carry_work`."""
    return any(root.is_relative_to(real_path(folder)) for folder in config.carry_work)


def is_whole_clone(main_root: Path) -> bool:
    return str(main_root) in (state.WHOLE_CLONES.read("all") or ())


def carry_whole_clone(main_root: Path) -> None:
    """Have its linked worktrees send too, for as long as it is listed."""
    state.WHOLE_CLONES.write("all", sorted({*(state.WHOLE_CLONES.read("all") or ()), str(main_root)}))


def remote_takes_no_parcels() -> bool:
    return bool(state.REMOTE_TAKES_NO_PARCELS.read("all"))


def sender_of(root: Path) -> state.Sender:
    """What is remembered of this worktree."""
    return state.SENDERS.read(str(root)) or {}


def update_sender(root: Path, facts: state.Sender) -> None:
    """Add to the worktree's facts."""
    state.SENDERS.write(str(root), sender_of(root) | facts | {"root": str(root)})


def known_senders(config: Config) -> list[Path]:
    """The worktrees that have sent before, and still may."""
    roots = sorted(Path(facts["root"]) for facts in state.SENDERS.read_all())
    return [root for root in roots if is_carried(config, root) and os.path.exists(root / ".git")]


def removed_worktrees(main_root: Path) -> list[Path]:
    """The linked worktrees of a clone that have sent before, and are gone."""
    of_clone = (facts for facts in state.SENDERS.read_all() if facts.get("main_root") == str(main_root))
    roots = (Path(facts["root"]) for facts in of_clone)
    return [root for root in roots if not os.path.exists(root / ".git")]


def forget_sender(root: Path) -> None:
    """Drop the worktree's facts."""
    state.SENDERS.remove(str(root))


def note_failure(root: Path, cause: str) -> str:
    """Keep a failure until a send succeeds. Returns the sentence that reports it."""
    retry = "" if "`session-handoff sync" in cause else " Then run `session-handoff sync`."
    failure = f"The work in {root} was not sent: {cause}{retry}"
    update_sender(root, {"failure": failure})
    return failure


def failure_of(config: Config, root: Path) -> str | None:
    """Why the worktree's last send failed, if it did."""
    return sender_of(root).get("failure") if is_carried(config, root) else None
