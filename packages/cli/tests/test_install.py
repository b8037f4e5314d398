import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from repos import files_under, posix_only, write
from session_handoff_cli._app import app

SETTINGS = {
    "model": "opus é",
    "permissions": {"allow": ["Bash(ls)", "mcp__session-handoff__memory_resume"]},
    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo 'hi"}]}], "Stop": []},
}
CONFIG = (
    '# Mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "other"\n\n# Last\n[tui]\ntheme = "dark"\n'
)


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    path = write(tmp_path / "my $tools" / "session-handoff", "")
    monkeypatch.setattr(sys, "argv", [str(path)])
    return path


@pytest.fixture
def lived_in(home):
    write(home / ".claude.json", '{"mcpServers":{"other":{"command":"other"}},"cut":"\\ud83d"}')
    write(home / ".claude" / "settings.json", json.dumps(SETTINGS, indent=4).replace("\n", "\r\n"))
    write(home / ".codex" / "config.toml", CONFIG)
    write(home / ".codex" / "hooks.json", "\ufeff" + json.dumps({"hooks": SETTINGS["hooks"]}))
    write(home / ".codex" / "AGENTS.md", "Be brief.")
    return files_under(home)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def load(path):
    return (tomllib.loads if path.suffix == ".toml" else json.loads)(path.read_text("utf-8-sig"))


def test_install_only_adds(home, lived_in, script):
    assert "trust" in run("install")
    settings = load(home / ".claude" / "settings.json")
    theirs, ours, _on_resume = settings["hooks"]["SessionStart"]
    assert theirs == SETTINGS["hooks"]["SessionStart"][0]
    assert shlex.split(ours["hooks"][0]["command"]) == [str(script), "hook"]
    assert len(settings["permissions"]["allow"]) == 4
    assert b'\r\n    "model"' in (home / ".claude" / "settings.json").read_bytes()
    assert list(load(home / ".claude.json")["mcpServers"]) == ["other", "session-handoff"]
    config = home / ".codex" / "config.toml"
    assert set(CONFIG.split("\n")) <= set(config.read_text().split("\n"))
    assert "SSH_AUTH_SOCK" in load(config)["mcp_servers"]["session-handoff"]["env_vars"]
    assert "trusted_hash" not in config.read_text()


def test_install_keeps_a_backup_of_each_file(home, lived_in):
    run("install")
    assert set(lived_in.values()) <= set(files_under(home / ".session-handoff").values())


def test_a_dry_install_changes_no_byte(home, lived_in):
    assert "would be updated" in run("install", "--dry-run")
    assert files_under(home) == lived_in


@pytest.mark.parametrize("command", ["install", "uninstall --dry-run"])
def test_an_installed_home_is_unchanged_by(home, lived_in, command):
    run("install")
    installed = files_under(home)
    run(*command.split())
    assert files_under(home) == installed


def test_uninstall_restores_each_byte(home, lived_in):
    run("install")
    run("uninstall")
    assert files_under(home) == lived_in


def test_a_second_uninstall_changes_no_byte(home, lived_in):
    run("install")
    run("uninstall")
    run("uninstall")
    assert files_under(home) == lived_in


def test_install_fails_when_it_finds_no_client():
    assert "Found no supported client" in run("install", status=1)


def test_uninstall_leaves_an_empty_home_empty_even_after_the_script_moved(home, tmp_path, monkeypatch):
    run("install", "claude-code")
    run("install", "codex")
    monkeypatch.setattr(sys, "argv", [str(write(tmp_path / "new" / "session-handoff", ""))])
    run("install")
    assert not any(b"$tools" in content for content in files_under(home).values())
    run("uninstall")
    assert files_under(home) == {}


@pytest.fixture
def made_by_hand(home, script):
    text = f"[mcp_servers.session-handoff]\ncommand = '{script}'\nargs = ['mcp']\n"
    return write(home / ".codex" / "config.toml", text)


def test_uninstall_keeps_an_entry_that_was_made_by_hand(made_by_hand):
    text = made_by_hand.read_text()
    run("uninstall")
    assert made_by_hand.read_text() == text


def test_uninstall_says_why_it_keeps_an_entry_that_was_made_by_hand(made_by_hand):
    assert "no record" in run("uninstall")


def test_an_edited_skill_is_never_touched(home):
    run("install", "claude-code")
    path = home / ".claude" / "skills" / "handoff" / "SKILL.md"
    edited = path.read_text() + "Answer in Portuguese.\n"
    write(path, edited)
    run("install")
    run("uninstall")
    assert path.read_text() == edited


def test_uninstall_keeps_what_the_user_added_meanwhile(home, lived_in):
    run("install")
    path = home / ".claude" / "settings.json"
    mine, settings = {"type": "command", "command": "mine"}, load(path)
    settings["hooks"]["Stop"][0]["hooks"].append(mine)
    write(path, json.dumps(settings))
    for name, addition in (("config.toml", "# A late note\n"), ("AGENTS.md", "Be kind.\n")):
        write(home / ".codex" / name, (home / ".codex" / name).read_text() + addition)
    run("uninstall")
    assert load(path) == SETTINGS | {"hooks": SETTINGS["hooks"] | {"Stop": [{"hooks": [mine]}]}}
    assert (home / ".codex" / "config.toml").read_text().split() == (CONFIG + "# A late note").split()
    assert (home / ".codex" / "AGENTS.md").read_text() == "Be brief.\nBe kind.\n"


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.session-handoff]\ncommand = "/session-handoff" # a\nargs = ["mcp"]\nenv_vars = ["A"]\n',
        'mcp_servers = { other = { command = "other" } }\n',
        'mcp_servers.other.command = "other"\nmodel = "x"\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"',
        '[mcp_servers.a]\ncommand = "a"\n\n# About the TUI\n[tui]\nx = 1\n',
    ],
)
def test_other_layouts_of_codexs_config_survive_the_round_trip(home, script, text):
    path = write(home / ".codex" / "config.toml", text)
    run("install", "codex")
    assert load(path)["mcp_servers"]["session-handoff"]["command"] == str(script)
    run("uninstall")
    assert path.read_text() == text


@pytest.fixture
def obstacles(home):
    """Files that are not ours, or cannot be parsed."""
    files = {
        ".claude.json": '{"mcpServers": {"session-handoff": {"command": "uvx", "args": ["other"]}}}',
        ".claude/skills/handoff/SKILL.md": "My own session-handoff skill",
        ".codex/skills/handoff/SKILL.md": "Mine too",
        ".codex/config.toml": "broken = ",
        ".codex/hooks.json": '{"hooks": []}',
    }
    for name, text in files.items():
        write(home / name, text)
    return {home / name: text for name, text in files.items()}


def test_a_file_that_cannot_be_edited_is_reported(obstacles):
    output = run("install", status=1)
    for path in obstacles:
        assert f"Left {path} alone" in output


def test_a_file_that_cannot_be_edited_is_left_alone(obstacles):
    run("install", status=1)
    run("uninstall")
    for path, text in obstacles.items():
        assert path.read_text() == text


def test_a_strangers_server_with_our_name_gets_no_permission(home, obstacles):
    run("install", status=1)
    assert "permissions" not in load(home / ".claude" / "settings.json")


@posix_only
def test_a_symlinked_dotfile_stays_a_symlink_with_its_mode(home, tmp_path):
    target = write(tmp_path / "dotfiles" / "config.toml", CONFIG)
    target.chmod(0o640)
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").symlink_to(target)
    run("install")
    assert "session-handoff" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.fixture
def moved_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(write(tmp_path / "cc" / "x", "").parent))
    monkeypatch.setenv("CODEX_HOME", str(write(tmp_path / "cx" / "AGENTS.override.md", "Mine.\n").parent))


def test_a_moved_client_folder_is_honoured(moved_folders, tmp_path):
    run("install")
    assert "session-handoff" in load(tmp_path / "cc" / ".claude.json")["mcpServers"]


def test_no_hooks_leaves_out_the_hooks(moved_folders, tmp_path):
    run("install", "--no-hooks")
    assert "hooks" not in load(tmp_path / "cc" / "settings.json")
    assert sorted(path.name for path in (tmp_path / "cx").iterdir()) == ["AGENTS.override.md", "config.toml"]


def test_instructions_go_into_the_override_that_hides_the_usual_file(moved_folders, tmp_path):
    run("install")
    assert "memory_checkpoint" in (tmp_path / "cx" / "AGENTS.override.md").read_text()


def test_a_throwaway_uvx_environment_is_refused(home, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(home / ".cache" / "uv" / "archive-v0" / "abc"))
    assert "uv tool install" in run("install", "codex", status=1)
    assert files_under(home) == {}


def test_an_earlier_install_gains_the_variables_of_proxies_and_credential_helpers(made_by_hand):
    write(made_by_hand, made_by_hand.read_text() + "env_vars = ['MINE', 'SSH_AUTH_SOCK']\n")
    run("install", "codex")
    forwarded = load(made_by_hand)["mcp_servers"]["session-handoff"]["env_vars"]
    assert forwarded[:2] == ["MINE", "SSH_AUTH_SOCK"]
    assert {"HTTPS_PROXY", "no_proxy", "GH_TOKEN", "DBUS_SESSION_BUS_ADDRESS"} <= set(forwarded)


FILL_THE_DISK_AND_INSTALL = """
mount -t tmpfs -o size=64k tmpfs "$HOME" && cd && mkdir .codex && echo 'model = "x"' >.codex/config.toml
cat /dev/zero >filler 2>/dev/null
"$0" install codex >&2
echo "status $?" && cat .codex/config.toml && ls -A .codex
"""


def test_a_full_disk_is_named_and_nothing_is_lost(home):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private_mounts, "true"], check=False).returncode:
        pytest.skip("A small disk needs a Linux mount namespace.")
    command = Path(sys.executable).with_name("session-handoff")
    shell = [*private_mounts, "sh", "-c", FILL_THE_DISK_AND_INSTALL, command]
    done = subprocess.run(shell, capture_output=True, text=True, check=True)
    assert done.stdout == 'status 1\nmodel = "x"\nconfig.toml\n'
    assert "Free some space" in done.stderr
    assert "writable" not in done.stderr
    assert "Traceback" not in done.stderr
