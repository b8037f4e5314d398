"""Agents, modes, forks and resumed sessions in the real clients."""

import json
import os
import subprocess
import time
from dataclasses import replace

import pytest

from product import cli, cli_json
from repos import eventually, write
from samples import SNAPSHOT
from scripted_model import Call, Say

REMINDER = "your edits are in no checkpoint"
RULE = "No new dependencies."
PAST_THRESHOLD = 25_000


@pytest.fixture(autouse=True)
def installed(clients, home):
    write(home / ".session-handoff" / "config.yaml", "remind_at_tokens: 20000\n")
    cli("install")


@pytest.fixture
def thread(project, installed):
    snapshot = SNAPSHOT | {"thread": "export", "constraints": [RULE]}
    cli("checkpoint", "-", stdin=json.dumps(snapshot), cwd=project)


def tools_in(request):
    return {tool["function"]["name"] for tool in json.loads(request)["tools"]}


def test_opencodes_reminder_runs_as_the_users_agent(clients, home):
    opencode = clients["opencode"]
    agent = "---\nmode: primary\npermission:\n  bash: deny\n---\nYou run no commands.\n"
    write(home / ".config/opencode/agents/careful.md", agent)
    answers = [Say("Added.", PAST_THRESHOLD), Say("I will not save.", PAST_THRESHOLD)]
    first, _, reminded = opencode.open("--agent", "careful").ask("Add VAT", opencode.write("a.py"), *answers)
    assert REMINDER in reminded
    assert "You run no commands." in reminded
    assert "bash" not in tools_in(reminded)
    assert tools_in(reminded) == tools_in(first)


@pytest.mark.usefixtures("thread")
def test_an_opencode_fork_is_briefed_once_and_a_run_is_reminded_once_a_person_goes_on(clients):
    opencode = clients["opencode"]
    assert len(opencode.run("continue", opencode.write("a.py"), Say("Added.", PAST_THRESHOLD))) == 2
    answers = [Say("There are two.", PAST_THRESHOLD), Say("I will not save.", PAST_THRESHOLD)]
    assert [each.count(REMINDER) for each in opencode.reopen().ask("Explain it", *answers)] == [0, 1]
    [forked] = opencode.run("--continue --fork another way", Say("Tried."))
    assert "There are two." in forked
    assert forked.count(RULE) == 1
    assert "while this session was idle" not in forked


@pytest.mark.usefixtures("thread")
def test_copilot_shows_our_line_and_has_the_rules_after_a_resume_and_a_fork(clients):
    copilot = clients["copilot"]
    copilot.allowed += ("--silent",)
    assert copilot.run("continue", Say("Begun."))[0].count(RULE) == 1
    assert "Begun." in copilot.output
    assert "Session Handoff" not in copilot.output  # A script does not get our line.
    copilot.allowed = ()
    chat = copilot.reopen()
    [resumed] = chat.ask("go on", Say("Going on."))
    assert "Session Handoff: restored the rules of the thread" in chat.shown()
    chat.window.enter("/fork")
    chat.window.wait_for("Forked from")
    [forked] = chat.ask("another way", Say("Tried."))
    for request in (resumed, forked):
        assert "Begun." in request
        assert request.count(RULE) == 1
        assert "## Next step" not in request


def test_copilots_approved_plan_and_the_end_of_its_autopilot_run_are_told(clients, model, project):
    copilot = clients["copilot"]
    window = copilot.open("--plan", "--allow-all").window
    plan = Call("exit_plan_mode", {"summary": "Tax the books at 7%", "recommendedAction": "autopilot"})
    model.load([plan, copilot.write("a.py"), Call("task_complete", {"summary": "The books are taxed."})])
    window.enter("Add VAT")
    window.wait_for("Accept plan")
    window.press("Enter")
    window.wait_until(lambda screen: "The books are taxed." in screen and copilot.busy_text not in screen)
    window.enter(copilot.exit_command)
    window.wait_for_exit()
    briefing = cli("resume", cwd=project).stdout
    assert "approved" in briefing
    assert "Tax the books at 7%" in briefing
    assert "The books are taxed." in briefing
    assert "cut off" not in briefing


def test_geminis_approved_plan_is_told_and_it_is_not_asked_to_save_in_plan_mode(clients, model, project):
    gemini = clients["gemini"]
    chat = gemini.open()
    chat.ask("Add VAT", gemini.write("a.py"), Say("Added."))
    draft = Call("write_file", {"file_path": "vat.md", "content": "Tax the books at 7%"})
    assert len(chat.ask("/plan Plan the books", draft, Say("Drafted.", PAST_THRESHOLD))) == 2

    answers = [Say("Begun.", PAST_THRESHOLD), Say("I will not save.", PAST_THRESHOLD)]
    model.load([Call("exit_plan_mode", {"plan_filename": "vat.md"}, tokens=PAST_THRESHOLD), *answers])
    chat.window.enter("Go ahead")
    chat.window.wait_for("Yes, automatically accept edits")
    chat.window.press("Enter")
    chat.window.wait_for("I will not save.")
    assert [each.count(REMINDER) for each in model.requests] == [0, 0, 1]
    briefing = cli("resume", cwd=project).stdout
    assert "approved" in briefing
    assert "Tax the books at 7%" in briefing
    assert "Files edited: a.py\n" in briefing


def test_a_session_that_codex_imports_from_claude_code_is_no_new_work(claude, codex, project):
    done = claude.tool("memory_checkpoint", **SNAPSHOT, done=True)
    claude.run("Repair the login form", claude.write("login.py"), done, Say("Repaired."))
    with codex.app_server() as request:
        found = request("externalAgentConfig/detect", {"includeHome": True})["items"]
        sessions = [item for item in found if item["itemType"] == "SESSIONS"]
        request("externalAgentConfig/import", {"migrationItems": sessions}, until="import/completed")
    assert cli_json("threads", cwd=project)["threads"] == []

    codex.allowed += ("resume", "--last")
    assert "Repair the login form" in codex.run("Add VAT", codex.write("tax.py"), Say("Added."))[0]
    assert [each["objective"] for each in cli_json("threads", cwd=project)["threads"]] == ["Add VAT"]


def test_a_rollout_that_codex_has_compressed_is_read(codex, project, home):
    codex.run("Add VAT", codex.write("tax.py"), Say("Added."))
    [rollout] = home.glob(".codex/sessions/**/*.jsonl")
    os.utime(rollout, (time.time() - 8 * 86400,) * 2)  # It compresses those that are a week old.
    with codex.app_server() as request:
        request("rollout/compress")
        eventually(lambda: not rollout.exists())
    assert "- Add VAT\nFiles edited: tax.py" in cli("resume", cwd=project).stdout


def test_claude_code_in_the_background_is_reminded(claude, model, project):
    answer = claude.once_recorded("Files edited: a.py", Say("Added.", PAST_THRESHOLD))
    model.load([replace(claude.write("a.py"), tokens=PAST_THRESHOLD), answer])
    # By default it may edit only in a worktree of its own.
    in_place = ("--settings", json.dumps({"worktree": {"bgIsolation": "none"}}))
    try:
        subprocess.run(claude.terminal_command("--bg", "Add VAT", *in_place), cwd=project, check=True)
        eventually(lambda: any(REMINDER in each for each in model.requests), seconds=60)
    finally:
        subprocess.run(["claude", "daemon", "stop", "--any"], check=True)  # Each home has its own.
