"""Describes the installed product. Call these only in a throwaway home, since one runs `install`."""

import json
from collections.abc import Callable
from pathlib import Path

from compatibility import Interface
from describe_commands import describe_commands
from describe_json import describe_tools, describe_value
from describe_python import describe_packages
from product import Wire, cli_json
from repos import git, make_bare, make_repo, write
from samples import SNAPSHOT
from session_handoff_cli._app import app
from transcripts import ClaudeTranscript


def exports() -> Interface:
    packages = ("schema", "store", "gitsync", "server", "cli")
    released = (f"session_handoff_{package}" for package in packages)
    return describe_packages(*released, internal=("session_handoff_clients", "session_handoff_briefing"))


def commands() -> Interface:
    return describe_commands("session-handoff", app)


def tools() -> Interface:
    with Wire() as server:
        return describe_tools(server.request("tools/list")["result"]["tools"])


def json_results() -> Interface:
    """Run each command in a home that lets it succeed: a project, a client and a remote to sync with."""
    home = Path.home()
    project = make_repo(home / "shop") / "web"
    project.mkdir()
    write(home / ".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
    data = make_repo(home / ".session-handoff" / "data", remote=make_bare(home / "remote.git"))
    git(data, "push", "--set-upstream", "origin", "main")
    # A session fills the history's list of those.
    ClaudeTranscript(home, project).ask("What does the export do?").answer("It writes orders.")
    runs = [
        ["init"],
        ["install", "codex"],
        ["checkpoint"],
        ["resume"],
        ["show"],
        ["history"],
        ["history", "--since", "1d"],
        ["status"],
        ["projects"],
        ["threads"],
        ["close"],
        ["sync"],
        ["doctor"],
        ["uninstall", "codex"],
    ]
    # A key, a thread, a subfolder and a session id fill the fields that would otherwise be null.
    snapshot = json.dumps(SNAPSHOT | {"project_key": "shop", "thread": "csv-export"})
    interface: Interface = {}
    for run in runs:
        result = cli_json(*run, stdin=snapshot, cwd=project, env={"CODEX_THREAD_ID": "thread"})
        # The status has a worktree's path as a key, and that path differs from run to run.
        result = json.loads(json.dumps(result).replace(json.dumps(str(project.parent)), '"PATH"'))
        interface |= describe_value(run[0], result)
    newest = cli_json("show", cwd=project)["id"]
    return interface | describe_value("forget", cli_json("forget", newest, "--yes", cwd=project))


PARTS: dict[str, Callable[[], Interface]] = {
    "exports": exports,
    "commands": commands,
    "tools": tools,
    "json-results": json_results,
}
