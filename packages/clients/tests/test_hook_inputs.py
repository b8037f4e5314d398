"""What a client's hook makes of its input, and of the processes above it."""

import shlex
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from session_handoff_clients import hooks
from session_handoff_clients.registry import CLIENTS
from transcripts import CopilotTranscript


@pytest.fixture(autouse=True)
def no_client_above(monkeypatch):
    monkeypatch.setattr(hooks, "client_process", lambda: None)


@pytest.mark.parametrize(
    ("client", "name"),
    [("copilot-cli", "SessionEnd"), ("copilot-cli", "ErrorOccurred"), ("gemini-cli", "SessionEnd")],
)
def test_an_end_or_an_error_is_a_stop(client, name, tmp_path):
    event = CLIENTS[client].dialect.read({"hook_event_name": name, "session_id": "s1", "cwd": str(tmp_path)})
    assert (event.kind, event.session_id, event.folder) == ("stopped", "s1", tmp_path)


@pytest.mark.parametrize(
    ("client", "payload"),
    [
        ("copilot-cli", {"hook_event_name": "Stop", "agent_id": "a-subagent"}),
        ("copilot-cli", {"hook_event_name": "PreCompact"}),
        ("gemini-cli", {"hook_event_name": "PreCompress"}),
        ("opencode", {"event": "forked"}),
    ],
)
def test_a_subagents_event_or_an_unknown_one_is_passed_over(client, payload):
    assert CLIENTS[client].dialect.read(payload | {"session_id": "s1"}) is None


def test_a_resumed_gemini_session_is_not_read_from_the_file_that_its_hook_names():
    payload = {"hook_event_name": "SessionStart", "source": "resume", "transcript_path": "unused.jsonl"}
    event = CLIENTS["gemini-cli"].dialect.read(payload | {"session_id": "s1"})
    assert (event.kind, event.session_id, event.transcript) == ("resumed", "s1", "")


def test_copilots_turn_ends_within_a_second_though_its_transcript_never_catches_up(home, repo, monkeypatch):
    payload, waits = CopilotTranscript(home, repo).ask("Add VAT").hook_input("stop"), []
    payload["timestamp"] = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    monkeypatch.setattr(time, "sleep", waits.append)
    assert CLIENTS["copilot-cli"].dialect.read(payload).kind == "turn_ended"
    assert 0 < sum(waits) < 1


@pytest.mark.skipif(sys.platform == "win32", reason="No process is looked at there.")
@pytest.mark.parametrize(("shells", "is_found"), [(3, True), (4, False)])
def test_the_client_is_looked_for_behind_only_a_few_shells(shells, is_found):
    code = "from session_handoff_clients.hooks import client_process; print(client_process() is not None)"
    command = [sys.executable, "-c", code]
    for _ in range(shells):
        command = ["sh", "-c", f"{shlex.join(command)}; true"]  # With a step to come, the shell stays.
    assert subprocess.check_output(command, text=True) == f"{is_found}\n"
