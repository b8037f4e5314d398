"""A settings file is known by where it really is: behind a link, on a mount, or shared with a container."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from repos import files_under, posix_only, write
from session_handoff_cli._app import app

pytestmark = posix_only
SKILL = "skills/handoff/SKILL.md"
SERVERS = '{"mcpServers":{"other":{"command":"other"}}}'


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    path = write(tmp_path / "host" / "session-handoff", "")
    monkeypatch.setattr(sys, "argv", [str(path)])
    return path


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def link(target, *paths, make=os.symlink):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        make(target, path)


@pytest.mark.parametrize(
    ("make", "leaving"),
    [
        (os.symlink, ["codex", "claude-code", "copilot-cli"]),
        (os.link, ["copilot-cli", "claude-code", "codex"]),
    ],
)
def test_linked_instructions_and_skills_settle_and_stay_for_the_last_client(home, make, leaving):
    rules = write(home / "dotfiles" / "rules.md", "Be brief.")
    skills = write(home / "dotfiles" / "skills" / "mine" / "SKILL.md", "Mine.").parents[1]
    link(rules, home / ".codex" / "AGENTS.md", home / ".copilot" / "copilot-instructions.md", make=make)
    link(skills, home / ".claude" / "skills", home / ".agents" / "skills", home / ".codex" / "skills")
    before = files_under(home)

    run("install")
    installed = files_under(home)
    assert rules.read_text().count("session-handoff:begin") == 1
    assert "updated" not in run("install") + run("install", "codex") + run("install", "copilot-cli")
    assert files_under(home) == installed

    shared = files_under(home / "dotfiles")
    for name in leaving:
        assert files_under(home / "dotfiles") == shared
        run("uninstall", name)
    assert files_under(home) == before


def test_a_linked_file_with_each_clients_own_entries_comes_back_byte_for_byte(home):
    servers = write(home / ".claude.json", SERVERS)
    link(servers, home / ".gemini" / "settings.json")
    before = files_under(home)
    run("install", "gemini-cli")
    run("install", "claude-code")
    installed = servers.read_text()
    assert json.loads(installed)["mcpServers"]["session-handoff"].keys() >= {"type", "trust"}
    run("install")
    run("uninstall", "gemini-cli")
    assert servers.read_text() == installed
    run("uninstall")
    assert files_under(home) == before


INSTALL_OVER_A_MOUNT = """
set -e
cd && mount --bind outside.json .claude.json
"$0" install claude-code && cp outside.json first.json
"$0" install claude-code && cp outside.json second.json
"$0" uninstall claude-code
"""


def test_a_bind_mounted_file_is_written_in_place(home):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private_mounts, "true"], check=False).returncode:
        pytest.skip("A bind mount needs a Linux mount namespace.")
    outside = write(home / "outside.json", SERVERS)
    write(home / ".claude.json", "")
    command = Path(sys.executable).with_name("session-handoff")
    subprocess.run([*private_mounts, "sh", "-c", INSTALL_OVER_A_MOUNT, command], check=True)
    first = (home / "first.json").read_text()
    assert list(json.loads(first)["mcpServers"]) == ["other", "session-handoff"]
    assert (home / "second.json").read_text() == first
    assert outside.read_text() == SERVERS
    assert not list(home.glob(".*.tmp"))


@pytest.fixture
def in_container(home, script, tmp_path, monkeypatch):
    """Runs a command with another home and another script. Neither side sees the other's script."""
    write(home / ".claude" / "settings.json", '{"model":"opus"}')
    link(home / ".claude", tmp_path / "container" / ".claude")

    def run_there(*arguments):
        its_script = script.rename(tmp_path / "container" / script.name)
        with monkeypatch.context() as there:
            there.setenv("HOME", str(its_script.parent))
            there.setattr(sys, "argv", [str(its_script)])
            output = run(*arguments)
        its_script.rename(script)
        return output

    return run_there


def test_a_container_warns_that_it_takes_the_hosts_hooks_and_gives_them_back(home, script, in_container):
    before = files_under(home)
    assert "container or its host" not in run("install", "claude-code")
    on_host = files_under(home)
    assert f"named {script}, which is not on this machine" in in_container("install", "claude-code")
    assert "updated" not in in_container("install", "claude-code")
    in_container("uninstall", "claude-code")
    assert files_under(home) == on_host
    run("uninstall")
    assert files_under(home) == before


def test_the_bare_name_serves_a_container_and_its_host(home, script, in_container):
    run("install", "claude-code")
    settings = home / ".claude" / "settings.json"
    bare = settings.read_text().replace(str(script), "session-handoff")
    write(settings, bare)
    assert "not on this machine" not in in_container("install", "claude-code") + run("install", "claude-code")
    assert settings.read_text() == bare


@pytest.mark.parametrize(
    ("client", "variable", "skill"),
    [("gemini-cli", "GEMINI_CLI_HOME", f".agents/{SKILL}"), ("copilot-cli", "COPILOT_HOME", SKILL)],
)
def test_a_moved_client_gets_the_skill_where_it_looks(home, tmp_path, monkeypatch, client, variable, skill):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    run("install", client)
    assert (tmp_path / "moved" / skill).exists()
    assert not (home / ".agents").exists()
    run("uninstall", client)
    assert files_under(tmp_path / "moved") == {}
