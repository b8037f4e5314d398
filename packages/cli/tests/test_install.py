import json
import shlex
import sys
import tomllib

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


def test_install_only_adds_and_keeps_a_backup(home, lived_in, script):
    assert "trust" in run("install")
    settings = load(home / ".claude" / "settings.json")
    theirs, ours = settings["hooks"]["SessionStart"]
    assert theirs == SETTINGS["hooks"]["SessionStart"][0]
    assert shlex.split(ours["hooks"][0]["command"]) == [str(script), "hook"]
    assert len(settings["permissions"]["allow"]) == 4
    assert b'\r\n    "model"' in (home / ".claude" / "settings.json").read_bytes()
    assert list(load(home / ".claude.json")["mcpServers"]) == ["other", "session-handoff"]
    config = home / ".codex" / "config.toml"
    assert set(CONFIG.split("\n")) <= set(config.read_text().split("\n"))
    assert "SSH_AUTH_SOCK" in load(config)["mcp_servers"]["session-handoff"]["env_vars"]
    assert "trusted_hash" not in config.read_text()
    assert set(lived_in.values()) <= set(files_under(home / ".session-handoff").values())


def test_a_dry_run_and_a_second_run_change_no_byte_and_uninstall_restores_each(home, lived_in):
    assert "would be updated" in run("install", "--dry-run")
    assert files_under(home) == lived_in
    run("install")
    installed = files_under(home)
    run("install")
    run("uninstall", "--dry-run")
    assert files_under(home) == installed
    run("uninstall")
    assert files_under(home) == lived_in
    run("uninstall")
    assert files_under(home) == lived_in


def test_uninstall_leaves_an_empty_home_empty_even_after_the_script_moved(home, tmp_path, monkeypatch):
    assert "Found neither" in run("install", status=1)
    run("install", "claude-code")
    run("install", "codex")
    monkeypatch.setattr(sys, "argv", [str(write(tmp_path / "new" / "session-handoff", ""))])
    run("install")
    assert not any(b"$tools" in content for content in files_under(home).values())
    run("uninstall")
    assert files_under(home) == {}


def test_uninstall_keeps_an_entry_that_was_made_by_hand_and_says_so(home, script):
    text = f"[mcp_servers.session-handoff]\ncommand = '{script}'\nargs = ['mcp']\n"
    path = write(home / ".codex" / "config.toml", text)
    assert "no record" in run("uninstall")
    assert path.read_text() == text


def test_an_edited_skill_outlasts_install_and_uninstall(home):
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
        '[mcp_servers.session-handoff]\ncommand = "session-handoff" # a\nargs = ["mcp"]\nenv_vars = ["A"]\n',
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


def test_what_is_not_ours_or_cannot_be_parsed_is_reported_and_left_alone(home):
    files = {
        ".claude.json": '{"mcpServers": {"session-handoff": {"command": "uvx", "args": ["other"]}}}',
        ".claude/skills/handoff/SKILL.md": "My own session-handoff skill",
        ".codex/skills/handoff/SKILL.md": "Mine too",
        ".codex/config.toml": "broken = ",
        ".codex/hooks.json": '{"hooks": []}',
    }
    for name, text in files.items():
        write(home / name, text)
    output = run("install", status=1)
    assert "permissions" not in load(home / ".claude" / "settings.json")
    run("uninstall")
    for name, text in files.items():
        assert f"Left {home / name} alone" in output
        assert (home / name).read_text() == text


@posix_only
def test_a_symlinked_dotfile_stays_a_symlink_with_its_mode(home, tmp_path):
    target = write(tmp_path / "dotfiles" / "config.toml", CONFIG)
    target.chmod(0o640)
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").symlink_to(target)
    run("install")
    assert "session-handoff" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640


def test_moved_client_folders_an_override_and_no_hooks_are_honoured(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(write(tmp_path / "cc" / "x", "").parent))
    monkeypatch.setenv("CODEX_HOME", str(write(tmp_path / "cx" / "AGENTS.override.md", "Mine.\n").parent))
    run("install", "--no-hooks")
    assert "session-handoff" in load(tmp_path / "cc" / ".claude.json")["mcpServers"]
    assert "hooks" not in load(tmp_path / "cc" / "settings.json")
    assert sorted(path.name for path in (tmp_path / "cx").iterdir()) == ["AGENTS.override.md", "config.toml"]
    assert "memory_checkpoint" in (tmp_path / "cx" / "AGENTS.override.md").read_text()


def test_a_throwaway_uvx_environment_is_refused(home, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(home / ".cache" / "uv" / "archive-v0" / "abc"))
    assert "uv tool install" in run("install", "codex", status=1)
    assert files_under(home) == {}
