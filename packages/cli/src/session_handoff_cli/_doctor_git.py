"""The doctor's checks of Git, the data repository and its remote."""

from collections.abc import Iterator

from session_handoff_gitsync.data import DataFolder, Health
from session_handoff_gitsync.version import OLDEST, installed_version, version_problem
from session_handoff_server.sync import data_folder, failed_sends
from session_handoff_server.text import count
from session_handoff_store.config import Config

from ._check import Check

_RUN_SYNC = "Run `session-handoff sync`."


def git_checks(config: Config) -> Iterator[Check]:
    """Whether saves are committed and synced as the configuration asks."""
    folder = data_folder(config)
    wants_sync = config.pushes or config.sync_mode == "pull"
    yield from _version_is_recent_enough()
    yield from _work_is_carried(config)
    if folder.why_no_sync:
        verdict = "sync is on, but" if wants_sync else "no sync:"
        yield Check("git", not wants_sync, f"{verdict} {folder.why_no_sync}")
    if not folder.commits:
        return
    health = folder.inspect(network=True)
    yield from _remote_answers(folder, health, wants_sync=wants_sync)
    yield from (Check("git", False, fault) for fault in health.faults)
    yield from _nothing_waits_for_sync(health, pushes=config.pushes)


def _version_is_recent_enough() -> Iterator[Check]:
    version = installed_version()
    if problem := version_problem(version):
        yield Check("git version", False, problem)
    elif version:  # A missing Git is reported by the checks that need it.
        yield Check("git version", True, f"{version} ({OLDEST} or later is needed)")


def _work_is_carried(config: Config) -> Iterator[Check]:
    failures = failed_sends(config)
    yield from (Check("carry_work", False, failure) for failure in failures)
    if config.carry_work and not config.pushes:
        fix = "Set `sync_mode: pull-push`, or run `session-handoff connect URL`."
        yield Check(
            "carry_work", True, f"only `sync` sends work, since saves do not push. {fix}", notice=True
        )
    elif config.carry_work and not failures:
        yield Check("carry_work", True, "no send is known to have failed")


def _remote_answers(folder: DataFolder, health: Health, *, wants_sync: bool) -> Iterator[Check]:
    if health.problem:
        yield Check("remote" if health.remote else "git", False, health.problem)
    elif health.remote:
        yield Check("remote", True, f"`{health.remote}` answers a read; a push was not tried")
    elif not folder.why_no_sync:
        fix = (
            f"To sync, run `session-handoff connect URL`, or `git remote add origin <url>` in {folder.root}."
        )
        yield Check("remote", not wants_sync, f"none. {fix}")


def _nothing_waits_for_sync(health: Health, *, pushes: bool) -> Iterator[Check]:
    if health.uncommitted:
        yield Check("git", False, f"{count(health.uncommitted, 'checkpoint')} uncommitted. {_RUN_SYNC}")
    if health.unpushed:
        reason = "" if pushes else ", since saves are not set to push"
        yield Check("git", not pushes, f"{count(health.unpushed, 'commit')} unpushed{reason}. {_RUN_SYNC}")
    if health.uncommitted or health.unpushed or health.faults or health.problem:
        return
    if health.unpulled:
        yield Check("git", True, f"every checkpoint is committed; the remote has other commits. {_RUN_SYNC}")
    else:
        state = "committed and pushed" if health.remote else "committed"
        yield Check("git", True, f"every checkpoint is {state}")
