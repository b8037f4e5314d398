"""A session that goes on is told, once, what happened on its task meanwhile."""

import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest

from repos import commit, posix_only, stand_in
from task_scenes import WRITER_CASES
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import hear, save, save_in

pytestmark = pytest.mark.snapshot

PRINT_ANSWER = """
import json, sys
from session_handoff_server.clients import CLIENTS
from session_handoff_server.hook import answer
print(answer(json.loads(sys.argv[2]), CLIENTS[sys.argv[1]]))
"""
every_writer = pytest.mark.parametrize("writer", WRITER_CASES)
EITHER_WAY = pytest.mark.parametrize(
    ("first", "second"), [(ClaudeTranscript, CodexTranscript), (CodexTranscript, ClaudeTranscript)]
)


@pytest.fixture
def begin(home, repo):
    def begin(writer, **options):
        session = writer(home, repo, **options)
        hear(session)
        return session

    return begin


@EITHER_WAY
@pytest.mark.parametrize("source", ["prompt", "resume"])
@pytest.mark.parametrize("first_saves", [False, True], ids=["never saved", "saved"])
@pytest.mark.parametrize("second_saves", [False, True], ids=["left unsaved", "finished"])
def test_only_the_window_that_hit_the_limit_is_told_and_only_once(
    begin, first, second, source, first_saves, second_saves
):
    bystander = begin(first).ask("Repair the login form").edit("login.py").answer("Repaired.")
    stopped = begin(first).ask("Build the CSV export").edit("export.py")
    if first_saves:
        save_in(stopped, thread="export")
    stopped.ask("Now quote the commas").hit_limit()
    relief = begin(second).ask("continue").edit("quoting.py").answer("Commas are quoted.")
    if second_saves:
        save_in(relief, thread="export", state_summary="Commas are quoted.", done=True)
    note = hear(stopped, source).context
    assert "Commas are quoted." in note
    assert ("the task is finished" in note) == second_saves
    assert hear(stopped, "prompt") == hear(bystander, source) == hear(relief, source) == ("", "")


@EITHER_WAY
def test_a_prompt_that_is_already_in_the_transcript_does_not_hide_the_news(begin, first, second):
    stopped = begin(first).ask("Build the CSV export").edit("export.py").hit_limit()
    begin(second).ask("Finish what was begun").edit("export.py").answer("Commas are quoted.")
    assert "Commas are quoted." in hear(stopped.ask("Go on"), "prompt").context


@EITHER_WAY
def test_a_retry_against_the_limit_does_not_lose_the_news(begin, first, second):
    stopped = begin(first).ask("Build the CSV export").edit("export.py").hit_limit()
    relief = begin(second).ask("continue").edit("export.py").answer("Commas are quoted.")
    assert hear(stopped, "prompt").context
    stopped.ask("Go on").hit_limit()
    relief.ask("Add a header row").edit("export.py").answer("It has a header.")
    note = hear(stopped, "prompt").context
    assert "It has a header." in note
    assert "Commas are quoted." not in note


@EITHER_WAY
def test_the_task_can_pass_back_again(begin, first, second):
    one = begin(first).ask("Build the CSV export").edit("export.py").hit_limit()
    two = begin(second).ask("continue").edit("export.py").hit_limit()
    one.ask("Go on").edit("export.py").answer("Commas are quoted.")
    assert "Commas are quoted." in hear(two, "prompt").context


@every_writer
def test_a_save_to_the_sessions_thread_from_elsewhere_is_news(begin, repo, tmp_path, writer):
    session = begin(writer).ask("Build the CSV export").edit("export.py")
    save_in(session, thread="export", project_key="shop")
    (elsewhere := tmp_path / "laptop").mkdir()
    save(elsewhere, project_key="shop", thread="login")
    assert hear(session, "prompt") == ("", "")
    save(elsewhere, project_key="shop", thread="export", next_step="Add a header row.")
    assert "Add a header row." in hear(session, "prompt").context


@every_writer
def test_a_session_that_opened_a_thread_long_after_its_last_save_hears_of_it(begin, repo, writer):
    save(repo, thread="export")
    session = begin(writer).ask("Pick up the CSV work").open_thread("export").answer("Ready.")
    save(repo, thread="export", next_step="Add a header row.")
    assert "Add a header row." in hear(session, "prompt").context


@every_writer
def test_windows_on_two_threads_are_told_nothing_though_they_share_a_file(begin, writer):
    left, right = begin(writer), begin(writer)
    save_in(left.ask("Build the CSV export").edit("CHANGES.md"), thread="export")
    save_in(right.ask("Repair the login form").edit("CHANGES.md"), thread="login")
    right.ask("Now the logout").edit("CHANGES.md").answer("Done.")
    assert hear(left, "prompt") == ("", "")


@every_writer
def test_a_window_that_was_cut_off_is_not_told_of_a_thread_that_it_never_touched(begin, repo, writer):
    save(repo, thread="login")
    stopped = begin(writer).ask("Build the CSV export").edit("export.py").hit_limit()
    other = begin(writer).ask("Back to the login form").open_thread("login").edit("login.py")
    save_in(other, thread="login")
    assert hear(stopped, "prompt") == ("", "")


@every_writer
def test_a_later_task_in_a_file_that_was_committed_is_no_news(begin, repo, writer):
    done = begin(writer, ago=timedelta(minutes=5)).ask("Build the CSV export").edit("app.py").answer("Done.")
    commit(repo, "Export", **{"app.py": "export"})
    begin(writer).ask("Repair the login form").edit("app.py").answer("Repaired.")
    assert hear(done, "prompt") == ("", "")


@posix_only
@pytest.mark.no_snapshot
@every_writer
@pytest.mark.parametrize(
    "beside", ["nothing", "a busy window", "a window that saved", "an older window in the same file"]
)
def test_a_quiet_prompt_loads_nothing_heavy_and_runs_no_git(begin, tmp_path, writer, beside):
    other, session = begin(writer), begin(writer)
    if beside != "nothing":
        other.ask("Repair the login form")
    save_in(session.ask("Build the CSV export").edit("export.py"), thread="export")
    if beside != "nothing":
        other.edit("export.py" if "same file" in beside else "login.py")
    if beside in ("a window that saved", "an older window in the same file"):
        save_in(other, thread="login")
    path = stand_in(tmp_path / "bin", "git", f"touch {tmp_path / 'git-ran'}")
    payload = json.dumps(session.hook_input("prompt"))
    command = [sys.executable, "-X", "importtime", "-c", PRINT_ANSWER, session.client, payload]
    done = subprocess.run(
        command, env=os.environ | {"PATH": path}, capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "None\n"
    assert beside == "nothing" or "session_handoff_server.hooks.meanwhile" in imported
    assert not imported & {"pydantic", "git"}
    assert not os.path.exists(tmp_path / "git-ran")
