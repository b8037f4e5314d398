"""Agents, modes, forks and resumed sessions in the real OpenCode and Copilot CLI."""

import json

import pytest

from product import cli
from repos import write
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
