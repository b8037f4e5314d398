"""What each kind of record in a client's transcript comes to in the briefing."""

import json
from datetime import timedelta

import pytest

from transcripts import WRITERS, ClaudeTranscript, CodexTranscript, LegacyCodexTranscript
from use_cases import resume, told

INTERRUPTED = "The user interrupted the last turn."
ERROR = "The session was cut off by an error."
LIMIT = "The session was cut off by a usage limit."
FINISHED = "The last turn ended normally."
BACKGROUND = "outcome unknown: it went to the background"

every_writer = pytest.mark.parametrize("writer", WRITERS)


def ending(folder):
    return told(folder)[0].removesuffix(" It was on branch `main`.")


@every_writer
@pytest.mark.parametrize(
    ("step", "said"), [("interrupt", INTERRUPTED), ("fail", ERROR)], ids=["esc", "error"]
)
def test_a_turn_that_was_cut_short_says_only_how(writer, home, repo, step, said):
    work = writer(home, repo).ask("Add VAT").edit("tax.py")
    getattr(work, step)()
    assert ending(repo) == said
    assert told(repo)[1:] == [
        "Add VAT",
        "Files edited: tax.py",
    ]


@every_writer
def test_an_interrupted_question_is_called_unanswered(writer, home, repo):
    writer(home, repo).ask("Why so slow?").run("make").interrupt()
    assert "Why so slow? No answer followed." in resume(repo).briefing


@every_writer
def test_an_error_before_any_edit_is_shown_in_full(writer, home, repo):
    writer(home, repo).ask("Add VAT").fail()
    assert (ending(repo), *told(repo)[1:]) == (ERROR, "Add VAT")


@every_writer
@pytest.mark.parametrize("step", ["interrupt", "fail", "hit_limit"])
def test_only_the_last_turns_ending_counts(writer, home, repo, step):
    work = writer(home, repo).ask("Add VAT").edit("tax.py")
    getattr(work, step)().ask("Go on").answer("Done.")
    assert ending(repo) == FINISHED


@every_writer
def test_a_subagents_error_does_not_end_the_session(writer, home, repo):
    parent = writer(home, repo).ask("Add VAT")
    writer(home, repo, parent=parent).edit("tax.py").fail()
    parent.answer("Done.")
    assert ending(repo) == FINISHED


@pytest.mark.parametrize(
    ("writer", "error", "said"),
    [
        pytest.param(ClaudeTranscript, "billing_error", LIMIT, id="claude: no credit"),
        pytest.param(ClaudeTranscript, "authentication_failed", ERROR, id="claude: signed out"),
        pytest.param(ClaudeTranscript, None, ERROR, id="claude: no cause"),
        pytest.param(ClaudeTranscript, "spend_limit_reached", LIMIT, id="claude: spend limit"),
        pytest.param(CodexTranscript, "project_spend_limit_exceeded", LIMIT, id="codex: spend limit"),
        pytest.param(CodexTranscript, "session_budget_exceeded", LIMIT, id="codex: session budget"),
        pytest.param(CodexTranscript, "context_window_exceeded", ERROR, id="codex: full window"),
        pytest.param(CodexTranscript, {"failed": {"http_status_code": 429}}, LIMIT, id="codex: 429"),
        pytest.param(CodexTranscript, {"failed": {"http_status_code": 503}}, ERROR, id="codex: 503"),
        pytest.param(CodexTranscript, None, ERROR, id="codex: no cause"),
    ],
)
def test_a_limit_is_told_apart_from_other_errors(home, repo, writer, error, said):
    writer(home, repo).ask("Add VAT").edit("tax.py").fail(error)
    assert ending(repo) == said


@pytest.mark.parametrize(("step", "said"), [(None, FINISHED), ("fail", ERROR)], ids=["open", "failed"])
def test_claude_codes_end_of_turn_record_finishes_only_an_open_turn(home, repo, step, said):
    work = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    if step:
        getattr(work, step)()
    work.record("system", subtype="turn_duration")
    assert ending(repo) == said


@pytest.mark.parametrize(
    "order",
    [
        ("message", "name", "args"),
        ("name", "args", "message"),
        ("name", "message", "args"),
        ("args", "message", "name"),
    ],
    ids="-".join,
)
def test_a_slash_command_with_arguments_is_a_request(home, repo, order):
    ClaudeTranscript(home, repo).slash("fix", "the VAT\nrounding", order=order).edit("tax.py")
    assert told(repo)[1:] == ["/fix the VAT rounding", "Files edited: tax.py"]


@pytest.mark.parametrize("arguments", [None, ""], ids=["absent", "empty"])
def test_a_slash_command_that_only_works_the_client_is_no_request(home, repo, arguments):
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").slash("cost", arguments)
    assert told(repo)[1:] == ["Add VAT", "Files edited: tax.py"]


@every_writer
def test_work_before_a_compaction_is_still_shown(writer, home, repo):
    writer(home, repo).ask("Add VAT").edit("tax.py").compact()
    summary = "The client's summary at a compaction: A summary."
    assert told(repo)[1:] == ["Add VAT", "Files edited: tax.py", summary]


def test_claude_codes_own_filler_is_not_an_answer(home, repo):
    work = ClaudeTranscript(home, repo).ask("Why?").answer("Rounding.")
    filler = [{"type": "text", "text": "No response requested."}]
    work.record("assistant", message={"model": "<synthetic>", "content": filler, "usage": {}})
    assert "Rounding." in resume(repo).briefing
    assert "No response requested." not in resume(repo).briefing


def test_a_queued_notification_is_not_a_request(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    queued = {"type": "queued_command", "commandMode": "task-notification", "prompt": "A task ended."}
    work.record("attachment", attachment=queued)
    assert told(repo)[1:] == ["Add VAT", "Files edited: tax.py"]


@pytest.mark.parametrize(
    ("arguments", "failed", "outcome"),
    [({"run_in_background": True}, False, [f"Ran ({BACKGROUND}): make"]), ({}, True, [])],
    ids=["background", "refused"],
)
def test_a_claude_code_command_without_an_exit_code_is_not_called_ok(home, repo, arguments, failed, outcome):
    work = ClaudeTranscript(home, repo).edit("tax.py")
    work.tool("Bash", {"command": "make"} | arguments, "No code here.", failed=failed)
    assert told(repo)[2:] == outcome


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "outcome"),
    [
        ("exec_command", {"cmd": "make"}, "Process exited with code 2", "failed, exit 2"),
        ("exec_command", {"cmd": "make"}, "Process running with session ID 1", BACKGROUND),
        ("shell_command", {"command": "make"}, "Exit code: 0", "ok"),
        ("shell", {"command": ["bash", "-lc", "make"]}, '{"metadata": {"exit_code": 1}}', "failed, exit 1"),
    ],
    ids=["exec_command", "still running", "shell_command", "shell"],
)
def test_a_direct_codex_command_is_listed_with_its_outcome(home, repo, tool, arguments, output, outcome):
    work = LegacyCodexTranscript(home, repo).ask("Go").edit("tax.py")
    work.record(
        "response_item", type="function_call", name=tool, call_id="c", arguments=json.dumps(arguments)
    )
    work.record("response_item", type="function_call_output", call_id="c", output=output)
    assert told(repo)[-1] == f"Ran ({outcome}): make"


def test_a_codex_turn_in_the_same_folder_keeps_the_branch(home, repo):
    work = CodexTranscript(home, repo, ago=timedelta(seconds=-2))
    work.record("turn_context", cwd=str(repo)).ask("Go").edit("tax.py")
    assert told(repo)[0].endswith("It was on branch `main`.")


@pytest.mark.parametrize("heading", ["My request for Codex", "My request"])
def test_the_context_that_codexs_editor_adds_is_not_the_request(home, repo, heading):
    CodexTranscript(home, repo).ask(f"# Open tabs: tax.py\n## {heading}:\nAdd VAT").edit("tax.py")
    assert told(repo)[1] == "Add VAT"


def test_the_files_that_were_attached_in_codex_are_named_with_the_request(home, repo):
    attached = "# Files mentioned by the user:\n\n## logo.png: /tmp/logo.png\n\n"
    CodexTranscript(home, repo).ask(f"{attached}## My request for Codex:\nAdd this image").edit("README")
    assert told(repo)[1] == "Add this image [with the files /tmp/logo.png]"
