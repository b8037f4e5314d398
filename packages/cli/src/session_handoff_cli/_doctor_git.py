"""The doctor's checks of Git, the data repository and its remote."""

from collections.abc import Iterator

from session_handoff_gitsync.data import Health
from session_handoff_server.sync import data_folder
from session_handoff_server.text import count
from session_handoff_store.config import Config

from ._check import Check


def git_checks(config: Config) -> Iterator[Check]:
    """Whether saves are committed and synced as the configuration asks."""
    folder = data_folder(config)
    wants_sync = config.auto_push or config.sync_mode != "none"
    if folder.why_no_sync:
        verdict = "sync is on, but" if wants_sync else "no sync:"
        yield Check("git", not wants_sync, f"{verdict} {folder.why_no_sync}")
    if not folder.commits:
        return
    health = folder.inspect(network=True)
    if health.problem:
        yield Check("remote" if health.remote else "git", False, health.problem)
    elif health.remote:
        yield Check("remote", True, f"`{health.remote}` answers")
    elif not folder.why_no_sync:
        fix = f"To sync, run `git remote add origin <url>` in {folder.root}."
        yield Check("remote", not wants_sync, f"none. {fix}")
    yield from _nothing_waits_for_sync(health)


def _nothing_waits_for_sync(health: Health) -> Iterator[Check]:
    waiting = []
    if health.uncommitted:
        waiting.append(f"{count(health.uncommitted, 'checkpoint')} uncommitted")
    if health.unpushed:
        waiting.append(f"{count(health.unpushed, 'commit')} unpushed")
    if waiting:
        yield Check("git", False, f"{' and '.join(waiting)}. Run `session-handoff sync`.")
    elif not health.problem:
        state = "committed and pushed" if health.remote else "committed"
        yield Check("git", True, f"every checkpoint is {state}")
