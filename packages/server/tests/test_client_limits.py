"""What shared code makes up for, where a client drops a hook's text, runs no hook or gives no id."""

import json
import os
import subprocess
import sys
import time

import pytest

from product import SCRIPT, Wire, cli
from repos import write
from samples import SNAPSHOT
from transcripts import WRITERS, ClaudeTranscript, CopilotTranscript, GeminiTranscript, OpenCodeTranscript
from use_cases import hear, resume, save, save_in, told, unsaved

NEWER_CLIENTS = [GeminiTranscript, OpenCodeTranscript, CopilotTranscript]


def test_after_a_clear_gemini_is_briefed_with_its_first_prompt_and_the_user_is_told_only_then(home, repo):
    save(repo, thread="export")
    session = GeminiTranscript(home, repo)
    assert hear(session, "clear") == ("", "")
    first = hear(session, "prompt")
    assert "Ship the export" in first.context
    assert "loaded `export`" in first.screen
    assert hear(session, "prompt") == ("", "")


@pytest.mark.parametrize("writer", [GeminiTranscript, CopilotTranscript])
def test_without_a_hook_after_a_compaction_the_rules_come_with_the_next_prompt(writer, home, repo):
    session = writer(home, repo).ask("Build the export")
    save_in(session, thread="export", constraints=["No new dependencies."])
    assert hear(session, "prompt").context == ""
    for _ in range(2):
        session.compact().answer("x" * 500_000)
        assert "No new dependencies." in hear(session, "prompt").context
        assert hear(session, "prompt").context == ""


def test_a_new_session_in_a_window_that_held_another_follows_a_clear(home, repo):
    for window, task in (("left", "Build the CSV export"), ("right", "Repair the login form")):
        session = OpenCodeTranscript(home, repo)
        hear(session, window=window)
        session.ask(task).edit(f"{window}.py").answer("Begun.")
    assert "Build the CSV export" in hear(OpenCodeTranscript(home, repo), window="left").lead
    assert "Repair the login form" in hear(OpenCodeTranscript(home, repo), window="new").lead


@pytest.mark.parametrize("writer", WRITERS)
def test_our_own_reminder_is_never_the_users_words(writer, home, repo):
    session = writer(home, repo).ask("Add VAT").edit("tax.py").answer("Done.", tokens=150_000)
    reminder = hear(session, "stop").context
    assert "memory_checkpoint" in reminder
    session.ask(reminder)
    assert "your edits are in no checkpoint" not in resume(repo).briefing


def test_a_briefing_in_front_of_a_scripted_gemini_prompt_is_not_the_users_words(home, repo):
    GeminiTranscript(home, repo).ask("<hook_context>Handoff for x</hook_context>\n\nAdd VAT").edit("tax.py")
    assert told(repo)[1] == "Add VAT"


@pytest.mark.parametrize("writer", NEWER_CLIENTS)
def test_an_answer_to_the_agents_question_comes_with_the_question(writer, home, repo):
    writer(home, repo).ask("Add VAT").question("Which rate?", "The reduced one").edit("tax.py")
    assert all(words in unsaved(repo) for words in ("Which rate?", "The reduced one"))


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Output: Exit Code: 3\nall fine\nProcess Group PGID: 7", "ok"),
        ("Output: x\nSignal: 9\nProcess Group PGID: 7", "outcome unknown"),
        ("Command moved to background (PID: 7).", "outcome unknown"),
        ("Command was automatically cancelled because it exceeded the timeout", "outcome unknown"),
    ],
)
def test_a_gemini_command_is_ok_only_if_it_was_seen_to_end_well(home, repo, output, outcome):
    GeminiTranscript(home, repo).edit("tax.py").tool("run_shell_command", {"command": "make"}, output)
    assert any(line.startswith(f"Ran ({outcome}") for line in told(repo))


def test_a_slow_copilot_command_is_followed_to_its_end(home, repo):
    work = CopilotTranscript(home, repo).edit("tax.py")
    work.tool("bash", {"command": "make"}, "<command with shellId: 4 is still running>")
    assert "Ran (outcome unknown: it went to the background): make" in told(repo)
    work.tool("read_bash", {"shellId": "4"}, "No rule.", shellExecution={"exitCode": 2})
    assert "Ran (failed, exit 2): make" in told(repo)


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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows the client's process")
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
def test_a_hook_loads_nothing_of_a_client_that_the_user_does_not_have(home, repo, occasion):
    session = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").answer("Done.")
    done = cli("hook", stdin=json.dumps(session.hook_input(occasion)), env={"PYTHONVERBOSE": "1"})
    imported = {line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")}
    readers = {name.split(".")[-2] for name in imported if name.endswith((".transcript", ".hooks", ".setup"))}
    assert readers == {"_claude_code"}
    assert "sqlite3" not in imported
