"""Checks an installation from end to end. Each failure comes with its fix.

To add a check, write a function that yields `Check`s, and give it a line in `examine`.
"""

import os
import shutil
import time
from collections.abc import Iterator
from typing import NamedTuple

from session_handoff_briefing.text import count, one_line
from session_handoff_clients.client import Client
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.settings import SettingsFile, Setup
from session_handoff_gitsync.data import DataFolder, Health
from session_handoff_gitsync.version import OLDEST, installed_version, version_problem
from session_handoff_server.carry.senders import remote_takes_no_parcels
from session_handoff_server.hooks.failures import log_of
from session_handoff_server.readability import readability
from session_handoff_server.sync import data_folder, failed_sends, identity_problem
from session_handoff_store.checkpoints import Store
from session_handoff_store.config import Config, config_path, load_config
from session_handoff_store.errors import ConfigError
from session_handoff_store.files import check_writable

from ._hook_trial import REPAIR, hook_fault, traceback_in
from ._install.documents import UNREADABLE
from ._install.entries import editors_of, invocations_in
from ._install.formats import read_document
from ._install.installer import is_present, is_set_up
from ._install.invocation import running_script
from ._sync_commands import TAKES_NO_CODE

_RUN_SYNC = "Run `session-handoff sync`."
_FAILURE_DAYS = 7  # For so long a hook's failure is shown.


class Check(NamedTuple):
    """One finding."""

    name: str
    ok: bool
    detail: str
    notice: bool = False
    """Nothing is broken, but the user has something to do."""


def examine() -> list[Check]:
    """Run every check that the configuration allows."""
    clients = [(client, _client_check(client)) for client in CLIENTS.values()]
    client_checks = list(_clients_are_set_up(clients))
    try:
        config = load_config()
    except ConfigError as error:
        return [Check("config", False, str(error)), *client_checks]
    sound = [client for client, check in clients if check.ok and is_present(client)]
    return [
        *_config_file(),
        *_store_is_writable(config),
        *_checkpoints_are_readable(config),
        *_git_checks(config),
        *client_checks,
        *_hooks_work(sound),
        *_hooks_have_not_failed(),
        *_transcripts_are_understood(config),
        *_servers_answer(sound),
    ]


def _config_file() -> Iterator[Check]:
    path = config_path()
    yield Check("config", True, str(path) if path.exists() else "no file, so the defaults serve")


def _store_is_writable(config: Config) -> Iterator[Check]:
    store = Store(config.data_repo_path)
    folder = projects = store.root / "projects"
    try:
        check_writable(projects)
        for project_id in store.project_ids():
            folder = projects / project_id / "checkpoints"
            if folder.is_dir():
                check_writable(folder)
    except OSError as error:
        fix = "Free some space, or make it writable."
        yield Check("store", False, f"cannot write in {folder}: {error.strerror}. {fix}")
    else:
        yield Check("store", True, f"{store.root} is writable")


def _checkpoints_are_readable(config: Config) -> Iterator[Check]:
    store = Store(config.data_repo_path)
    valid = sum(1 for _ in store.checkpoints())
    for path, reason in store.skipped.items():
        yield Check("files", False, f"{path} is skipped: {reason}. Repair it, or move it away.")
    if not store.skipped:
        yield Check("files", True, f"{count(valid, 'checkpoint')}, none damaged")


def _git_checks(config: Config) -> Iterator[Check]:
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
    if health.remote and not health.problem and (problem := identity_problem(config)):
        yield Check("machine", False, problem)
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
    if remote_takes_no_parcels():
        yield Check("carry_work", True, TAKES_NO_CODE, notice=True)
    elif config.carry_work and not config.pushes:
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
    if health.uncommitted and not health.problem:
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


def _clients_are_set_up(clients: list[tuple[Client, Check]]) -> Iterator[Check]:
    """Whoever has set up one client may have left another out on purpose."""
    set_up = [client for client, _ in clients if is_set_up(client.setup())]
    for client, check in clients:
        if check.ok or client in set_up or not set_up:
            yield check
        else:
            yield Check(client.name, True, f"found, but not set up: {check.detail}", notice=True)


def _client_check(client: Client) -> Check:
    if not is_present(client):
        return Check(client.name, True, "not found on this machine")
    setup = client.setup()
    fix = f"Run `session-handoff install {client.name}`."
    outdated: list[str] = []
    notices: list[str] = []
    for file in setup.files:
        try:
            document = read_document(file)
            diagnoses = [editor.check(document, setup, fix) for editor in editors_of(file)]
        except UNREADABLE as error:
            return Check(client.name, False, f"{file.path} cannot be read ({error}). Correct it.")
        problems = [f"{each.problem} ({file.path}). {fix}" for each in diagnoses if each.problem]
        if problem := next(iter(problems), None) or _missing_command(file, fix):
            return Check(client.name, False, problem)
        if any(each.is_outdated for each in diagnoses):
            outdated.append(str(file.path))
        notices += [each.notice for each in diagnoses if each.notice]

    has_hooks = any(invocations_in(file, "hooks") for file in setup.files)
    if switches := _switched_off(setup, has_hooks=has_hooks):
        return Check(client.name, False, " ".join(switches))
    if outdated:
        detail = f"the set-up is from an earlier version, so an upgrade is due ({', '.join(outdated)}). {fix}"
        return Check(client.name, False, detail)
    if not has_hooks:
        detail = " ".join(["server registered; no hooks, so no automatic resume.", fix, *notices])
        return Check(client.name, True, detail, notice=True)
    # A record of trust may be for a hook that has since changed, so the reminder stays.
    advice = notices or [note for note in (setup.note, setup.hook_note) if note]
    return Check(client.name, True, " ".join(["server and hooks registered.", *advice]), notice=bool(notices))


def _missing_command(file: SettingsFile, fix: str) -> str | None:
    for command, is_respelled in invocations_in(file):
        if command and not shutil.which(command):
            if is_respelled:
                return f"your own command {command} is not found. Correct it in {file.path}."
            return f"the registered command {command} no longer exists. {fix}"
    return None


def _switched_off(setup: Setup, *, has_hooks: bool) -> list[str]:
    """The client's own settings that keep it from running us, each with its fix."""
    return [
        f"{file.path} switches our {stops} off: {setting}."
        for file, stops, find in setup.off_switches
        if (has_hooks or stops != "hooks") and (setting := find(read_document(file)))
    ]


def _hooks_work(clients: list[Client]) -> Iterator[Check]:
    if os.environ.get("SESSION_HANDOFF_HOOKS", "").strip().lower() == "off":
        detail = "SESSION_HANDOFF_HOOKS is off, so no hook acts in a client that starts here. Unset it."
        yield Check("hook", True, detail, notice=True)
    for client in clients:
        if command := _start_command(client):
            fault = hook_fault(client, command)
            yield Check("hook", not fault, fault or f"{client.title}'s runs on a made-up session")


def _start_command(client: Client) -> str | list[str] | None:
    for file in client.setup().files:
        for editor in editors_of(file):
            if command := editor.start_command(read_document(file), client.name):
                return command
    return None


def _hooks_have_not_failed() -> Iterator[Check]:
    """A past failure is only a notice, since its cause may be gone."""
    for client in CLIENTS.values():
        log = log_of(client.name)
        try:
            failed_at, traceback = log.stat().st_mtime, traceback_in(log)
        except OSError:
            continue
        if time.time() - failed_at < _FAILURE_DAYS * 86400:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failed_at))
            detail = f"{client.title}'s hook failed on {when}. {REPAIR} Then delete {log}.\n{traceback}"
            yield Check("hook log", True, detail, notice=True)


def _transcripts_are_understood(config: Config) -> Iterator[Check]:
    for client in CLIENTS.values() if config.recover_unsaved else ():
        tried, understood = readability(client)
        sample = f"{client.title}'s latest {count(tried, 'transcript')}"
        if understood * 2 < tried:
            cause = "Its format may have changed, so unsaved work may be missed. Upgrade Session Handoff."
            yield Check("transcripts", False, f"{tried - understood} of {sample} not understood. {cause}")
        elif tried:
            yield Check("transcripts", True, f"{understood} of {sample} understood")


def _servers_answer(clients: list[Client]) -> Iterator[Check]:
    """Try this command, and each other installation that a client runs."""
    # Imported here, since the SDK is slow to load and no other command needs its client.
    from ._probe import server_fault

    files = [file for client in clients for file in client.setup().files]
    found = [shutil.which(each.script) for file in files for each in invocations_in(file) if each.script]
    for script in sorted({os.path.realpath(each) for each in (running_script(), *found) if each}):
        if cause := server_fault(script):
            yield Check("server", False, f"{script} failed ({one_line(cause, 300)}). Reinstall it.")
        else:
            yield Check("server", True, f"{script} starts, and answers a tool call")
