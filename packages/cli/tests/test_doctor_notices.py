"""What the doctor says of a client's set-up that is sound but unfinished."""

import subprocess
import sys
from pathlib import Path

import pytest

from repos import write
from session_handoff_cli._doctor import _client_check
from session_handoff_cli._install.installer import install
from session_handoff_clients.registry import CLIENTS

SCRIPT = str(Path(sys.executable).with_name("session-handoff"))
PLACES = ["session_start:0:0", "session_start:1:0", "stop:0:0", "user_prompt_submit:0:0", "session_end:0:0"]


@pytest.fixture
def config(home):
    install(CLIENTS["codex"].setup(), SCRIPT, hooks=True, dry_run=False)
    return home / ".codex" / "config.toml"


def trust(config, places):
    hooks = config.with_name("hooks.json")
    records = [f"[hooks.state.'{hooks}:{place}']\ntrusted_hash = 'sha256:0'\n" for place in places]
    write(config, config.read_text() + "".join(records))


def notice():
    check = _client_check(CLIENTS["codex"])
    assert check.ok
    return check.detail if check.notice else None


@pytest.mark.slow
def test_untrusted_hooks_are_a_notice_and_the_doctor_still_exits_0(config):
    output = subprocess.check_output([SCRIPT, "doctor"], text=True)
    assert "note  codex: server and hooks registered. The hooks are not trusted yet." in output


def test_one_untrusted_hook_is_enough_for_the_notice(config):
    trust(config, PLACES[:-1])
    assert "not trusted yet" in notice()


def test_trusted_hooks_need_no_notice(config):
    trust(config, PLACES)
    assert notice() is None


def test_another_handoff_skill_is_named(home, config):
    skill = write(home / ".codex" / "skills" / "handoff" / "SKILL.md", "Mine")
    assert f"in the way of ours. Rename {skill.parent}" in notice()


def test_a_variable_that_is_not_forwarded_is_named(config):
    write(config, config.read_text().replace('"HTTPS_PROXY", ', ""))
    assert "HTTPS_PROXY. Run `session-handoff install codex`" in notice()
