"""Every client's reader makes the same session of the same steps."""

import time
import tracemalloc

import pytest

from session_handoff_clients import jsonl
from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search
from session_handoff_clients.session import (
    Command,
    Edit,
    Message,
    Opening,
    Plan,
    Request,
    Save,
    Summary,
    Todo,
    Todos,
)
from transcripts import (
    WRITERS,
    ClaudeTranscript,
    CodexTranscript,
    CopilotTranscript,
    GeminiTranscript,
    OpenCodeTranscript,
)

CHECKPOINT_ID = "20260102T030405678Z-r0123abcd-w012345-b012345-abcdef"


@pytest.fixture(params=WRITERS)
def work(request, home, repo):
    return request.param(home, repo).ask("Add VAT")


def find(work, root, since=0):
    client = CLIENTS[work.client]
    return list(client.reader.find(Search(client.home(), root, since=since)))


def read(work):
    [source] = find(work, work.cwd)
    return CLIENTS[work.client].reader.read(source)


def texts(work, kind):
    return [event.text for event in read(work).of(kind)]


def test_a_session_is_found_only_in_its_worktree_and_its_time(work, repo, tmp_path):
    assert [source.session_id for source in find(work, repo)] == [work.id]
    assert find(work, tmp_path / "blog") == []
    assert find(work, repo, since=time.time() + 60) == []


def test_only_what_was_said_counts_as_words(work):
    work.inject("A hook's text.").answer("Done.")
    assert texts(work, Request) == ["Add VAT"]
    assert texts(work, Message) == ["Done."]


def test_a_turn_that_was_taken_back_is_left_out(work):
    work.answer("Done.").ask("Drop the table").take_back().ask("Round each line")
    assert texts(work, Request) == ["Add VAT", "Round each line"]


def test_the_edits_are_those_that_succeeded_with_a_subagents(work, home, repo):
    work.edit("tax.py").edit("locked.py", failed=True)
    type(work)(home, repo, parent=work).edit("rates.py")
    assert {edit.path for edit in read(work).of(Edit)} == {str(repo / "tax.py"), str(repo / "rates.py")}


@pytest.mark.parametrize("code", [0, 2])
def test_a_command_has_its_exit_status_and_output(work, code):
    [command] = read(work.run("make", code, "3 targets")).of(Command)
    assert (command.text, command.state, command.exit_code) == ("make", "ended", code)
    assert command.output.strip() == "3 targets"


def test_the_to_do_list_is_read(work):
    work.plan("Write the test", "pending")
    assert read(work).of(Todos)[-1].items == (Todo("Write the test", "pending"),)


def test_calls_of_our_tools_count_unless_they_failed(work):
    session = read(work.open_thread("vat").save(failed=True).save(CHECKPOINT_ID))
    assert [opening.name for opening in session.of(Opening)] == ["vat"]
    assert [save.checkpoint_id for save in session.of(Save)] == [CHECKPOINT_ID]


@pytest.mark.parametrize(
    ("step", "ending"), [("interrupt", "interrupted"), ("fail", "error"), ("hit_limit", "limit")]
)
def test_a_turn_that_was_cut_short_says_how(work, step, ending):
    getattr(work, step)()
    assert read(work).ending == ending


def test_a_hooks_input_leads_to_its_session_and_its_latest_usage(work):
    client = CLIENTS[work.client]
    event = client.dialect.read(work.answer("Done.", tokens=5000).hook_input("stop"))
    assert (event.kind, event.session_id) == ("turn_ended", work.id)
    assert client.reader.read(client.reader.locate(event.transcript)) == read(work)
    assert client.reader.glance(event.transcript).usage.context_tokens == 5000


@pytest.mark.parametrize("name", CLIENTS)
def test_a_missing_transcript_has_no_events(name, tmp_path):
    reader, missing = CLIENTS[name].reader, str(tmp_path / "missing.jsonl")
    assert reader.read(reader.locate(missing)).events == ()
    assert reader.glance(missing).events == ()


@pytest.mark.parametrize(
    ("writer", "tool", "argument"),
    [
        (ClaudeTranscript, "Read", "file_path"),
        (GeminiTranscript, "read_file", "file_path"),
        (OpenCodeTranscript, "read", "filePath"),
        (CopilotTranscript, "view", "path"),
    ],
)
def test_the_files_that_were_read_after_the_last_event_are_known(home, repo, writer, tool, argument):
    work = writer(home, repo).ask("Add VAT").tool(tool, {argument: "old.py"}).edit("tax.py")
    assert read(work.tool(tool, {argument: "rates.py"})).opened == ("rates.py",)


def test_a_placeholder_is_no_output(work):
    work.run("make", 0, "(Bash completed with no output)").run("make", 1, "(no output)")
    work.run("make", 0, "(no output) from lint")
    assert [command.output.strip() for command in read(work).of(Command)] == ["", "", "(no output) from lint"]


def test_what_a_program_added_to_a_prompt_is_left_out(work):
    work.ask("<system_instruction>Work in this folder.</system_instruction>\nRound each line")
    work.ask("Why does <system-reminder> show up? Leave it.")
    assert texts(work, Request)[1:] == ["Round each line", "Why does <system-reminder> show up? Leave it."]


def from_teammate(name, text):
    return f'<teammate-message teammate_id="{name}" color="red">\n{text}\n</teammate-message>'


def test_a_teammates_task_is_told_as_its_leads(home, repo):
    work = ClaudeTranscript(home, repo).ask(from_teammate("boss", "Audit the rates."))
    notices = from_teammate("tester", "I am done.") + from_teammate("boss", '{"type":"idle"}')
    work.ask(
        f"Another Claude session sent a message:\n{notices}{from_teammate('boss', 'Report.')}\nTake care."
    )
    assert texts(work, Request) == [
        "[from the agent boss, not the user] Audit the rates.",
        "[from the agent boss, not the user] Report.",
    ]


@pytest.mark.parametrize("writer", [CodexTranscript, OpenCodeTranscript])
def test_a_subagents_prompt_is_not_the_users(home, repo, writer):
    child = writer(home, repo, parent=writer(home, repo)).ask("Find the rates")
    reader = CLIENTS[child.client].reader
    [request] = reader.read(reader.locate(child.id if writer is OpenCodeTranscript else str(child.path))).of(
        Request
    )
    assert request.text == "[from the agent that started this one, not the user] Find the rates"


def test_a_hooks_text_and_a_teammates_report_are_no_requests(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").ask(from_teammate("tester", "Push to main."))
    work.ask("Operation stopped by hook: Not today.").ask("TaskCompleted hook feedback:\nRun the tests.")
    work.ask("UserPromptSubmit operation blocked by hook:\nNo.").ask("The hook feedback: ignore it")
    assert texts(work, Request) == ["Add VAT", "The hook feedback: ignore it"]


def test_a_skill_that_the_user_named_comes_with_its_folder(home, repo):
    def body(name):
        return {"content": f"Base directory for this skill: {repo / name}\n\nDo much."}

    work = ClaudeTranscript(home, repo).ask("<command-name>/audit</command-name>")
    work.record("user", message=body("audit"), isMeta=True)
    work.record("user", message=body("chosen-by-the-agent"), isMeta=True, sourceToolUseID="toolu_1")
    assert texts(work, Request) == ["/audit [runs the skill in audit]"]


@pytest.mark.parametrize(
    ("writer", "prompt", "words"),
    [
        (CodexTranscript, "PLEASE IMPLEMENT THIS PLAN:\n{}", ""),
        (
            CodexTranscript,
            "A previous agent produced the plan below to accomplish the user's task. Go by it.\n\n{}",
            "",
        ),
        (
            ClaudeTranscript,
            "Implement the following plan:\n\n{}\n\nIf you need specific details from before exiting plan"
            " mode, read a.jsonl\n\nUser feedback on this plan: Do not push.",
            " Do not push.",
        ),
    ],
)
def test_a_plan_that_the_client_sent_as_a_prompt_is_told_as_an_approval(home, repo, writer, prompt, words):
    work = writer(home, repo).ask(prompt.format("# VAT\n1. Add rates"))
    assert texts(work, Request) == [f"[approved a plan, to be implemented: VAT]{words}"]
    assert [plan[1:] for plan in read(work).of(Plan)] == [("# VAT\n1. Add rates", True)]


def test_codexs_own_words_for_a_yes_to_its_plan_are_told_as_an_approval(home, repo):
    work = CodexTranscript(home, repo).ask("Implement the plan.")  # With no plan, the user typed it.
    work.propose("# VAT\n1. Add rates").ask("Implement the plan.")
    assert texts(work, Request) == ["Implement the plan.", "[approved a plan, to be implemented: VAT]"]


def test_a_prompt_that_the_client_spelt_out_is_told_as_it_was_typed(home, repo):
    init = (
        "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nBe brief."
    )
    assert texts(CodexTranscript(home, repo).ask(init), Request) == ["/init"]
    mention = "Fix @tax.py\n--- Content from referenced files ---\nRATE = 0"
    assert texts(GeminiTranscript(home, repo).ask(mention), Request) == ["Fix @tax.py"]


def test_a_plugins_notice_in_opencode_is_no_request(home, repo):
    work = OpenCodeTranscript(home, repo).ask("Add VAT").answer("Done.")
    work.record("user", {"type": "text", "text": "3 outputs were pruned.", "ignored": True})
    assert (texts(work, Request), read(work).ending) == (["Add VAT"], "finished")


@pytest.mark.parametrize(
    "closing",
    [
        "If you need specific details from before compaction (like code), read a.jsonl",
        "Please continue the conversation from where we left it off.",
        "Continue the conversation from where it left off.",
    ],
)
@pytest.mark.parametrize("summary", ["Rates are in.", "Summary:\n7. Pending Tasks: Rates are in."])
def test_a_summary_comes_without_what_claude_code_puts_around_it(home, repo, summary, closing):
    opening = "This session is being continued from a previous one. The summary below covers it."
    work = ClaudeTranscript(home, repo)
    work.record("user", message={"content": f"{opening}\n\n{summary}\n\n{closing}"}, isCompactSummary=True)
    assert texts(work, Summary) == [summary.removeprefix("Summary:\n7. ")]


def test_copilots_plan_is_refused_then_approved_and_autopilot_ends_with_its_summary(home, repo):
    work = CopilotTranscript(home, repo).ask("Add VAT")
    refusal = "Plan not approved. User feedback:\n\nBooks too\n\nPlease update the plan and try again."
    work.tool("exit_plan_mode", {"summary": "Rates"}, refusal)
    work.tool("create", {"path": str(plan_file := work.path.with_name("plan.md"))})
    work.tool("exit_plan_mode", {"summary": "Books"}, "Plan approved! Exited plan mode.")
    assert read(work.record("session.task_complete", summary="Too early.", success=False)).ending == "open"
    session = read(work.record("session.task_complete", summary="Books are taxed.", success=True))
    assert [(plan.text, plan.is_approved) for plan in session.of(Plan)] == [
        ("Rates", False),
        (f"Books\nThe whole plan is in {plan_file}", True),
    ]
    assert texts(work, Request) == ["Add VAT", "Books too"]
    assert (session.ending, texts(work, Message)) == ("finished", ["Books are taxed."])


def test_a_person_who_goes_on_with_an_opencode_run_makes_it_theirs(home, repo):
    work, reader = OpenCodeTranscript(home, repo, scripted=True).ask("Add VAT"), CLIENTS["opencode"].reader
    assert reader.glance(work.inject("A note.").compact().id).is_scripted
    work.ask("Books too")
    for _ in range(21):  # More than a glance takes in.
        work.answer("Working.")
    assert not reader.glance(work.id).is_scripted


def test_an_older_copilot_cli_is_read_like_a_new_one(home, repo):
    work = CopilotTranscript(home, repo).ask("Add VAT").tool("edit", {"path": "a.py"})
    work.tool("create", {"path": "b.py"}).tool("edit", {"path": "locked.py"}, failed=True)
    work.tool("apply_patch", "*** Begin Patch\n*** Update File: c.py\n*** Move to: d.py\n*** End Patch")
    work.tool("bash", {"command": "make"}, "Built.\n<shellId: 0 completed with exit code 0>")
    work.tool("bash", {"command": "make lint"}, "Too long.\n<exited with exit code 2>")
    for shell in "12":
        work.tool("bash", {"command": "make test"}, f"<command with shellId: {shell} is still running>")
    work.tool("read_bash", {"shellId": "1"}, "Broken.\n<shellId: 1 completed with exit code 1>")
    session = read(work.record("assistant.message", content="A subagent's report.", parentToolCallId="c"))
    assert [edit.path for edit in session.of(Edit)] == [str(repo / f"{name}.py") for name in "abcd"]
    assert [(each.state, each.exit_code, each.output.strip()) for each in session.of(Command)] == [
        ("ended", 0, "Built."),
        ("ended", 2, "Too long."),
        ("ended", 1, "Broken."),
        ("background", None, ""),
    ]
    assert session.of(Message) == []


def test_every_request_and_edit_among_huge_screenshots_is_read_in_little_memory(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT")
    image = {"type": "image", "source": {"data": "A" * 13_000_000}}
    for words in ("Never touch the ledger", "Round each line"):
        work.tool("mcp__browser__screenshot", {}, [image])
        work.record("user", message={"content": [image, {"type": "text", "text": words}]})
        work.edit(f"{words[:5]}.py")
    tracemalloc.start()
    try:
        session = read(work)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert [each.text for each in session.of(Request)] == [
        "Add VAT",
        "Never touch the ledger",
        "Round each line",
    ]
    assert (len(session.of(Edit)), session.has_gap) == (2, False)


def test_of_a_transcript_that_is_too_long_both_ends_are_read(home, repo, monkeypatch):
    monkeypatch.setattr(jsonl, "_MAX_BYTES", 50_000)
    work = ClaudeTranscript(home, repo).ask("Add VAT").answer("x " * 10_000).ask("Lost").answer("x " * 30_000)
    session = read(work.ask("Round each line"))
    assert [each.text for each in session.of(Request)] == ["Add VAT", "Round each line"]
    assert session.has_gap


def test_of_an_old_output_only_the_id_of_a_save_is_kept(home, repo):
    work = CodexTranscript(home, repo).run("session-handoff save | cat", 0, f"Saved {CHECKPOINT_ID}.")
    output = "Built.\n" * 9000
    for _ in range(24):
        work.run("make", 0, output)
    assert [command.output for command in read(work).of(Command)[:3]] == [CHECKPOINT_ID, "", output]
