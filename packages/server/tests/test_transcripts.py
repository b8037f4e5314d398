"""What each kind of record in a client's transcript comes to in the briefing."""

import json

import pytest

from transcripts import WRITERS, ClaudeTranscript, CodexTranscript, LegacyCodexTranscript
from use_cases import resume, section

INTERRUPTED = "The user interrupted the last turn."
ERROR = "The session was cut off by an error."
LIMIT = "The session was cut off by a usage limit."
FINISHED = "The last turn ended normally."

every_writer = pytest.mark.parametrize("writer", WRITERS)


def lines(folder):
    unsaved = section(resume(folder).briefing, "Unsaved work")
    return [line.removeprefix("- ") for line in unsaved.split("\n")]


def ending(folder):
    return lines(folder)[0].removesuffix(" Last recorded branch: `main`.")


@every_writer
@pytest.mark.parametrize(
    ("step", "said"), [("interrupt", INTERRUPTED), ("fail", ERROR)], ids=["esc", "error"]
)
def test_a_turn_that_was_cut_short_says_only_how(writer, home, repo, step, said):
    work = writer(home, repo).ask("Add VAT").edit("tax.py")
    getattr(work, step)()
    assert lines(repo) == [
        f"{said} Last recorded branch: `main`.",
        "The user last asked: Add VAT",
        "Files edited: tax.py",
    ]


@every_writer
def test_an_interrupted_question_is_called_unanswered(writer, home, repo):
    writer(home, repo).ask("Why so slow?").run("make").interrupt()
    assert lines(repo) == [
        "Last request: Why so slow?",
        f"No answer followed. {INTERRUPTED} It last ran (ok): make",
    ]


@every_writer
def test_an_error_before_any_edit_is_shown_in_full(writer, home, repo):
    writer(home, repo).ask("Add VAT").fail()
    assert lines(repo) == [f"{ERROR} Last recorded branch: `main`.", "The user last asked: Add VAT"]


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
        pytest.param(
            ("name", "message", "args"),
            marks=pytest.mark.xfail(reason="The reader needs the arguments to follow the name directly."),
        ),
    ],
    ids="-".join,
)
def test_a_slash_command_with_arguments_is_a_request(home, repo, order):
    ClaudeTranscript(home, repo).slash("fix", "the VAT\nrounding", order=order).edit("tax.py")
    assert lines(repo)[1:] == ["The user last asked: /fix the VAT rounding", "Files edited: tax.py"]


@pytest.mark.parametrize("arguments", [None, ""], ids=["absent", "empty"])
def test_a_bare_slash_command_does_not_replace_the_request(home, repo, arguments):
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").slash("cost", arguments)
    assert lines(repo)[1:] == ["The user last asked: Add VAT", "Files edited: tax.py"]


@every_writer
def test_work_before_a_compaction_is_still_shown(writer, home, repo):
    writer(home, repo).ask("Add VAT").edit("tax.py").compact()
    assert lines(repo)[1:] == ["The user last asked: Add VAT", "Files edited: tax.py"]


def test_claude_codes_own_filler_is_not_an_answer(home, repo):
    work = ClaudeTranscript(home, repo).ask("Why?").answer("Rounding.")
    filler = [{"type": "text", "text": "No response requested."}]
    work.record("assistant", message={"model": "<synthetic>", "content": filler, "usage": {}})
    assert lines(repo) == ["Last request: Why?", "Last answer: Rounding."]


def test_a_queued_notification_is_not_a_request(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    queued = {"type": "queued_command", "commandMode": "task-notification", "prompt": "A task ended."}
    work.record("attachment", attachment=queued)
    assert lines(repo)[1:] == ["The user last asked: Add VAT", "Files edited: tax.py"]


@pytest.mark.parametrize(
    ("arguments", "failed", "outcome"),
    [({"run_in_background": True}, False, "started in the background"), ({}, True, "refused or stopped")],
    ids=["background", "refused"],
)
def test_a_claude_code_command_without_an_exit_code_is_not_called_ok(home, repo, arguments, failed, outcome):
    work = ClaudeTranscript(home, repo).edit("tax.py")
    work.tool("Bash", {"command": "make"} | arguments, "No code here.", failed=failed)
    assert lines(repo)[-1] == f"Ran ({outcome}): make"


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "outcome"),
    [
        ("exec_command", {"cmd": "make"}, "Process exited with code 2", "failed, exit 2"),
        ("exec_command", {"cmd": "make"}, "Process running with session ID 1", "outcome unknown"),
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
    assert lines(repo)[-1] == f"Ran ({outcome}): make"


def test_a_codex_turn_in_the_same_folder_keeps_the_branch(home, repo):
    CodexTranscript(home, repo).record("turn_context", cwd=str(repo)).ask("Go").edit("tax.py")
    assert lines(repo)[0].endswith("Last recorded branch: `main`.")


def test_the_context_that_codexs_editor_adds_is_not_the_request(home, repo):
    CodexTranscript(home, repo).ask("# Open tabs: tax.py\n## My request for Codex:\nAdd VAT").edit("tax.py")
    assert lines(repo)[1] == "The user last asked: Add VAT"
