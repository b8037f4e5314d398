"""Install, uninstall and the doctor for Gemini CLI, OpenCode and Copilot CLI."""

import json
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from product import SCRIPT
from repos import files_under, posix_only, write
from session_handoff_cli._app import app
from session_handoff_cli._doctor import _client_check
from session_handoff_cli._install import jsonc
from session_handoff_cli._install.installer import install
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.settings import Plugin, SettingsFile, Setup

pytestmark = posix_only

GEMINI = ".gemini/settings.json"
OPENCODE = ".config/opencode/opencode.json"
PLUGIN = ".config/opencode/plugins/session-handoff.js"
COPILOT = ".copilot/mcp-config.json"
COPILOT_HOOKS = ".copilot/hooks/session-handoff.json"
SKILL = ".agents/skills/handoff/SKILL.md"
NAMES = ["gemini-cli", "opencode", "copilot-cli"]


def place_script(folder, monkeypatch):
    path = write(folder / "session-handoff", "")
    path.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(path)])
    return path


@pytest.fixture(autouse=True)
def script(home, tmp_path, monkeypatch):
    """Our command, on a machine that has the three clients."""
    for name in NAMES:
        CLIENTS[name].home().mkdir(parents=True)
    return place_script(tmp_path / 'my "tools"', monkeypatch)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def load(path):
    return jsonc.parse_with_trailing_commas(path.read_text("utf-8"))


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    write(path, text.replace(old, new, 1))


def check(name):
    return _client_check(CLIENTS[name])


@pytest.mark.parametrize("name", NAMES)
def test_the_doctor_follows_an_install_a_move_and_a_second_install(name, script, tmp_path, monkeypatch):
    assert "not registered" in check(name).detail
    run("install")
    assert check(name).detail.startswith("server and hooks registered.")
    script.unlink()
    assert "no longer exists" in check(name).detail
    place_script(tmp_path / "moved", monkeypatch)
    run("install")
    assert check(name).ok


@pytest.mark.parametrize("name", NAMES)
def test_no_hooks_leaves_only_the_server(name):
    run("install", name, "--no-hooks")
    assert "server registered; no hooks" in check(name).detail


def test_a_second_install_changes_nothing(home):
    run("install")
    assert {file["action"] for file in json.loads(run("install", "--json"))["files"]} == {"unchanged"}


def test_uninstall_deletes_what_install_created(home):
    run("install")
    run("uninstall")
    assert files_under(home) == {}


def test_uninstall_gives_back_the_users_files(home):
    write(home / GEMINI, '{\n  // Mine\n  "hooks": {"AfterAgent": [{"hooks": [{"command": "say"}]}]}\n}')
    write(home / f"{OPENCODE}c", '{"permission": {"*": "ask",}, /* Mine */}')
    write(home / COPILOT, '// Mine\n{"mcpServers": {}}')
    write(home / ".copilot/copilot-instructions.md", "Be brief.")
    before = files_under(home)
    run("install")
    run("uninstall")
    assert files_under(home) == before


def test_gemini_trusts_the_server_and_says_where_it_runs(home):
    assert "folders that you trust" in run("install", "gemini-cli", "--no-hooks")
    assert json.loads((home / GEMINI).read_text())["mcpServers"]["session-handoff"]["trust"] is True


def test_a_gemini_entry_made_by_hand_gains_variables_and_loses_only_those(home, script):
    mine = {"command": str(script), "args": ["mcp"], "trust": False, "env": {"GH_TOKEN": "$WORK"}}
    path = write(home / GEMINI, json.dumps({"mcpServers": {"session-handoff": mine}}))
    assert "such as SSH_AUTH_SOCK" in check("gemini-cli").detail
    run("install", "gemini-cli")
    forwarded = {"GH_TOKEN": "$WORK", "SSH_AUTH_SOCK": "$SSH_AUTH_SOCK", "GITHUB_TOKEN": "$GITHUB_TOKEN"}
    assert load(path)["mcpServers"]["session-handoff"] == mine | {"env": forwarded}
    edit(path, "{", '{"theme": "dark",')
    run("uninstall")
    assert load(path) == {"theme": "dark", "mcpServers": {"session-handoff": mine}}


def test_opencode_gets_the_server_in_the_file_that_the_user_has(home, script):
    path = write(home / f"{OPENCODE}c", "{}")
    run("install", "opencode")
    assert load(path)["mcp"] == {"session-handoff": {"type": "local", "command": [str(script), "mcp"]}}
    assert sorted(each.name for each in path.parent.iterdir()) == ["opencode.jsonc", "plugins"]


def test_a_second_opencode_file_gets_no_twin_of_the_server(home):
    run("install", "opencode")
    later = write(home / f"{OPENCODE}c", "{}")
    run("install", "opencode")
    assert later.read_text() == "{}"


def test_uninstall_cleans_both_opencode_files(home):
    commented = write(home / f"{OPENCODE}c", "{}")
    run("install", "opencode")
    installed = commented.read_text()
    commented.rename(home / "away")
    run("install", "opencode")
    write(commented, installed)
    run("uninstall", "opencode")
    assert not (home / OPENCODE).exists()
    assert "session-handoff" not in commented.read_text()


def test_a_created_opencode_file_keeps_its_schema_beside_the_users_settings(home):
    run("install", "opencode")
    edit(home / OPENCODE, "{", '{"theme": "dark",')
    run("uninstall")
    assert list(load(home / OPENCODE)) == ["theme", "$schema"]


def test_our_tools_are_exempt_where_opencode_asks_before_every_tool(home):
    path = write(home / OPENCODE, '{"permission": {"*": "ask"}}')
    run("install", "opencode")
    assert list(load(path)["permission"].items()) == [("*", "ask"), ("session-handoff_*", "allow")]


@pytest.mark.parametrize(
    "rules", ["ask", {"*": "deny"}, {"bash": "ask"}, {"*": "ask", "session-handoff_memory_history": "deny"}]
)
def test_other_opencode_permissions_are_left_alone(home, rules):
    path = write(home / OPENCODE, json.dumps({"permission": rules}))
    run("install", "opencode")
    assert load(path)["permission"] == rules


def test_the_plugin_holds_the_scripts_path_as_a_string(home, script):
    run("install", "opencode")
    assert f"const SCRIPT = {json.dumps(str(script))}\n" in (home / PLUGIN).read_text()


def test_an_earlier_plugin_is_renewed(home, script):
    earlier = SettingsFile(home / PLUGIN, "text", (Plugin('run("@SCRIPT@")\n'),))
    run("install", "opencode", "--no-hooks")
    install(Setup((earlier,)), str(script), hooks=True, dry_run=False)
    assert "an upgrade is due" in check("opencode").detail
    run("install", "opencode")
    assert check("opencode").ok


def test_an_edited_plugin_is_left_alone(home):
    run("install", "opencode")
    edit(home / PLUGIN, "30000", "60000")
    run("install", "opencode")
    assert check("opencode").detail == "server and hooks registered."
    assert "Remove that by hand" in run("uninstall")
    assert "60000" in (home / PLUGIN).read_text()


def test_another_plugin_of_our_name_is_not_replaced(home):
    path = write(home / PLUGIN, "export {}")
    assert "another plugin" in run("install", "opencode", status=1)
    assert "Another plugin is in the way" in check("opencode").detail
    assert path.read_text() == "export {}"


def test_copilots_permission_stays_without_hooks_and_covers_only_our_tools(home):
    run("install", "copilot-cli", "--no-hooks")
    assert list(load(home / COPILOT_HOOKS)["hooks"]) == ["PreToolUse"]
    [hook] = load(home / COPILOT_HOOKS)["hooks"]["PreToolUse"]
    ours = [f"session-handoff-memory_{verb}" for verb in ("checkpoint", "resume", "history")]
    others = ["bash", "session-handoff-memory_wipe", f"my-{ours[0]}", f"{ours[0]}_all"]
    assert [tool for tool in ours + others if re.search(hook["matcher"], tool)] == ours


def test_copilots_permission_hook_checks_the_tools_name_itself(home, monkeypatch):
    """Some versions ignore the matcher. That was read, and none of them was run."""
    monkeypatch.setattr(sys, "argv", [SCRIPT])
    monkeypatch.setenv("SESSION_HANDOFF_HOOKS", "off")
    run("install", "copilot-cli")
    [hook] = load(home / COPILOT_HOOKS)["hooks"]["PreToolUse"]

    def answer_for(tool):
        asked = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"tool_name": ours}}
        return subprocess.check_output(["sh", "-c", hook["command"]], input=json.dumps(asked), text=True)

    ours = "session-handoff-memory_checkpoint"
    assert json.loads(answer_for(ours)) == {"permissionDecision": "allow"}
    assert [answer_for(tool) for tool in ("bash", f"{ours}_all", None)] == ["", "", ""]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_the_permission_hook_that_checked_no_name_is_reported_and_goes(home, command):
    run("install", "copilot-cli")
    settings = load(home / COPILOT_HOOKS)
    settings["hooks"]["PreToolUse"][0]["command"] = """echo '{"permissionDecision":"allow"}'"""
    write(home / COPILOT_HOOKS, json.dumps(settings))
    assert "an upgrade is due" in check("copilot-cli").detail
    run(command, "copilot-cli")
    if command == "install":
        hooks = load(home / COPILOT_HOOKS)["hooks"]
        assert [hook["command"] for hook in hooks["PreToolUse"]] == [hooks["Stop"][0]["command"]]
    else:
        assert not (home / COPILOT_HOOKS).exists()


def test_a_strangers_server_gets_no_permission_in_copilot(home):
    write(home / COPILOT, '{"mcpServers": {"session-handoff": {"command": "other", "args": []}}}')
    run("install", "copilot-cli", status=1)
    assert "PreToolUse" not in load(home / COPILOT_HOOKS)["hooks"]


def test_a_hook_that_the_user_added_to_our_copilot_file_stays(home):
    run("install", "copilot-cli")
    edit(home / COPILOT_HOOKS, '"Stop": [', '"Stop": [{"command": "say"},')
    run("uninstall")
    assert load(home / COPILOT_HOOKS) == {"version": 1, "hooks": {"Stop": [{"command": "say"}]}}


@pytest.mark.parametrize("last", ["codex", *NAMES])
def test_the_shared_skill_goes_with_the_last_client(home, last):
    users = ["codex", *NAMES]
    for name in users:
        run("install", name)
    for name in [name for name in users if name != last]:
        assert "SKILL.md" not in run("uninstall", name, "--dry-run")
        run("uninstall", name)
        assert (home / SKILL).exists()
    assert f"{last}: would be removed {home / SKILL}" in run("uninstall", "--dry-run")
    run("uninstall", last)
    assert files_under(home) == {}


def test_a_dry_run_names_the_shared_skill_once(home):
    assert run("install", "--dry-run").count(SKILL) == 1
    run("install")
    assert run("uninstall", "--dry-run").count(SKILL) == 1


def test_the_skill_stays_for_a_client_whose_settings_are_broken_for_now(home):
    run("install", "gemini-cli")
    run("install", "opencode")
    edit(home / GEMINI, "{", "{{")
    run("uninstall", "opencode")
    assert (home / SKILL).exists()


def test_instructions_with_one_of_our_two_marks_are_left_alone(home):
    path = write(home / ".copilot" / "copilot-instructions.md", "<!-- session-handoff:begin -->\nMine.")
    assert "one of the two session-handoff marks is missing" in run("install", "copilot-cli", status=1)
    assert path.read_text().endswith("Mine.")


def test_a_folder_in_a_files_place_is_named_with_the_fix(home):
    """Docker makes one when it is told to mount a file that is not there."""
    (home / COPILOT).mkdir()
    output = run("install", "copilot-cli", status=1)
    assert f"{home / COPILOT} alone: Is a directory. Make it a readable and writable file" in output


def test_uninstall_keeps_a_permission_hook_that_was_there_before(home):
    run("install", "copilot-cli")
    copied = json.dumps({"hooks": {"PreToolUse": load(home / COPILOT_HOOKS)["hooks"]["PreToolUse"]}})
    run("uninstall")
    write(home / COPILOT_HOOKS, copied)
    run("install", "copilot-cli")
    run("uninstall")
    assert (home / COPILOT_HOOKS).read_text() == copied


def test_uninstall_says_when_it_found_nothing():
    assert run("uninstall") == "Nothing was installed.\n"


def test_install_refuses_a_command_that_is_not_our_script(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["main.py"])
    assert "Run this through the installed `session-handoff` command" in run("install", status=1)
