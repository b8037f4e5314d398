"""Checks an installation from end to end. Each failure comes with its fix."""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from session_handoff_server.sync import data_folder
from session_handoff_server.text import count, one_line
from session_handoff_store.checkpoints import Store
from session_handoff_store.config import Config, config_path, load_config
from session_handoff_store.errors import ConfigError
from session_handoff_store.files import check_writable

from ._install.apply import UNUSABLE
from ._install.clients import CLIENTS, Client
from ._install.parts import Hooks, Server
from ._install.script import NAME, running_script

_SERVER_SECONDS = 30


class Check(NamedTuple):
    """One finding."""

    name: str
    ok: bool
    detail: str


def examine() -> list[Check]:
    """Run every check that the configuration allows."""
    scripts = {os.path.realpath(running_script())}
    clients = [_client(client, scripts) for client in CLIENTS.values()]
    try:
        config = load_config()
    except ConfigError as error:
        return [Check("config", False, str(error)), *clients]
    source = str(config_path()) if config_path().exists() else "no file, so the defaults serve"
    return [
        Check("config", True, source),
        *_store(config),
        *_git(config),
        *clients,
        *map(_server, sorted(scripts)),
    ]


def _store(config: Config) -> Iterator[Check]:
    store = Store(config.data_repo_path)
    projects = store.root / "projects"
    try:
        for folder in (projects, *(projects / name / "checkpoints" for name in store.project_ids())):
            if folder == projects or folder.is_dir():
                check_writable(folder)
    except OSError as error:
        fix = "Free some space, or make it writable."
        yield Check("store", False, f"cannot write in {folder}: {error.strerror}. {fix}")
    else:
        yield Check("store", True, f"{store.root} is writable")
    valid = sum(1 for _ in store.checkpoints())
    for path, reason in store.skipped.items():
        yield Check("files", False, f"{path} is skipped: {reason}. Repair it, or move it away.")
    if not store.skipped:
        yield Check("files", True, f"{count(valid, 'checkpoint')}, none damaged")


def _git(config: Config) -> Iterator[Check]:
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
        yield Check(
            "remote", not wants_sync, f"none. To sync, run `git remote add origin <url>` in {folder.root}."
        )
    waiting = [f"{count(health.uncommitted, 'checkpoint')} uncommitted"] if health.uncommitted else []
    waiting += [f"{count(health.unpushed, 'commit')} unpushed"] if health.unpushed else []
    if waiting:
        yield Check("git", False, f"{' and '.join(waiting)}. Run `session-handoff sync`.")
    elif not health.problem:
        yield Check("git", True, "every checkpoint is committed" + (" and pushed" if health.remote else ""))


def _client(client: Client, scripts: set[str]) -> Check:
    """Check a client's settings, and add the scripts that they name to `scripts`."""
    if not client.is_present():
        return Check(client.name, True, "not found on this machine")
    fix = f"Run `session-handoff install {client.name}`."
    commands: list[str] = []
    has_hooks = False
    for edit in client.edits(NAME):
        try:
            for part in edit.parts:
                if isinstance(part, Server | Hooks):
                    document = edit.read()
                    if problem := part.problem(document):
                        return Check(client.name, False, f"{problem} ({edit.path}). {fix}")
                    commands += part.commands(document)
                    has_hooks |= isinstance(part, Hooks) and bool(part.commands(document))
        except UNUSABLE as error:
            return Check(client.name, False, f"{edit.path} cannot be read ({error}). Correct it.")
    if missing := [command for command in commands if not shutil.which(command)]:
        return Check(client.name, False, f"the registered command {missing[0]} no longer exists. {fix}")
    scripts.update(os.path.realpath(shutil.which(command) or command) for command in commands)
    if not has_hooks:
        return Check(client.name, True, f"server registered; no hooks, so no automatic resume. {fix}")
    return Check(client.name, True, f"server and hooks registered. {client.hook_note or ''}".rstrip())


def _server(script: str) -> Check:
    """Start the server and call a tool, since only a call shows that the SDK loads."""
    opening = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    }
    call = {"name": "memory_history", "arguments": {"project_key": "doctor", "limit": 1}}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": opening},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    pipe = subprocess.PIPE
    try:
        with subprocess.Popen([script, "mcp"], stdin=pipe, stdout=pipe, stderr=pipe) as server:
            assert server.stdin is not None
            assert server.stdout is not None
            watchdog = threading.Timer(_SERVER_SECONDS, server.kill)
            watchdog.start()
            with suppress(BrokenPipeError):
                server.stdin.write(
                    "".join(json.dumps({"jsonrpc": "2.0"} | m) + "\n" for m in messages).encode()
                )
                server.stdin.flush()
            answers = [server.stdout.readline(), server.stdout.readline()]
            cause = server.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
            watchdog.cancel()
    except OSError as error:
        answers, cause = [b""], str(error)
    if b'"structuredContent"' in answers[-1]:
        return Check("server", True, f"{script} starts, and answers a tool call")
    return Check("server", False, f"{script} failed ({one_line(cause, 300) or 'no answer'}). Reinstall it.")
