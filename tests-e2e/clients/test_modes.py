"""Agents, modes, forks and resumed sessions in the real OpenCode and Copilot CLI."""

import json

import pytest

from product import cli
from repos import write
from scripted_model import Say

REMINDER = "your edits are in no checkpoint"
PAST_THRESHOLD = 25_000


@pytest.fixture(autouse=True)
def installed(clients, home):
    write(home / ".session-handoff" / "config.yaml", "remind_at_tokens: 20000\n")
    cli("install")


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
