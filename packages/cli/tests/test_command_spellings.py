"""Our command as the user may spell it, and as Windows needs it."""

import json
import shutil
import subprocess

import pytest

from repos import posix_only, write
from session_handoff_cli._doctor import _client_check
from session_handoff_cli._install import invocation
from session_handoff_cli._install.installer import install, uninstall
from session_handoff_clients.registry import CLIENTS

pytestmark = posix_only
PWSH = shutil.which("pwsh")  # Looked up now, since each test gets a bare PATH.
CLAUDE, CODEX = CLIENTS["claude-code"], CLIENTS["codex"]


def program(path):
    write(path, '#!/bin/sh\necho "$@"\ncat\n').chmod(0o755)
    return str(path)


@pytest.fixture
def script(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    return program(home / "bin" / "session-handoff")


def set_up(client, script):
    return install(client.setup(), script, hooks=True, dry_run=False)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    write(path, json.dumps(document))


def stop_hooks(path):
    return [hook for group in json.loads(path.read_text())["hooks"]["Stop"] for hook in group["hooks"]]


def respell_stop_hook(home, line):
    path = home / ".claude" / "settings.json"
    edit(path, lambda settings: settings["hooks"]["Stop"][0]["hooks"][0].update(command=line))
    return path


@pytest.mark.parametrize(
    "line",
    [
        "$HOME/bin/session-handoff hook",
        '"${HOME}/bin/session-handoff" hook',
        "~/bin/session-handoff hook",
        "session-handoff hook",
        "SCRIPT hook 2>/dev/null",
        "SCRIPT hook||true",
        "SCRIPT hook --client claude-code",
        "A=1 timeout 5 SCRIPT hook; exit 0",
        "bash -lc 'session-handoff hook'",
        "uv run --project ~/clone session-handoff hook",
        "$CLAUDE_PROJECT_DIR/.venv/bin/session-handoff hook",
    ],
)
def test_a_respelled_hook_is_recognised_and_left_as_written(home, script, line):
    line = line.replace("SCRIPT", script)
    set_up(CLAUDE, script)
    path = respell_stop_hook(home, line)
    assert _client_check(CLAUDE).ok
    set_up(CLAUDE, script)
    assert [hook["command"] for hook in stop_hooks(path)] == [line]
    uninstall(CLAUDE.setup(), dry_run=False)
    assert [hook["command"] for hook in stop_hooks(path)] == [line]


def test_a_respelled_hook_that_leads_nowhere_is_the_users_to_correct(home, script):
    set_up(CLAUDE, script)
    path = respell_stop_hook(home, "~/gone/session-handoff hook")
    check = _client_check(CLAUDE)
    assert not check.ok
    assert f"Correct it in {path}" in check.detail


@pytest.mark.parametrize(
    "words",
    [
        ["session-handoff", "mcp"],
        ["${HOME}/bin/session-handoff", "mcp"],
        ["env", "A=1", "session-handoff", "mcp"],
        ["sh", "-c", "exec ~/bin/session-handoff mcp 2>>log"],
        ["uvx", "--from", "/clone", "session-handoff", "mcp"],
    ],
    ids=" ".join,
)
def test_a_respelled_server_is_recognised_and_left_as_written(home, script, words):
    set_up(CLAUDE, script)
    path = home / ".claude.json"
    edit(path, lambda file: file["mcpServers"]["session-handoff"].update(command=words[0], args=words[1:]))
    written = path.read_text()
    assert _client_check(CLAUDE).ok
    assert not any(result.obstacle for result in set_up(CLAUDE, script))
    uninstall(CLAUDE.setup(), dry_run=False)
    assert path.read_text() == written


@pytest.mark.parametrize(
    "line",
    [
        "uvx session-handoff mcp",
        "npx -y session-handoff mcp",
        "my-session-handoff mcp",
        "session-handoff list",
    ],
)
def test_a_lookalike_is_not_our_command(line):
    assert invocation.find_in_line(line, ["mcp"]) is None


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(invocation, "ON_WINDOWS", True)


@pytest.mark.skipif(not PWSH, reason="PowerShell (`pwsh`) is not installed.")
def test_powershell_runs_the_windows_hook(home, on_windows):
    script = program(home / "Jo O'Neil\u2019s $tools" / "session-handoff.exe")
    set_up(CODEX, script)
    set_up(CODEX, script)
    [hook] = stop_hooks(home / ".codex" / "hooks.json")
    powershell = [PWSH, "-NoProfile", "-Command", hook["command"]]
    assert subprocess.check_output(powershell, input="{}", text=True).split() == ["hook", "{}"]


@pytest.mark.parametrize(
    ("client", "name", "renewed"),
    [
        (CLAUDE, "settings.json", {"command": "SCRIPT", "args": ["hook"]}),
        (CODEX, "hooks.json", {"command": "& 'SCRIPT' hook"}),
    ],
    ids=["no shell", "PowerShell"],
)
def test_the_first_releases_windows_hook_is_renewed(script, on_windows, client, name, renewed):
    old = {"hooks": {"Stop": [{"hooks": [{"command": f'"{script}" hook'}]}]}}
    path = write(client.home() / name, json.dumps(old))
    set_up(client, script)
    assert stop_hooks(path) == [renewed | {"command": renewed["command"].replace("SCRIPT", script)}]
    assert _client_check(client).ok
