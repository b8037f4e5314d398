"""The real clients with their folders moved, or with settings that switch us off."""

import json

import pytest

from product import cli
from repos import write
from samples import SNAPSHOT
from scripted_model import Say

BRIEFING = "## Objective\\nShip the export."


@pytest.mark.parametrize(
    ("program", "file", "place", "switch", "named"),
    [
        ("claude", ".claude/settings.json", "{", '"disableAllHooks": true,', "`disableAllHooks`"),
        ("codex", ".codex/config.toml", "[features]\n", "hooks = false\n", "`hooks = false`"),
        ("gemini", ".gemini/settings.json", "{", '"hooksConfig": {"enabled": false},', "`hooksConfig"),
    ],
    ids=["claude", "codex", "gemini"],
)
def test_a_switch_that_the_doctor_names_does_stop_the_briefing(
    clients, project, home, program, file, place, switch, named
):
    client = clients[program]
    cli("install", client.name)
    cli("checkpoint", "-", stdin=json.dumps(SNAPSHOT), cwd=project)
    sound = (home / file).read_text()
    write(home / file, sound.replace(place, place + switch, 1))
    assert BRIEFING not in client.run("continue")[0]
    assert named in cli("doctor", status=1).stdout
    write(home / file, sound)
    assert BRIEFING in client.run("continue")[0]


def test_claude_codes_early_list_of_servers_hides_ours_until_install_runs_again(claude, home):
    cli("install", claude.name)
    early = write(home / ".claude" / ".config.json", "{}")
    assert "mcp__session-handoff" not in claude.run("hello")[0]
    assert f"not registered ({early})" in cli("doctor", status=1).stdout
    cli("install", claude.name)
    assert "No checkpoint was found" in claude.run("hello", claude.tool("memory_resume"))[1]


def test_claude_codes_work_is_found_in_a_folder_that_the_user_named(claude, project, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "account"))
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "work")
    claude.run("Add VAT", claude.write("tax.py"), Say("Added."))
    assert list(home.glob("account/projects/work/*.jsonl"))
    assert "- Add VAT\nFiles edited: tax.py" in cli("resume", cwd=project).stdout


@pytest.mark.parametrize(
    ("program", "variable"), [("gemini", "GEMINI_CLI_HOME"), ("copilot", "COPILOT_HOME")]
)
def test_a_client_whose_folder_is_moved_finds_the_skill(clients, home, monkeypatch, program, variable):
    client, moved = clients[program], home / "moved"
    moved.mkdir()
    (home / ".gemini").rename(moved / ".gemini")
    monkeypatch.setenv(variable, str(moved))
    cli("install", client.name)
    assert "<name>handoff</name>" in client.run("hello")[0]
