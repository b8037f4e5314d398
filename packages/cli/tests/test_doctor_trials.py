"""The doctor names each way in which a client fails to run us, and passes once its fix is followed."""

import json
import os

import pytest

from product import SCRIPT, cli, hook
from repos import posix_only, stand_in, write
from session_handoff_cli import _hook_trial
from session_handoff_cli._doctor import (
    _client_check,
    _clients_are_set_up,
    _hooks_have_not_failed,
    _hooks_work,
)
from session_handoff_cli._install.installer import install, uninstall
from session_handoff_clients.registry import CLIENTS
from session_handoff_server.hooks.answer import answer

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
# Python runs this at its start. It breaks a module that only a session's start needs.
BREAKS_THE_START = "import sys; sys.modules['session_handoff_server.session_start'] = None"


def set_up(name, script=SCRIPT, *, hooks=True):
    install(CLIENTS[name].setup(), str(script), hooks=hooks, dry_run=False)


def check_of(name):
    return _client_check(CLIENTS[name])


def trial_of(name):
    [check] = _hooks_work([CLIENTS[name]])
    return check


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "setting", "words"),
    [
        ("claude-code", {"disableAllHooks": True}, "`disableAllHooks` turns the hooks off, so remove it"),
        ("codex", "[features]\nhooks = false\n", "`hooks = false`. Remove that line"),
        ("gemini-cli", {"hooksConfig": {"enabled": False}}, "`hooksConfig.enabled` is false. Remove it"),
        ("gemini-cli", {"hooksConfig": {"disabled": [f"{SCRIPT} hook"]}}, "`hooksConfig.disabled` lists"),
        ("gemini-cli", {"mcp": {"excluded": ["session-handoff"]}}, "`mcp.excluded` lists"),
        ("gemini-cli", {"mcp": {"allowed": ["other"]}}, "`mcp.allowed` lacks"),
    ],
)
def test_a_clients_own_switch_is_named_until_it_is_removed(name, setting, words):
    set_up(name)
    path = CLIENTS[name].home() / ("config.toml" if name == "codex" else "settings.json")
    sound = path.read_text()
    write(path, sound + setting if isinstance(setting, str) else json.dumps(json.loads(sound) | setting))
    check = check_of(name)
    assert not check.ok
    assert words in check.detail
    assert str(path) in check.detail
    write(path, sound)
    assert check_of(name).ok


def test_a_switch_that_stops_nothing_of_ours_is_no_fault(home):
    settings = {"hooksConfig": {"enabled": False}, "mcp": {"allowed": ["session-handoff"], "excluded": ["a"]}}
    write(home / ".gemini" / "settings.json", json.dumps(settings))
    set_up("gemini-cli", hooks=False)
    check = check_of("gemini-cli")
    assert (check.ok, check.notice) == (True, True)
    assert "no hooks" in check.detail


def test_claude_codes_early_list_of_servers_is_named_and_install_writes_there(home):
    set_up("claude-code")
    early = write(home / ".claude" / ".config.json", "{}")
    assert f"not registered ({early}). Run `session-handoff install" in check_of("claude-code").detail
    set_up("claude-code")
    assert check_of("claude-code").ok
    uninstall(CLIENTS["claude-code"].setup(), dry_run=False)
    assert early.read_text() == "{}"
    assert not (home / ".claude.json").exists()


@pytest.mark.parametrize(
    ("file", "sound", "broken", "words"),
    [
        (".claude/settings.json", '"SessionStart"', '"Later"', "the SessionStart hook is missing"),
        (".claude.json", '"mcp"', '"serve"', "runs another command, so remove that entry"),
        (".claude.json", '"mcpServers"', "mcpServers", "cannot be read (Expecting property name"),
    ],
)
def test_a_damaged_file_fails_its_client_even_when_another_is_set_up(home, file, sound, broken, words):
    set_up("codex")
    set_up("claude-code")
    write(home / file, (home / file).read_text().replace(sound, broken))
    [check, *_] = _clients_are_set_up([(each, _client_check(each)) for each in CLIENTS.values()])
    assert not check.ok
    assert words in check.detail
    assert str(home / file) in check.detail


def test_the_variable_that_turns_our_hooks_off_is_a_note(monkeypatch):
    assert list(_hooks_work([])) == []
    monkeypatch.setenv("SESSION_HANDOFF_HOOKS", "off")
    [check] = _hooks_work([])
    assert (check.ok, check.notice) == (True, True)
    assert "SESSION_HANDOFF_HOOKS is off" in check.detail


@posix_only
@pytest.mark.parametrize(
    ("command", "cause"), [(["sleep", "60"], "gave no answer"), (["/"], "cannot start (Permission denied)")]
)
def test_a_hook_that_hangs_or_cannot_start_is_named(monkeypatch, command, cause):
    monkeypatch.setattr(_hook_trial, "_SECONDS", 0.1)
    assert cause in _hook_trial.hook_fault(CLIENTS["codex"], command)


def test_a_client_that_was_never_set_up_is_a_note_once_another_is(home):
    def verdict():
        [check, *_] = _clients_are_set_up([(each, _client_check(each)) for each in CLIENTS.values()])
        assert "Run `session-handoff install claude-code`" in check.detail
        return check.ok, check.notice

    (home / ".claude").mkdir()
    assert verdict() == (False, False)
    set_up("codex")
    assert verdict() == (True, True)
    set_up("claude-code")
    (home / ".claude.json").unlink()  # Its hooks are still there, so this is a broken set-up.
    assert verdict() == (False, False)


@posix_only
@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.slow
def test_a_missing_program_and_a_failing_hook_are_named_until_mended(name, home, tmp_path, monkeypatch):
    CLIENTS[name].home().mkdir(parents=True)
    script = tmp_path / "bin" / "session-handoff"
    set_up(name, script)
    assert f"{script} no longer exists. Run `session-handoff install {name}`" in check_of(name).detail

    stand_in(script.parent, script.name, "echo 'No Python here' >&2; exit 127")
    check = trial_of(name)
    assert not check.ok
    assert "status 127 (No Python here)" in check.detail
    assert f"`session-handoff install {name}`" in check.detail

    set_up(name)
    before = files_in(home)
    monkeypatch.setenv(
        "PYTHONPATH", str(write(tmp_path / "site" / "sitecustomize.py", BREAKS_THE_START).parent)
    )
    check = trial_of(name)
    assert not check.ok
    assert "reinstall or upgrade" in check.detail
    assert "ModuleNotFoundError: import of session_handoff_server.session_start" in check.detail

    monkeypatch.delenv("PYTHONPATH")
    assert trial_of(name).ok
    assert files_in(home) == before


def test_a_hook_that_cannot_read_its_event_stays_quiet_and_logs_a_masked_traceback(home):
    def read(payload):
        raise KeyError(f"token={TOKEN} {'x ' * 5000}")

    codex = CLIENTS["codex"]
    assert answer({}, codex._replace(dialect=codex.dialect._replace(read=read))) is None
    log = (home / ".session-handoff" / "hook-failures" / "codex.log").read_text()
    assert "KeyError: 'token=[REDACTED]" in log
    assert TOKEN not in log
    assert len(log) <= 5000

    [check] = _hooks_have_not_failed()
    assert "KeyError" in check.detail
    os.utime(home / ".session-handoff" / "hook-failures" / "codex.log", (0, 0))
    assert list(_hooks_have_not_failed()) == []


@pytest.mark.slow
def test_the_doctor_shows_the_traceback_of_a_real_sessions_hook(home, repo, tmp_path):
    set_up("claude-code")
    broken = {"PYTHONPATH": str(write(tmp_path / "site" / "sitecustomize.py", BREAKS_THE_START).parent)}
    assert "Run `session-handoff doctor`" in hook("SessionStart", repo, env=broken)["systemMessage"]
    output = cli("doctor").stdout
    assert "ok    hook: Claude Code's runs" in output
    assert "note  hook log: Claude Code's hook failed on " in output
    assert "\n      ModuleNotFoundError: import of session_handoff_server.session_start" in output


@pytest.mark.parametrize("name", CLIENTS)
def test_a_set_up_without_hooks_has_none_to_try(name):
    set_up(name, hooks=False)
    assert list(_hooks_work([CLIENTS[name]])) == []
