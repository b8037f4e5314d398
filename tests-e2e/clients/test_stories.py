"""Gemini CLI, OpenCode and Copilot CLI. They are slow to start, so each test is a story of several steps."""

import json
import shlex
from dataclasses import replace
from itertools import takewhile

import pytest

from product import SCRIPT, cli, cli_json
from repos import write
from samples import SNAPSHOT
from scripted_model import Limit, Say

USER_SAID = "The user said, oldest first (later words win):"
NOTE = "while this session was idle"
REMINDER = "your edits are in no checkpoint"
# Far above what a step reports by default, and far below where any client compacts by itself.
THRESHOLD, PAST_THRESHOLD = 20_000, 25_000


@pytest.fixture(params=["gemini", "opencode", "copilot"])
def client(request, clients):
    return clients[request.param]


@pytest.fixture
def low_threshold(home):
    write(home / ".session-handoff" / "config.yaml", f"remind_at_tokens: {THRESHOLD}\n")


def save(client, **changes):
    return client.tool("memory_checkpoint", **SNAPSHOT | changes)


def save_from_the_shell(project, **changes):
    cli("checkpoint", "-", stdin=json.dumps(SNAPSHOT | changes), cwd=project)


def next_step(text):
    return f"## Next step\\n{text}"


def what_the_user_said(project):
    """The user's words, as the next session is told them."""
    after_heading = cli("resume", cwd=project).stdout.split(f"{USER_SAID}\n")[1].splitlines()
    listed = takewhile(lambda line: line.startswith(("- ", "  ")), after_heading)
    return [line.removeprefix("- ") for line in listed if line.startswith("- ")]


def test_a_window_is_briefed_saves_unasked_and_is_briefed_again_after_a_clear(client, project, home):
    settings = home / client.settings
    original = settings.read_text()
    cli("install")
    assert "session-handoff" in settings.read_text()
    save_from_the_shell(project, thread="export")

    chat = client.open()
    steps = [
        client.write("tax.py"),
        save(client, thread="export", next_step="Release it."),
        Say("Safe to clear."),
    ]
    assert chat.ask("continue", *steps)[0].count(next_step("Test it.")) == 1
    assert cli_json("show", cwd=project)["source_client"] == client.name

    save_from_the_shell(project, thread="login", next_step="Renew the cookie.")  # Newer, but another task.
    chat.clear("Safe to clear.")
    first, *_, last = chat.ask(
        "go on", client.write("rates.py"), client.tool("memory_resume", thread="export"), Say("Read.")
    )
    assert first.count(next_step("Release it.")) == 1
    assert "Safe to clear." not in first
    assert last.count("Release it.") > first.count("Release it.")
    assert "Unsaved work" not in last
    assert "Files edited: rates.py" in cli("resume", "export", cwd=project).stdout

    [request] = chat.ask(f"{client.skill} finish the tax rules", Say("Noted."))
    assert "If the user named a goal along with this skill" in request
    assert "finish the tax rules" in request

    chat.quit()
    cli("uninstall")
    assert settings.read_text() == original


def test_work_passes_through_limits_in_both_directions_and_the_first_window_is_told_once(
    client, other, project
):
    cli("install")
    write(project / "check.sh", "echo 'FAILED test_books - assert 19 == 7'; exit 3\n")
    task, rule = "Add the reduced VAT rate", "Never change the public API of invoices"
    other.run(task, other.write("tax.py"), Limit())

    chat = client.open()
    work = [client.write("rates.py"), client.write("books.py"), client.shell("sh check.sh")]
    told = chat.ask(rule, *work, Limit())[0]
    assert f"extracted from a {other.name} transcript" in told
    assert f"{USER_SAID}\\n- {task}" in told
    assert "Files edited: tax.py" in told

    told = other.run("continue", save(other, next_step="Announce it."), Say("Saved."))[0]
    assert f"{client.name} transcript" in told
    assert f"- {task}" in told
    assert f"- {rule}" in told
    assert "Files edited: books.py, rates.py" in told
    assert "Ran (failed, exit 3): sh check.sh" in told
    assert "output: FAILED test_books - assert 19 == 7" in told
    assert told.count("cut off by a usage limit") == 2

    [first] = chat.ask("where are we?", Say("Nearly there."))
    assert first.count(NOTE) == 1
    assert next_step("Announce it.") in first
    # A request holds the whole conversation, so a second note would make two.
    [second] = chat.ask("and now?", Say("Still nearly there."))
    assert second.count(NOTE) == 1

    chat.quit()
    other.run("continue", save(other, next_step="Celebrate."), Say("Saved."))
    [resumed] = client.reopen().ask("any news", Say("Good news."))
    assert "Still nearly there." in resumed
    assert resumed.count(next_step("Celebrate.")) == 1


@pytest.mark.usefixtures("low_threshold")
def test_a_long_session_is_reminded_once(client, project):
    cli("install")
    prompts = ["Add the tax module", "Explain the rates", "Add the books"]

    chat = client.open()
    # At a limit the agent could not save, so the reminder must wait for the next turn.
    chat.ask(prompts[0], replace(client.write("tax.py"), tokens=PAST_THRESHOLD), Limit())
    answers = [Say("There are two.", PAST_THRESHOLD), Say("I will not save.", PAST_THRESHOLD)]
    requests = chat.ask(prompts[1], *answers)
    assert [request.count(REMINDER) for request in requests] == [0, 1]
    edit = replace(client.write("books.py"), tokens=PAST_THRESHOLD)
    requests = chat.ask(prompts[2], edit, Say("Added books.", PAST_THRESHOLD))
    assert [request.count(REMINDER) for request in requests] == [1, 1]

    assert what_the_user_said(project) == prompts


@pytest.mark.usefixtures("low_threshold")
def test_a_scripted_run_is_briefed_and_saves_but_is_not_reminded(client, project):
    cli("install")
    save_from_the_shell(project)
    script = [
        save(client, next_step="Release it."),
        client.write("tax.py"),
        client.tool("memory_resume"),
        Say("The answer is 42.", PAST_THRESHOLD),
    ]
    requests = client.run("Add the tax module", *script)
    assert requests[0].count(next_step("Test it.")) == 1
    assert requests[-1].count("Release it.") > requests[-2].count("Release it.")
    assert "Unsaved work" not in requests[-1]
    assert len(requests) == len(script)
    assert "The answer is 42." in client.output
    assert "Files edited: tax.py" in cli("resume", cwd=project).stdout

    client.run("Add the rates", client.write("rates.py"), Limit())
    assert what_the_user_said(project) == ["Add the rates"]
    # A scripted Gemini CLI records no error.
    ending = "in mid-turn" if client.name == "gemini-cli" else "by a usage limit"
    assert f"cut off {ending}" in cli("resume", cwd=project).stdout


def test_a_save_from_the_agents_shell_covers_its_own_work_and_no_other_windows(client, claude, project):
    cli("install")
    claude.run("Add the rates", claude.write("rates.py"), Limit())
    snapshot = shlex.quote(json.dumps(SNAPSHOT | {"thread": "export"}))
    saving = client.shell(f"echo {snapshot} | session-handoff checkpoint -")
    client.run("Write the export", client.write("export.py"), saving, Say("Saved."))
    tasks = cli_json("threads", cwd=project)["threads"]
    assert [each["objective"] for each in tasks] == [SNAPSHOT["objective"], "Add the rates"]
    assert "Unsaved work" not in cli("resume", "export", cwd=project).stdout


def test_a_prompt_that_overtakes_geminis_start_hook_is_briefed_once(clients, model, project, home):
    gemini = clients["gemini"]
    cli("install")
    save_from_the_shell(project)
    # The start hook waits until the agent's command runs, and that command waits until the hook has ended.
    wait = write(home / "wait.sh", 'until [ -e ~/"$1" ]; do sleep 0.1; done')
    settings, hook = home / gemini.settings, f"{SCRIPT} hook --client gemini-cli"
    late_hook = f"sh {wait} running; {hook}; touch ~/ended"
    write(settings, settings.read_text().replace(hook, late_hook, 1))
    model.load([gemini.shell(f"touch {home}/running; sh {wait} ended"), Say("Waited.")])
    gemini.open("--prompt-interactive", "continue").window.wait_for("Waited.")
    assert [request.count(next_step("Test it.")) for request in model.requests] == [1, 1]
