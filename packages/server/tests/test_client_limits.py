"""What shared code makes up for, where a client drops a hook's text, runs no hook or gives no id."""

import pytest

from transcripts import WRITERS, CopilotTranscript, GeminiTranscript, OpenCodeTranscript
from use_cases import hear, resume, save, save_in, told, unsaved

pytestmark = pytest.mark.snapshot

NEWER_CLIENTS = [GeminiTranscript, OpenCodeTranscript, CopilotTranscript]


def test_after_a_clear_gemini_is_briefed_with_its_first_prompt_and_the_user_is_told_only_then(home, repo):
    save(repo, thread="export")
    session = GeminiTranscript(home, repo)
    assert hear(session, "clear") == ("", "")
    first = hear(session, "prompt")
    assert "Ship the export" in first.context
    assert "loaded `export`" in first.screen
    assert hear(session, "prompt") == ("", "")


@pytest.mark.parametrize("writer", [GeminiTranscript, CopilotTranscript])
def test_without_a_hook_after_a_compaction_the_rules_come_with_the_next_prompt(writer, home, repo):
    session = writer(home, repo).ask("Build the export")
    save_in(session, thread="export", constraints=["No new dependencies."])
    assert hear(session, "prompt").context == ""
    for _ in range(2):
        session.compact().answer("x" * 500_000)
        assert "No new dependencies." in hear(session, "prompt").context
        assert hear(session, "prompt").context == ""


def test_a_new_session_in_a_window_that_held_another_follows_a_clear(home, repo):
    for window, task in (("left", "Build the CSV export"), ("right", "Repair the login form")):
        session = OpenCodeTranscript(home, repo)
        hear(session, window=window)
        session.ask(task).edit(f"{window}.py").answer("Begun.")
    assert "Build the CSV export" in hear(OpenCodeTranscript(home, repo), window="left").lead
    assert "Repair the login form" in hear(OpenCodeTranscript(home, repo), window="new").lead


@pytest.mark.parametrize("writer", WRITERS)
def test_our_own_reminder_is_never_the_users_words(writer, home, repo):
    session = writer(home, repo).ask("Add VAT").edit("tax.py").answer("Done.", tokens=150_000)
    reminder = hear(session, "stop").context
    assert "memory_checkpoint" in reminder
    session.ask(reminder)
    assert "your edits are in no checkpoint" not in resume(repo).briefing


def test_a_briefing_in_front_of_a_scripted_gemini_prompt_is_not_the_users_words(home, repo):
    GeminiTranscript(home, repo).ask("<hook_context>Handoff for x</hook_context>\n\nAdd VAT").edit("tax.py")
    assert told(repo)[1] == "Add VAT"


@pytest.mark.parametrize("writer", NEWER_CLIENTS)
def test_an_answer_to_the_agents_question_comes_with_the_question(writer, home, repo):
    writer(home, repo).ask("Add VAT").question("Which rate?", "The reduced one").edit("tax.py")
    assert all(words in unsaved(repo) for words in ("Which rate?", "The reduced one"))


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Output: Exit Code: 3\nall fine\nProcess Group PGID: 7", "ok"),
        ("Output: x\nSignal: 9\nProcess Group PGID: 7", "outcome unknown"),
        ("Command moved to background (PID: 7).", "outcome unknown"),
        ("Command was automatically cancelled because it exceeded the timeout", "outcome unknown"),
    ],
)
def test_a_gemini_command_is_ok_only_if_it_was_seen_to_end_well(home, repo, output, outcome):
    GeminiTranscript(home, repo).edit("tax.py").tool("run_shell_command", {"command": "make"}, output)
    assert any(line.startswith(f"Ran ({outcome}") for line in told(repo))


def test_a_slow_copilot_command_is_followed_to_its_end(home, repo):
    work = CopilotTranscript(home, repo).edit("tax.py")
    work.tool("bash", {"command": "make"}, "<command with shellId: 4 is still running>")
    assert "Ran (outcome unknown: it went to the background): make" in told(repo)
    work.tool("read_bash", {"shellId": "4"}, "No rule.", shellExecution={"exitCode": 2})
    assert "Ran (failed, exit 2): make" in told(repo)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_to_do_list_from_before_a_save_is_not_unsaved_work(writer, home, repo):
    save_in(writer(home, repo).ask("Add VAT").plan("Add the rates", "pending").edit("tax.py"))
    assert not resume(repo).has_unsaved_work
