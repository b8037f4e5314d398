"""The static opening is the SDK's own, and the quick paths stay light."""

import json
import sys

import pytest
from mcp.types.version import KNOWN_PROTOCOL_VERSIONS

from product import LEGACY, MODERN, Wire, cli
from repos import write
from transcripts import ClaudeTranscript

SDK_ALONE = """
import sys
from session_handoff_server.mcp.adapter import serve
from session_handoff_store.config import load_config
serve(load_config(), sys.stdin.buffer, sys.stdout.buffer)
"""
WITHOUT_SDK = """
import sys
from session_handoff_server.mcp import opening
opening._HEAD_START_SECONDS = 600
sys.modules.update(dict.fromkeys(["mcp", "pydantic", "typer", "git"]))
from session_handoff_cli.entry import serve
serve()
"""


def python(code):
    return [sys.executable, "-c", code]


def opening(server):
    try:
        return server.open(), server.request("tools/list")
    finally:
        server.close()


@pytest.mark.parametrize(
    "version",
    [
        pytest.param(each, marks=() if each >= LEGACY else pytest.mark.slow)
        for each in KNOWN_PROTOCOL_VERSIONS
    ],
)
def test_the_sdks_opening_is_given_without_any_heavy_import(version):
    static = opening(Wire(version=version, command=python(WITHOUT_SDK)))
    assert static == opening(Wire(version=version, command=python(SDK_ALONE)))
    assert len(static[1]["result"]["tools"]) == 3


def test_an_unknown_version_is_left_to_the_sdk():
    assert opening(Wire(version="2030-01-01"))[0]["result"]["protocolVersion"] == "2025-11-25"


@pytest.mark.slow
def test_a_first_line_that_is_no_json_costs_nothing():
    server = Wire()
    server.process.stdin.write(b"{\n")
    with server:
        assert len(server.request("tools/list")["result"]["tools"]) == 3


@pytest.mark.slow
def test_a_request_before_the_opening_is_refused_as_the_sdk_does():
    answers = []
    for command in (None, python(SDK_ALONE)):
        server = Wire(version=LEGACY, command=command)
        answers.append(server.request("tools/list"))
        server.close()
    assert "error" in answers[0]
    assert answers[0] == answers[1]


@pytest.mark.slow
def test_a_bug_in_a_tool_is_an_error_that_leaves_the_server_running(repo):
    with_a_bug = f"from session_handoff_store.checkpoints import Store\ndel Store.entries\n{SDK_ALONE}"
    with Wire(repo, command=python(with_a_bug)) as server:
        assert "AttributeError. Run `session-handoff doctor`." in server.error("memory_history")
        assert "result" in server.request("tools/list")


def test_the_sdk_takes_over_in_the_era_that_the_opening_chose():
    with Wire(version=MODERN) as server:
        server.version = "2025-11-25"
        hello = {
            "protocolVersion": server.version,
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        assert server.request("initialize", hello)["error"]["code"] == -32022


@pytest.fixture
def offered():
    """The server's instructions, and its tools by name."""
    hello, listed = opening(Wire())
    return hello["result"]["instructions"], {tool["name"]: tool for tool in listed["result"]["tools"]}


def test_the_tools_are_small(offered):
    _, tools = offered
    seen = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools.values()]
    assert len(json.dumps(seen).encode()) < 4400


def test_the_schema_lets_a_finished_task_leave_out_its_next_step(offered):
    _, tools = offered
    assert tools["memory_checkpoint"]["inputSchema"]["required"] == ["objective", "state_summary"]


def test_the_two_main_tools_are_loaded_up_front(offered):
    _, tools = offered
    assert [name for name, tool in tools.items() if "_meta" in tool] == ["memory_checkpoint", "memory_resume"]


def test_no_tool_destroys_anything_or_takes_unknown_arguments(offered):
    _, tools = offered
    assert not any(tool["annotations"]["destructiveHint"] for tool in tools.values())
    assert all(tool["inputSchema"]["additionalProperties"] is False for tool in tools.values())


@pytest.mark.parametrize(
    ("config", "code", "saves_push"),
    [
        ("sync_mode: pull", WITHOUT_SDK, False),
        ("auto_push: true", WITHOUT_SDK, True),
        ("sync_mode: pull-push", WITHOUT_SDK, True),
        ("sync_mode: pull-push", SDK_ALONE, True),
    ],
    ids=["pull", "auto_push", "pull-push", "by the SDK"],
)
def test_a_tool_that_may_use_the_network_says_so(home, config, code, saves_push):
    write(home / ".session-handoff" / "config.yaml", config)
    tools = opening(Wire(command=python(code)))[1]["result"]["tools"]
    assert {tool["name"]: tool["annotations"]["openWorldHint"] for tool in tools} == {
        "memory_checkpoint": saves_push,
        "memory_resume": True,
        "memory_history": False,
    }


def test_the_first_line_of_the_instructions_names_every_tool(offered):
    instructions, tools = offered
    first_line = instructions.split("\n")[0][:250]
    assert all(name in first_line for name in tools)


@pytest.mark.parametrize(
    ("event", "unwanted"), [("SessionStart", {"mcp", "typer"}), ("Stop", {"mcp", "typer", "pydantic", "git"})]
)
def test_the_hook_imports_only_what_it_needs(home, repo, event, unwanted):
    write(home / ".session-handoff" / "config.yaml", "max_tokens: 500")
    work = ClaudeTranscript(home, repo).edit("a.py").answer("Done.")
    payload = {"hook_event_name": event, "source": "clear", "cwd": str(repo), "session_id": "s"}
    stdin = json.dumps(payload | {"transcript_path": str(work.path)})
    log = cli("hook", stdin=stdin, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "session_handoff_clients.session" in imported
    assert not imported & unwanted
