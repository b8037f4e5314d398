"""Every client's reader makes the same session of the same steps."""

import json
import os
import time
import tracemalloc
import uuid
from datetime import UTC, datetime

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
    LegacyCodexTranscript,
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


def commands(work):
    return [(each.text, each.state, each.exit_code, each.output) for each in read(work).of(Command)]


def edits(work):
    return [(os.path.relpath(each.path, work.cwd), each.outcome) for each in read(work).of(Edit)]


def queue(work, operation, text):
    """Such a record has no id, no folder and no entry point."""
    record = {"type": "queue-operation", "operation": operation, "content": text}
    return work.raw(json.dumps(record | {"timestamp": datetime.now(UTC).isoformat()}).encode() + b"\n")


def test_words_typed_in_mid_turn_count_once_whether_or_not_they_reached_the_agent(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT")
    queue(work, "enqueue", "Books too")
    queue(work, "remove", "Books too")
    work.record("attachment", attachment={"type": "queued_command", "prompt": "Books too"})
    queue(work, "enqueue", "Round each line")
    assert texts(work, Request) == ["Add VAT", "Books too", "Round each line"]


def test_queued_words_that_the_user_took_back_are_left_out(home, repo):
    work = queue(ClaudeTranscript(home, repo).ask("Add VAT"), "enqueue", "Drop the table")
    assert texts(queue(work, "popAll", "Drop the table"), Request) == ["Add VAT"]


def test_a_background_command_runs_until_its_end_is_queued(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").outlive_time_out("make")
    work.tool("TaskOutput", {}, detail={"task": {"task_id": "b1", "status": "running", "exitCode": None}})
    assert commands(work) == [("make", "background", None, "")]
    news = "<task-id>b1</task-id><summary>It failed with exit code 2</summary>"
    queue(work, "enqueue", f"<task-notification>{news}</task-notification>")
    assert (commands(work), texts(work, Request)) == ([("make", "ended", 2, "")], ["Add VAT"])


def test_records_that_claude_code_writes_again_count_once(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").run("make")
    earlier = work.path.read_bytes()
    before = read(work.answer("Done.").ask("Books too"))
    assert read(work.raw(earlier)).events == before.events


def test_a_record_of_an_unknown_kind_is_counted_unless_it_is_undated_bookkeeping(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").record("hologram")
    session = read(work.raw(b'{"type":"ai-title","aiTitle":"VAT"}\n'))
    assert (session.unknown_records, session.damaged_records, len(session.events)) == (1, 0, 1)


def test_words_with_a_refusal_are_read_from_their_own_field(home, repo):
    work = ClaudeTranscript(home, repo).tool("Bash", {"command": "git push"}, None, call_id="toolu_1")
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Denied.", "is_error": True}
    work.record("user", message={"content": [result]}, userFeedback="Ask me first")
    assert [(each.text, each.refused) for each in read(work).of(Request)] == [
        ("Ask me first", "Bash git push")
    ]


def test_a_limit_that_an_older_codex_reports_as_an_event_outlasts_the_turns_end(home, repo):
    work = LegacyCodexTranscript(home, repo).ask("Add VAT")
    work.event("error", message="No more for today.", codex_error_info="usage_limit_exceeded")
    assert read(work.event("task_complete")).ending == "limit"


def test_a_stop_hooks_reason_is_no_turn_of_the_users_in_codex(home, repo):
    work = LegacyCodexTranscript(home, repo).ask("Add VAT").ask("Drop the table")
    work.event("user_message", message='<hook_prompt hook_run_id="1">Run the linter.</hook_prompt>')
    assert texts(work, Request) == ["Add VAT", "Drop the table"]
    assert texts(work.take_back(), Request) == ["Add VAT"]


def custom_call(work, name, text, output):
    call = {"call_id": uuid.uuid4().hex}
    work.record("response_item", type="custom_tool_call", name=name, input=text, **call)
    return work.record("response_item", type="custom_tool_call_output", output=output, **call)


@pytest.mark.parametrize(
    "wrap", ["Exit code: 0\nOutput:\n{}".format, lambda text: json.dumps({"output": text})]
)
def test_a_patch_that_has_no_event_in_codex_is_read_from_its_report(home, repo, wrap):
    work = LegacyCodexTranscript(home, repo).ask("Add VAT")
    for report in (
        "Success. Updated the following files:\nA rates.py\nM tax.py\nD old.py\n",
        "Failed to find these lines:\nA line of prose\n",
    ):
        custom_call(work, "apply_patch", "*** Begin Patch", wrap(report))
    assert edits(work) == [("rates.py", "changed"), ("tax.py", "changed"), ("old.py", "removed")]


def test_a_slow_command_ends_in_the_script_that_waited_for_it(home, repo):
    work = LegacyCodexTranscript(home, repo).ask("Add VAT")
    custom_call(work, "exec", 'text(await tools.exec_command({cmd: "make"}))', '{"session_id": 7}')
    ended = '{"exit_code": 2, "output": "Broken."}'
    custom_call(work, "exec", "text(await tools.write_stdin({session_id: 7}))", ended)
    assert commands(work) == [("make", "ended", 2, "Broken.")]


def test_a_command_whose_script_printed_no_result_has_no_known_end(home, repo):
    work = LegacyCodexTranscript(home, repo).ask("Add VAT")
    custom_call(work, "exec", 'await tools.exec_command({cmd: "make"}); text("Fine.")', "Fine.")
    assert commands(work) == [("make", "background", None, "")]


@pytest.mark.parametrize(
    ("status", "output", "expected"),
    [
        ("failed", "Process exited with code 1\nOutput:\nNo remote.", ("ended", 1, "No remote.")),
        ("declined", "exec command rejected by user", ("refused", None, "")),
    ],
)
def test_the_output_that_follows_a_commands_event_in_codex_changes_nothing(
    home, repo, status, output, expected
):
    work = CodexTranscript(home, repo).ask("Add VAT")
    arguments = json.dumps({"cmd": "git push"})
    work.record("response_item", type="function_call", name="exec_command", arguments=arguments, call_id="c")
    item = {"type": "CommandExecution", "id": "c", "command": ["bash", "-lc", "git push"], "exit_code": 1}
    work.event("item_completed", item=item | {"status": status})
    work.record("response_item", type="function_call_output", output=output, call_id="c")
    assert commands(work) == [("git push", *expected)]


def test_a_codex_session_whose_first_time_is_damaged_keeps_its_subagents(home, repo):
    work, reader = CodexTranscript(home, repo).ask("Add VAT"), CLIENTS["codex"].reader
    CodexTranscript(home, repo, parent=work).edit("rates.py")
    work.path.write_bytes(work.path.read_bytes().replace(b'"timestamp":"', b'"timestamp":"?', 1))
    session = reader.read(reader.locate(str(work.path)))
    assert [edit.path for edit in session.of(Edit)] == [str(repo / "rates.py")]


def test_copilots_plan_mode_is_followed(home, repo):
    work = CopilotTranscript(home, repo).ask("Add VAT")
    assert read(work.record("session.mode_changed", newMode="plan")).in_plan_mode
    assert not read(work.record("session.mode_changed", newMode="interactive")).in_plan_mode


def test_a_damaged_database_costs_copilot_only_its_to_do_list(home, repo):
    work = CopilotTranscript(home, repo).ask("Add VAT").plan("Write the test", "pending")
    work.path.with_name("session.db").write_text("This is no database.")
    assert [type(event) for event in read(work).events] == [Request]


def test_a_whole_list_of_geminis_messages_adds_only_the_new_ones(home, repo):
    work = GeminiTranscript(home, repo).ask("Add VAT").answer("Done.")
    known = [json.loads(line) for line in work.path.read_bytes().splitlines()[-2:]]
    new = known[-1] | {"id": "new", "type": "user", "content": [{"text": "Books too"}]}
    work.raw(json.dumps({"$set": {"messages": [*known, new]}}).encode() + b"\n")
    assert [event.text for event in read(work).events] == ["Add VAT", "Done.", "Books too"]


def test_gemini_stays_in_plan_mode_when_the_user_closes_the_plans_dialog(home, repo):
    work = GeminiTranscript(home, repo).ask("Add VAT")
    session = read(work.tool("exit_plan_mode", {}, "User cancelled the plan approval dialog."))
    assert (session.in_plan_mode, session.of(Plan), session.damaged_records) == (True, [], 0)


def test_a_command_that_gemini_did_not_run_is_refused(home, repo):
    work = GeminiTranscript(home, repo).ask("Add VAT")
    work.tool("run_shell_command", {"command": "git push"}, "Denied by policy.", failed=True)
    assert commands(work) == [("git push", "refused", None, "")]


def test_opencodes_patch_names_what_it_changed_moved_and_removed(home, repo):
    files = [
        {"filePath": "tax.py", "type": "update"},
        {"filePath": "old.py", "type": "delete"},
        {"filePath": "vat.py", "type": "move", "movePath": "rates.py"},
    ]
    assert edits(OpenCodeTranscript(home, repo).ask("Add VAT").tool("apply_patch", {}, files=files)) == [
        ("tax.py", "changed"),
        ("old.py", "removed"),
        ("vat.py", "removed"),
        ("rates.py", "changed"),
    ]


def test_opencodes_call_is_dated_by_its_own_start_and_an_impossible_one_costs_only_itself(home, repo):
    def edit(name, milliseconds):
        state = {"status": "completed", "input": {"filePath": name}, "time": {"start": milliseconds}}
        return {"type": "tool", "tool": "edit", "callID": name, "state": state}

    later = int(time.time()) + 60
    work = OpenCodeTranscript(home, repo).ask("Add VAT")
    session = read(work.record("assistant", edit("odd.py", 10**20), edit("tax.py", later * 1000)))
    assert [(each.at, each.path) for each in session.of(Edit)] == [(later, str(repo / "tax.py"))]
    assert session.damaged_records == 1


def test_a_search_is_given_every_part_of_an_opencode_session_and_nothing_of_a_missing_one(home, repo):
    work = OpenCodeTranscript(home, repo)
    work.record("user", *({"type": "text", "text": f"Step {number}"} for number in range(45)))
    [source], raw_json = find(work, repo), CLIENTS["opencode"].raw_json
    assert b"".join(raw_json(source)).count(b"Step ") == 45
    assert list(raw_json(source._replace(path=str(home / "gone.db")))) == []
