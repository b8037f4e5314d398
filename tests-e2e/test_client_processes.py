"""What a client's own process, or the server's, reveals of who is calling."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from product import SCRIPT, Wire, cli
from repos import write
from samples import SNAPSHOT
from session_handoff_clients.registry import CLIENTS
from transcripts import (
    ClaudeTranscript,
    CodexTranscript,
    CopilotTranscript,
    GeminiTranscript,
    OpenCodeTranscript,
)
from use_cases import hear, resume


@pytest.mark.parametrize(
    ("writer", "name"), [(GeminiTranscript, "gemini-cli-mcp-client"), (OpenCodeTranscript, "opencode")]
)
def test_a_caller_without_an_id_is_the_session_that_waits_for_our_tool(writer, name, home, repo):
    writer(home, repo).ask("Repair the login form").edit("login.py")
    own = writer(home, repo).ask("Add VAT").edit("tax.py").tool("session-handoff_memory_resume", {}, None)
    with Wire(repo, name=name) as wire:
        briefing = wire.ok("memory_resume", {})["briefing"]
        assert wire.ok("memory_checkpoint", SNAPSHOT)
    assert ("login form" in briefing, "Add VAT" in briefing) == (True, False)
    assert resume(repo).source_client == own.client


def test_a_session_that_died_in_our_call_long_ago_is_not_the_caller(home, repo):
    dead = GeminiTranscript(home, repo).ask("Add VAT").edit("tax.py").tool("memory_resume", {}, None)
    os.utime(dead.path, (time.time() - 600,) * 2)
    with Wire(repo, name="gemini-cli-mcp-client") as wire:
        assert "Add VAT" in wire.ok("memory_resume", {})["briefing"]


@pytest.mark.parametrize(("name", "is_its_own"), [("copilot-cli", True), ("another-client", False)])
def test_only_copilots_own_server_takes_its_session_from_the_environment(
    home, repo, monkeypatch, name, is_its_own
):
    monkeypatch.setenv(
        "COPILOT_AGENT_SESSION_ID", CopilotTranscript(home, repo).ask("Add VAT").edit("tax.py").id
    )
    with Wire(repo, name=name) as wire:
        assert wire.ok("memory_resume", {})["has_unsaved_work"] != is_its_own


@pytest.mark.skipif(sys.platform == "win32", reason="the client's process is not looked at")
@pytest.mark.parametrize("writer", [GeminiTranscript, CopilotTranscript])
def test_a_scripted_run_is_known_by_its_process(writer, home, repo, tmp_path):
    def run_hook(occasion):
        program = write(tmp_path / session.client, "import subprocess, sys; subprocess.run(sys.argv[2:])")
        command = [sys.executable, program, "-p", SCRIPT, "hook", "--client", session.client]
        return subprocess.check_output(command, input=json.dumps(session.hook_input(occasion)), text=True)

    ClaudeTranscript(home, repo).ask("Repair the login form").edit("login.py").answer("Begun.")
    session = writer(home, repo)
    assert "login form" in run_hook("startup")
    session.ask("Write the release notes").edit("NEWS").answer("Done.", tokens=150_000)
    assert run_hook("stop") == ""
    assert "Repair the login form" in hear(ClaudeTranscript(home, repo)).lead


@pytest.mark.parametrize("occasion", ["startup", "prompt", "stop"])
def test_a_hook_loads_no_reader_of_a_client_that_the_user_does_not_have(home, repo, occasion, monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # Coverage.py loads sqlite3 itself.
    session = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").answer("Done.")
    done = cli("hook", stdin=json.dumps(session.hook_input(occasion)), env={"PYTHONVERBOSE": "1"})
    imported = {line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")}
    readers = {name.split(".")[-2] for name in imported if name.endswith(".transcript")}
    assert readers == {"claude_code"}
    assert not {"sqlite3", "psutil"} & imported


@pytest.mark.parametrize("occasion", ["prompt", "stop"])
def test_a_turn_of_codex_asks_about_no_process(home, repo, occasion):
    session = CodexTranscript(home, repo).ask("Add VAT").edit("tax.py").answer("Done.")
    done = cli("hook", stdin=json.dumps(session.hook_input(occasion)), env={"PYTHONVERBOSE": "1"})
    assert "import 'session_handoff_clients.codex'" in done.stderr
    assert "import 'psutil'" not in done.stderr


@pytest.fixture
def start_under(home, repo, monkeypatch):
    """The event of a start, when psutil shows a client that runs the hook through a shell."""

    def start_under(writer, command, *, terminal="/dev/ttys001", started_at=1, error=None):
        class Process:
            def __init__(self, pid):
                self.pid = pid

            def __hash__(self):
                return hash((self.pid, started_at))

            def ppid(self):
                return -1

            def cmdline(self):
                if error:
                    raise error
                return command.split() if self.pid == -1 else ["/bin/zsh", "-c", "session-handoff hook"]

            def terminal(self):
                return terminal

        monkeypatch.setattr(psutil, "Process", Process)
        return CLIENTS[writer.client].dialect.read(writer(home, repo).hook_input("startup"))

    return start_under


@pytest.mark.skipif(sys.platform == "win32", reason="the client's process is not looked at")
def test_windows_and_scripts_are_told_apart_by_what_psutil_shows(start_under):
    for writer, program in [(GeminiTranscript, "node /opt/bin/gemini"), (CopilotTranscript, "copilot")]:
        first = start_under(writer, program)
        assert first.window
        assert not first.is_scripted
        assert start_under(writer, program).window == first.window
        assert start_under(writer, program, started_at=2).window != first.window
        assert start_under(writer, f"{program} -p hello").is_scripted
        assert start_under(writer, program, terminal=None).is_scripted
        assert not start_under(writer, f"{program} --acp", terminal=None).is_scripted
    assert start_under(CodexTranscript, "codex --no-daemon").window
    assert start_under(CodexTranscript, "codex app-server").window is None


@pytest.mark.parametrize("error", [psutil.AccessDenied(), psutil.NoSuchProcess(7), PermissionError(), None])
def test_a_process_that_cannot_be_seen_counts_as_unknown(start_under, error):
    for writer in (GeminiTranscript, CopilotTranscript, CodexTranscript):
        event = start_under(writer, "", error=error)
        assert (event.kind, event.window, event.is_scripted) == ("started", None, False)
