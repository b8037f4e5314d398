"""Gemini CLI's plan mode and sandbox, and other ways to run Claude Code's hooks. No client runs here."""

import pytest

from repos import write
from transcripts import ClaudeTranscript, GeminiTranscript
from use_cases import hear, threads, unsaved

PLAN = "# Coupons\n\nCap each coupon at 40 percent."
LEFT_BY_HAND = (
    "User has manually exited Plan Mode. Switching to Default mode (edits will require confirmation)."
)


def write_plan(session):
    """The agent gives a bare name, and Gemini CLI puts the file into a folder of its own."""
    path = write(session.path.parent.parent / session.id / "plans" / "coupons.md", PLAN)
    call = {"id": "plan", "name": "write_file", "args": {"file_path": path.name}, "status": "success"}
    session.record("gemini", "", toolCalls=[call | {"resultDisplay": {"filePath": str(path)}}])
    return path


def approve_plan(session):
    path = write_plan(session)
    output = (
        f"Plan approved. Switching to Default mode.\n\nThe approved implementation plan is stored at: {path}"
    )
    return session.tool(
        "exit_plan_mode", {"plan_filename": path.name}, f"{output}\nRead and follow the plan."
    )


def is_reminded(session):
    return "memory_checkpoint" in hear(session.answer("Done.", tokens=150_000), "stop").context


def test_geminis_approved_plan_is_told_with_what_the_user_said_to_a_draft(home, repo):
    session = GeminiTranscript(home, repo).ask("Plan the coupons")
    refusal = (
        f"Plan rejected. User feedback: Leave the tax alone\n\nThe plan is stored at: {write_plan(session)}"
    )
    approve_plan(session.tool("exit_plan_mode", {"plan_filename": "coupons.md"}, refusal)).hit_limit()
    told = unsaved(repo)
    assert "Cap each coupon at 40 percent." in told
    assert "approved" in told
    assert "Leave the tax alone" in told
    assert "coupons.md" not in told


@pytest.mark.parametrize(
    ("enter", "leave"),
    [
        (lambda each: each.record("info", "Switched to Plan Mode."), lambda each: each.ask(LEFT_BY_HAND)),
        (lambda each: each.tool("enter_plan_mode", {}, "Switching to Plan mode."), approve_plan),
        (write_plan, lambda each: each.edit("cart.py")),
        (lambda each: each.tool("web", {}, "Denied. You are in Plan Mode.", failed=True), approve_plan),
    ],
    ids=["command", "tool", "plan written", "refused call"],
)
def test_gemini_is_asked_to_save_only_once_it_has_left_plan_mode(home, repo, enter, leave):
    session = GeminiTranscript(home, repo).ask("Add VAT").edit("tax.py")
    enter(session)
    assert not is_reminded(session)
    leave(session)
    assert is_reminded(session)
    assert "manually exited" not in unsaved(repo)


def test_a_session_in_geminis_macos_sandbox_is_found(home, repo, tmp_path):
    (tmp_path / "dotfiles").mkdir()
    (home / ".gemini").symlink_to(tmp_path / "dotfiles")
    GeminiTranscript(home / ".cache", repo).ask("Add VAT").edit("tax.py")
    assert "Add VAT" in unsaved(repo)


@pytest.mark.parametrize(("entry_point", "is_a_persons"), [("cli", True), ("sdk-cli", False)])
def test_claude_in_the_background_is_reminded(home, repo, monkeypatch, entry_point, is_a_persons):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entry_point)
    assert is_reminded(ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")) == is_a_persons


def test_a_transcript_in_a_folder_that_the_user_named_is_found_by_its_own_project(home, repo, tmp_path):
    named = home / ".claude" / "projects" / "work"
    named.mkdir(parents=True)
    for folder, request in [(repo, "Add VAT"), (tmp_path / "blog", "Repair the feed")]:
        session = ClaudeTranscript(home, folder).ask(request).edit("main.py")
        session.path.rename(named / session.path.name)
    assert [each.entry.objective for each in threads(repo)] == ["Add VAT"]


def test_the_agent_of_vs_code_is_briefed_once_by_claude_codes_two_start_hooks(home, repo):
    GeminiTranscript(home, repo).ask("Add VAT").edit("tax.py")
    agent = ClaudeTranscript(home, repo)
    assert "Add VAT" in hear(agent, "new").lead
    assert hear(agent, "new").context == ""
