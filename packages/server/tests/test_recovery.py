import builtins
import os
import re
import sqlite3
from datetime import timedelta
from pathlib import Path

import pytest

from repos import files_under, git, make_repo
from samples import TOKEN
from session_handoff_store.config import load_config
from task_scenes import WRITER_CASES
from transcripts import LINE_WRITERS, ClaudeTranscript, CodexTranscript
from use_cases import resume, save, told, unsaved

pytestmark = pytest.mark.snapshot


@pytest.fixture(params=WRITER_CASES)
def session(request, home, repo):
    return lambda cwd=repo, **options: request.param(home, cwd, **options)


@pytest.fixture
def cut_off(session):
    work = session().ask("Add VAT").edit("tax.py").edit("refused.py", failed=True).answer("Half done.")
    work.ask("Now the rates").plan("Write tests", "in_progress").edit("src/rates.py").run("pytest", 3)
    return work.hit_limit()


def test_a_session_cut_off_with_no_checkpoint_is_recovered(cut_off, repo):
    result = resume(repo)
    assert (result.found, result.has_unsaved_work) == (False, True)
    assert f" {cut_off.client} transcript, just now)" in result.briefing
    path = f"~{os.sep}{cut_off.path.relative_to(Path.home())}"
    # OpenCode's database holds tokens too, so no agent is sent there.
    assert unsaved(repo).split("\n")[1:] == [
        "Transcript: " + (f"run `opencode export {cut_off.id}`" if cut_off.client == "opencode" else path),
        "The user said, oldest first (later words win):",
        "- Add VAT",
        "- Now the rates",
        "  (the agent had just said: Half done.)",
        "Open to-dos, as last written:",
        "- [in_progress] Write tests",
        "Files edited: src/rates.py, tax.py",
        "Last steps, oldest first:",
        "- Changed: tax.py",
        *["- Failed to change: refused.py"] * (cut_off.client in ("claude-code", "gemini-cli")),
        "- Agent: Half done.",
        "- User: Now the rates",
        "- Changed: src/rates.py",
        "- Ran (failed, exit 3): pytest",
    ]
    assert unsaved(repo).startswith("The session was cut off by a usage limit.")


def test_recovery_from_a_small_transcript_stores_nothing(cut_off, repo, home):
    before = files_under(home)
    assert resume(repo).has_unsaved_work
    assert files_under(home) == before


def test_only_work_after_the_checkpoint_is_shown(session, repo):
    work = session().ask("First").edit("early.py")
    work.save(save(repo).checkpoint_id).answer("Saved.")
    assert not resume(repo).has_unsaved_work
    work.ask("Now for the second part").edit("late.py")
    assert told(repo)[1:3] == ["Now for the second part", "Files edited: late.py"]


def test_a_sessions_checkpoint_in_any_project_clears_its_unsaved_work(session, repo):
    save(repo)
    work = session().ask("Second").edit("late.py")
    save(repo, project_key="elsewhere", session_id=work.id)
    assert not resume(repo).has_unsaved_work


def test_an_older_checkpoint_opens_without_unsaved_work(session, repo):
    older = save(repo)
    save(repo, project_key="elsewhere")
    session().ask("Third").edit("later.py")
    assert not resume(repo, checkpoint_id=older.checkpoint_id).has_unsaved_work


def test_a_session_that_branched_or_began_in_a_subfolder_is_found(session, repo):
    (repo / "src").mkdir()
    session(repo / "src").ask("Add VAT").edit("tax.py")
    git(repo, "checkout", "-b", "feat")
    assert "Files edited: src/tax.py" in unsaved(repo)


@pytest.mark.parametrize(
    "folder",
    [
        pytest.param("shop-admin", id="another repository"),
        pytest.param("shop/removed-worktree", id="a removed worktree"),
        pytest.param(".", id="the parent folder"),
    ],
)
def test_a_session_elsewhere_never_appears(session, repo, tmp_path, folder):
    make_repo(tmp_path / "shop-admin")
    session(tmp_path / folder).ask("Elsewhere").edit("a.py")
    assert not resume(repo).has_unsaved_work


def test_a_session_belongs_only_to_its_own_worktree(session, repo, tmp_path):
    nested = repo / ".claude" / "worktrees" / "tax"
    git(repo, "worktree", "add", nested)
    session(nested).ask("Nested").edit("a.py")
    assert not resume(repo).has_unsaved_work
    for folder in (repo, tmp_path):
        session(folder).ask("Outside").edit("a.py")
    assert "Nested" in unsaved(nested)
    in_full, _, listed = resume(nested).briefing.partition("## Other threads")
    assert "Outside" not in in_full
    assert listed.count("Outside") == 1


def test_a_session_long_before_the_last_activity_never_appears(session, repo):
    session(ago=timedelta(days=15)).ask("Long ago").edit("a.py")
    save(repo)
    assert not resume(repo).has_unsaved_work


def test_the_callers_own_session_never_appears(session, repo):
    own = session().ask("Mine").edit("a.py")
    assert not resume(repo, session_id=own.id).has_unsaved_work


def test_only_what_the_user_typed_is_a_request(session, repo):
    session().ask("Add VAT").inject("INJECTED").edit("a.py").run("make", 1, output="User: INJECTED")
    assert told(repo)[1:] == [
        "Add VAT",
        "Files edited: a.py",
        "Ran (failed, exit 1): make",
        "output: User: INJECTED",
    ]


def test_secrets_in_a_transcript_are_masked(session, repo):
    session().ask(f"Use {TOKEN}").edit("a.py").run("DB_PASSWORD=hunter2abc make", 1)
    assert told(repo)[1:] == [
        "Use [REDACTED]",
        "Files edited: a.py",
        "Ran (failed, exit 1): DB_PASSWORD=[REDACTED] make",
    ]


@pytest.fixture
def ten_sessions(session):
    """Sessions that edit, each followed by one that only talks."""
    for number in range(5):
        session().ask(f"Task {number}").edit("a.py")
        session().ask(f"Question {number}").run("ls").answer(f"Answer {number}")


def test_sessions_that_edit_one_uncommitted_file_are_all_shown_in_order(ten_sessions, repo):
    assert re.findall(r"Task (\d)", resume(repo).briefing) == list("01234")


def test_talk_is_shown_only_if_it_is_the_latest(ten_sessions, repo):
    assert re.findall(r"(?:Question|Answer) \d", resume(repo).briefing) == ["Question 4", "Answer 4"]


def test_unsaved_work_fits_the_smallest_budget(ten_sessions, repo):
    assert resume(repo, max_tokens=200).estimated_tokens <= 200


def test_a_subagents_edits_count_but_its_prompt_does_not(session, repo):
    parent = session().ask("Delegate it")
    session(parent=parent).ask("SUBAGENT PROMPT").edit("deep.py")
    assert "Files edited: deep.py" in unsaved(repo)
    assert "SUBAGENT" not in resume(repo).briefing


@pytest.mark.parametrize("session", LINE_WRITERS, indirect=True)
def test_a_damaged_transcript_gives_what_can_be_read(session, repo):
    work = session().ask("Add VAT")
    work.raw(b'\xff\xfe\n[]\n7\n{"type":"new"}\n' + b"[" * 100_000 + b"\n")
    work.record("user", message=7).record("event_msg", type="item_completed", item=None)
    work.raw(b'{"type":"huge","x":"' + b"x" * 9_000_000 + b'"}\n').edit("tax.py").raw(b'{"type":"user","mess')
    assert told(repo)[1:3] == ["Add VAT", "Files edited: tax.py"]


def test_newer_unrelated_sessions_do_not_crowd_ours_out(session, repo, tmp_path):
    session().ask("Ours").edit("a.py")
    for _ in range(210):
        session(tmp_path).ask("Theirs")
    assert "Ours" in unsaved(repo)


def test_switched_off_no_transcript_is_opened(session, repo, monkeypatch):
    work = session().ask("Add VAT").edit("a.py")
    opened = []
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append(str(work.path)) or connect(*a, **k))
    for module in (os, builtins):
        monkeypatch.setattr(
            module, "open", lambda p, *a, _o=module.open, **k: opened.append(p) or _o(p, *a, **k)
        )
    assert not resume(repo, config=load_config()._replace(recover_unsaved=False)).has_unsaved_work
    assert str(work.path) not in opened
    assert resume(repo).has_unsaved_work
    assert str(work.path) in opened


def test_the_clients_folders_can_be_moved(repo, tmp_path, monkeypatch):
    for writer, variable, name in (
        (ClaudeTranscript, "CLAUDE_CONFIG_DIR", ".claude"),
        (CodexTranscript, "CODEX_HOME", ".codex"),
    ):
        writer(tmp_path, repo).ask(f"Task in {name}").edit(f"a{name}")
        monkeypatch.setenv(variable, str(tmp_path / name))
    assert all(f"Task in {name}" in resume(repo).briefing for name in (".claude", ".codex"))


def test_a_prompt_typed_in_mid_turn_is_a_request(home, repo):
    work = ClaudeTranscript(home, repo).edit("a.py")
    work.record("attachment", attachment={"type": "queued_command", "prompt": "Also the rates"})
    assert told(repo)[1:] == [
        "Also the rates",
        "Files edited: a.py",
    ]


def test_claude_codes_tasks_are_a_plan(home, repo):
    work = ClaudeTranscript(home, repo).edit("a.py")
    work.tool("TaskCreate", {"subject": "Ship"}, detail={"task": {"id": "1"}})
    assert "[pending] Ship" in told(repo)
    work.tool("TaskUpdate", {"taskId": "1", "status": "completed"})
    assert told(repo)[1:] == ["Files edited: a.py"]


def test_a_claude_code_command_that_was_running_at_a_crash_is_listed(home, repo):
    ClaudeTranscript(home, repo).edit("a.py").tool("Bash", {"command": "make all"}, None)
    assert told(repo) == [
        "The session was cut off in mid-turn, unless it is still running. It was on branch `main`.",
        "Files edited: a.py",
        "Ran (did not finish): make all",
    ]


def test_the_callers_own_session_is_known_by_its_call(home, repo):
    ClaudeTranscript(home, repo).edit("a.py").tool("Bash", {"command": "make all"}, None, call_id="toolu_1")
    assert not resume(repo, call_id="toolu_1").has_unsaved_work


def test_work_far_before_the_tail_is_found(session, repo):
    work = session().ask("Use SQLite")
    for _ in range(6):
        work.run("early", output="x" * 100_000)
    work.ask("No, Postgres").edit("pg.py")
    for _ in range(50):
        work.run("make", output="x" * 100_000)
    assert told(repo)[1:] == [
        "Use SQLite",
        "No, Postgres",
        "Files edited: pg.py",
        "Ran (ok): early",
        "Ran (ok): make",
    ]


def test_an_answer_is_never_paired_with_a_later_request(session, repo):
    session().ask("Safe to test?").answer("Yes.").ask("Safe to drop prod?")
    assert unsaved(repo).endswith("- Agent: Yes.\n- User: Safe to drop prod?")


def test_a_long_request_keeps_its_end(session, repo):
    session().ask("Traceback " * 200 + "Safe to drop prod?")
    assert told(repo, max_tokens=200)[-1].endswith("Safe to drop prod?")


def test_retries_against_a_limit_do_not_push_out_the_work(session, repo):
    session().ask("Add VAT").edit("tax.py").hit_limit()
    for _ in range(4):
        session().ask("continue").hit_limit()
    assert resume(repo).briefing.count("Add VAT") == 1
    assert "Add VAT" in unsaved(repo)


def test_a_fork_does_not_repeat_the_work(session, repo):
    work = session().ask("Add VAT").edit("tax.py").hit_limit()
    session().path.write_bytes(work.path.read_bytes())
    assert resume(repo).briefing.count("Add VAT") == 1


def test_a_session_that_moves_about_belongs_where_it_edited(home, repo, tmp_path):
    nested = make_repo(repo / "vendor" / "lib")
    outer = ClaudeTranscript(home, repo).ask("Outer").edit("a.py").edit(tmp_path / "scratch.py")
    for folder in (repo / "build-since-removed", nested):
        outer.cwd = folder
        outer.run("make")
    assert "Files edited: a.py\n" in unsaved(repo)
    assert not resume(nested).has_unsaved_work
    inner = ClaudeTranscript(home, repo).ask("Inner")
    inner.cwd, inner.branch = nested, "tax"
    inner.edit("b.py")
    inner.cwd, inner.branch = repo, "main"
    inner.answer("Back.")
    assert told(nested)[1:3] == ["Inner", "Files edited: b.py"]
    assert "Inner" not in resume(repo).briefing
    ClaudeTranscript(home, repo).edit("vendor/lib/c.py")
    assert "Files edited: vendor/lib/c.py" in resume(repo).briefing


def test_a_codex_command_that_was_running_at_a_crash_is_listed(home, repo):
    work = CodexTranscript(home, repo).ask("Go").edit("a.py")
    script = 'await tools.exec_command({cmd: "ls"}); await tools.exec_command({cmd: "make"})'
    work.record("response_item", type="custom_tool_call", name="exec", call_id="c", input=script).run("ls")
    assert told(repo)[-2:] == ["Files edited: a.py", "Ran (did not finish): make"]


def test_a_call_that_no_transcript_holds_hides_no_session(home, repo):
    ClaudeTranscript(home, repo).ask("Add VAT").edit("a.py")
    assert "Add VAT" in unsaved(repo, call_id="toolu_never_written")
