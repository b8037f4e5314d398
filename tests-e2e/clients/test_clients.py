"""What reaches the model in scripted runs of the real Claude Code and Codex."""

import shlex
import subprocess
import sys

import pytest

from product import cli, cli_json
from repos import git, write
from samples import SNAPSHOT
from scripted_model import Call, Hang, Limit, Say

USER_SAID = "The user said, oldest first (later words win):"


def newest(project):
    return cli_json("show", cwd=project)


def test_after_a_real_clear_the_next_request_holds_the_briefing(claude):
    cli("install")
    requests = claude.converse(
        ["/handoff finish the tax rules", "/clear", "continue"],
        claude.tool("memory_checkpoint", **SNAPSHOT),
        Say("Safe to clear."),
    )
    assert len(requests) == 3
    assert "finish the tax rules" in requests[0]
    assert "## Objective\\nShip the export." in requests[2]
    assert "Safe to clear." not in requests[2]
    assert '"tool_result"' not in requests[2]
    assert "Unsaved work" not in requests[2]


def test_the_thread_passes_from_claude_code_to_codex_and_back(claude, codex, project):
    cli("install")
    claude.run("save", claude.tool("memory_checkpoint", **SNAPSHOT))
    assert newest(project)["source_client"] == "claude-code"

    requests = codex.run(
        "$handoff", codex.tool("memory_checkpoint", **SNAPSHOT | {"next_step": "Release it."})
    )
    assert "by claude-code" in requests[0]
    assert "## Next step\\nTest it." in requests[0]
    assert "safe to clear" in requests[0]
    assert "print only the briefing" in requests[0]
    assert newest(project)["source_client"] == "codex"
    assert newest(project)["session_id"] in codex.output

    [request] = claude.run("continue")
    assert "by codex" in request
    assert "## Next step\\nRelease it." in request
    assert cli_json("doctor")["ok"]


@pytest.mark.parametrize("setup", ["install", "mcp add"])
def test_a_tool_call_in_the_very_first_turn_succeeds(client, project, home, setup):
    if setup == "install":
        cli("install")
    else:
        for command in (
            "claude mcp add --transport stdio --scope user session-handoff -- session-handoff mcp",
            "codex mcp add session-handoff -- session-handoff mcp",
        ):
            subprocess.run(command.split(), check=True, stdin=subprocess.DEVNULL)
        write(home / ".claude" / "settings.json", '{"permissions": {"allow": ["mcp__session-handoff"]}}')
    requests = client.run("save", client.tool("memory_checkpoint", **SNAPSHOT))
    assert "memory_history searches earlier checkpoints" in requests[0]
    assert newest(project)["id"] in requests[1]


def test_a_checkpoint_records_the_worktree_that_claude_code_entered(claude, project):
    cli("install")
    claude.run("go", Call("EnterWorktree", {"name": "tax"}), claude.tool("memory_checkpoint", **SNAPSHOT))
    branch = git(project / ".claude" / "worktrees" / "tax", "branch", "--show-current")
    assert newest(project)["workspace"]["branch"] == branch != "main"


def test_codex_names_its_folder_when_the_server_starts_elsewhere(codex, project, home):
    cli("install", "codex")
    config = home / ".codex" / "config.toml"
    write(config, config.read_text() + 'cwd = "/"\n')
    git(project, "checkout", "-b", "tax")
    codex.run("save", codex.tool("memory_checkpoint", **SNAPSHOT))
    assert newest(project)["workspace"]["branch"] == "tax"


@pytest.mark.parametrize(("ending", "said"), [(Limit(), "by a usage limit"), (Hang(), "in mid-turn")])
def test_work_that_nobody_saved_reaches_the_other_client(client, other, ending, said):
    cli("install")
    work = [client.write("tax.py"), client.write("rates.py"), client.shell("sh -c 'exit 3'")]
    work.append(client.once_recorded("exit 3)", client.shell("true")))
    client.run("Add the reduced VAT rate", *work, ending)
    first = other.run("continue")[0]
    assert f"extracted from a {client.name} transcript" in first
    assert f"{USER_SAID}\\n- Add the reduced VAT rate" in first
    assert "Files edited: rates.py, tax.py" in first
    assert "Ran (failed, exit 3): sh -c 'exit 3'" in first
    assert f"cut off {said}" in first


def test_a_task_its_rule_and_its_failing_test_survive_a_chain_of_limits(client, other, project):
    cli("install")
    write(project / "test_tax.py", "def test_books_get_the_reduced_rate():\n    assert 19 == 7\n")
    task, rule = "Add the reduced VAT rate for books", "Never change the public API of invoices"
    piped = f"{shlex.quote(sys.executable)} -m pytest -q 2>&1 | tail -8"
    turns = {
        task: [client.write("tax.py"), Say("The module is there.")],
        rule: [Say("Understood.")],
        "go on": [Say("The rates come next.")],
        "keep going": [Say("The tests come next.")],
        "continue": [client.shell(piped), Limit()],
    }
    requests = client.converse(list(turns), *(step for steps in turns.values() for step in steps))
    assert "1 failed" in requests[-1]

    def check(first_request):
        assert f"{USER_SAID}\\n- {task}\\n- {rule}" in first_request
        assert f"Ran (failed, going by its output): {piped}" in first_request
        assert "output: FAILED test_tax.py::test_books_get_the_reduced_rate" in first_request
        assert "cut off by a usage limit" in first_request
        assert "Ran (ok" not in first_request

    check(other.run("continue", Limit())[0])
    check(client.run("continue", Limit())[0])
    last = other.run("continue")[0]
    check(last)
    # A scripted run that neither edited nor saved is no work, so only the first session is told.
    assert last.count("cut off by a usage limit") == 1


def test_the_edits_of_a_codex_subagent_count_but_its_prompt_does_not(codex, project):
    cli("install")
    parent = [Call("wait_agent", {}, "collaboration"), Say("Delegated.")]
    child = [codex.write("tax.py"), Say("Written.")]
    task = {"task_name": "tax", "message": "Write the module", "fork_turns": "none"}
    steps = [lambda request: (parent if "Add VAT" in request else child).pop(0)] * 4
    codex.run("Add VAT", Call("spawn_agent", task, "collaboration"), *steps)
    briefing = cli("resume", cwd=project).stdout
    assert f"{USER_SAID}\n- Add VAT\nFiles edited: tax.py" in briefing
    assert "Write the module" not in briefing


def test_a_resume_does_not_report_the_callers_own_session(client):
    cli("install")
    # Several calls to a warm server, since these outrun the client's writing of its transcript.
    resumes = [client.tool("memory_resume")] * 4
    requests = client.run("work", client.tool("memory_history"), client.write("tax.py"), *resumes)
    assert "No checkpoint was found" in requests[-1]
    assert "Unsaved work" not in requests[-1]


def test_a_scripted_run_past_the_threshold_prints_its_answer_and_is_not_asked_to_save(client):
    cli("install")
    requests = client.run("edit", client.write("a.py"), Say("The answer is 42.", tokens=160_000))
    assert len(requests) == 2
    assert client.output.rstrip().endswith("The answer is 42.")
