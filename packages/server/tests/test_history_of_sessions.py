import os
import re
import time
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from repos import commit, git, make_repo
from session_handoff_clients.codex import transcript as codex
from session_handoff_schema import HistoryArguments
from session_handoff_server.caller import Caller
from session_handoff_server.gather import past
from session_handoff_server.history import history
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError
from transcripts import WRITERS, ClaudeTranscript, CodexTranscript
from use_cases import backdate, resume, save, save_in, threads

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def look(folder, *, config=None, caller=None, **arguments):
    return history(config or load_config(), HistoryArguments(**arguments), caller or Caller("cli", folder))


def titles(folder, **arguments):
    return [each.title for each in look(folder, **arguments).sessions]


@pytest.mark.parametrize("writer", WRITERS)
def test_only_what_was_said_is_found_and_it_opens_however_old(home, repo, writer):
    session = writer(home, repo, ago=timedelta(days=400)).ask("Fix the VAT.").inject("Injected briefing.")
    session.run("make", 1, "Printed output.").answer("In Tromsø we round each line.")
    [found] = look(repo, query="did we round VAT in tromso?").sessions
    assert (found.title, found.source_client) == ("Fix the VAT.", session.client)
    assert found.matches == ["agent #2: In Tromsø we round each line.", "user #1: Fix the VAT."]
    assert titles(repo, query="injected") == titles(repo, query="printed") == []
    opened = resume(repo, thread=found.handle)
    assert "we round each line" in opened.briefing
    assert "unsaved" not in opened.briefing.lower()
    assert not opened.has_unsaved_work


def test_the_matches_that_are_not_shown_are_counted(home, repo):
    session = CodexTranscript(home, repo)
    for number in range(9):
        session.ask(f"Fix VAT rule {number}.")
    [found] = look(repo, query="vat").sessions
    *shown, rest = found.matches
    assert rest == f"… and {9 - len(shown)} more in this session"


def test_a_transcript_that_cannot_be_read_costs_only_itself(home, repo, monkeypatch):
    ClaudeTranscript(home, repo).ask("Fix the VAT.")
    CodexTranscript(home, repo).ask("Round the VAT.")
    monkeypatch.setattr(codex, "read", lambda *_: 1 / 0)
    found = look(repo, query="vat")
    assert [each.title for each in found.sessions] == ["Fix the VAT."]
    assert found.warnings == ["A transcript of Codex could not be read."]


def test_a_short_word_is_not_found_inside_another(home, repo):
    CodexTranscript(home, repo).ask("Make it private.")
    assert titles(repo, query="VAT") == []


def test_the_handle_of_a_long_session_opens_at_the_latest_match(home, repo):
    session = CodexTranscript(home, repo).ask("SQLite or Postgres?").answer("Let me see.")
    for number in range(40):
        decision = "We chose SQLite, since it needs no server. " * (number == 20)
        session.ask(f"Do part {number}.").answer("Some words. " * 100 + decision + "More words. " * 100)
    saved = save_in(session, thread="store", done=True)
    [found] = look(repo, query="sqlite").sessions
    briefing = resume(repo, thread=found.handle).briefing
    assert "43. User: Do part 20." in briefing
    assert "since it needs no server" in briefing
    assert f"It saved the checkpoint `{saved.checkpoint_id[-6:]}`" in briefing
    assert resume(repo, thread=found.handle, max_tokens=200).estimated_tokens <= 200


def test_reading_history_does_not_join_its_task(home, repo):
    first = CodexTranscript(home, repo).ask("Fix the VAT.").edit("vat.py").hit_limit()
    [found] = look(repo, query="vat").sessions
    assert f"To go on with its task, open `{first.id[-6:]}`" in resume(repo, thread=found.handle).briefing
    ClaudeTranscript(home, repo).ask("Write the export.").open_thread(found.handle).edit("csv.py")
    assert [each.entry.objective for each in threads(repo)] == ["Write the export.", "Fix the VAT."]


def test_secrets_are_masked_before_a_match_is_cut_and_cannot_be_searched_for(home, repo):
    CodexTranscript(home, repo).ask(
        f"{'word ' * 36}{TOKEN} {'word ' * 100}{TOKEN} {'word ' * 9}\x1b[2Jdeploy"
    )
    [found] = look(repo, query="deploy").sessions
    shown = found.title + found.matches[0] + resume(repo, thread=found.handle).briefing
    assert "[REDACTED]" in found.matches[0]
    assert not any(each in shown for each in ("ghp_", "D4e5F6", "\x1b"))
    assert titles(repo, query=TOKEN) == titles(repo, query="a1B2c3") == []


def test_what_may_not_be_read_is_neither_found_nor_opened(home, repo):
    (repo / "private").mkdir()
    CodexTranscript(home, repo).ask("Fix the VAT.").edit("private/vat.py")
    [found] = look(repo, query="vat").sessions
    for setting in ({"recover_unsaved": False}, {"ignore_folders": (repo / "private",)}):
        config = load_config()._replace(**setting)
        assert titles(repo, query="vat", config=config) == []
        with pytest.raises(HandoffError, match="No thread is named"):
            resume(repo, thread=found.handle, config=config)


def test_every_worktree_is_searched_but_no_other_project(home, repo, tmp_path):
    git(repo, "worktree", "add", "-b", "side", str(tmp_path / "side"))
    (tmp_path / "other").mkdir()
    for folder in (tmp_path / "side", repo / "removed", tmp_path / "other"):
        ClaudeTranscript(home, folder).ask(f"VAT in {folder.name}")
    assert titles(repo, query="vat") == ["VAT in removed", "VAT in side"]
    assert titles(repo, query="vat", project_key="another") == []

    save(tmp_path / "side")
    git(repo, "worktree", "remove", str(tmp_path / "side"))
    assert titles(repo, query="vat") == ["VAT in removed", "VAT in side"]


def test_a_repository_inside_this_one_is_another_project(home, repo):
    ClaudeTranscript(home, make_repo(repo / "vendor")).ask("VAT in the library")
    assert titles(repo, query="vat") == []


def test_the_callers_session_is_left_out(home, repo):
    own = (
        ClaudeTranscript(home, repo).ask("What of the VAT?").tool("memory_history", {}, None, call_id="call")
    )
    assert titles(repo, query="vat") == ["What of the VAT?"]
    for caller in (Caller(own.client, repo, own.id), Caller(own.client, repo, call_id="call")):
        assert titles(repo, query="vat", caller=caller) == []


def test_since_lists_the_latest_sessions_and_filters_checkpoints(home, repo):
    backdate(save(repo), datetime.now(UTC) - timedelta(days=9))
    for days in (1, 9, 3):
        CodexTranscript(home, repo, ago=timedelta(days=days)).ask(f"Job {days}")
    date = f"{datetime.now(UTC) - timedelta(days=6):%Y-%m-%d}"
    assert titles(repo, since="7d") == titles(repo, since=date, query="job") == ["Job 1", "Job 3"]
    assert [len(look(repo, since=each).checkpoints) for each in ("7d", "2w")] == [0, 1]
    assert titles(repo) == []
    first = look(repo, since="2w", limit=1)
    assert ([each.title for each in first.sessions], first.more) == (["Job 1"], False)
    assert "more sessions" in first.warnings[0]
    with pytest.raises(HandoffError, match="`since` cannot be `lately`"):
        look(repo, since="lately")


def test_older_sessions_are_not_read_once_the_list_is_full(home, repo):
    for days in range(1, 6):
        session = CodexTranscript(home, repo, ago=timedelta(days=days)).ask(f"Job {days}")
        os.utime(session.path, (time.time() - days * 86400 + 60,) * 2)
    with patch.object(codex, "read", wraps=codex.read) as read:
        assert titles(repo, query="job", limit=1) == ["Job 1"]
    assert read.call_count == 2


def test_a_thread_has_the_sessions_that_saved_to_it_or_went_on_with_it(home, repo):
    save_in(CodexTranscript(home, repo).ask("VAT, saved"), thread="tax")
    ClaudeTranscript(home, repo).ask("VAT, unsaved").open_thread("tax").edit("vat.py")
    CodexTranscript(home, repo).ask("VAT in the export").edit("csv.py")
    assert titles(repo, query="vat", thread="tax") == ["VAT, unsaved", "VAT, saved"]


def test_a_search_that_runs_out_of_time_says_how_far_it_got(home, repo, monkeypatch):
    CodexTranscript(home, repo).ask("Fix the VAT.")
    monkeypatch.setattr(past, "_SEARCH_SECONDS", -1)
    assert f"searched back to {datetime.now().astimezone():%Y-%m-%d}" in look(repo, query="vat").warnings[0]


def test_a_fix_that_was_committed_is_not_offered_as_work_to_go_on_with(home, repo):
    CodexTranscript(home, repo, ago=timedelta(hours=1)).ask("Fix the VAT.").edit("vat.py").answer("Done.")
    commit(repo, "Fix the VAT", **{"vat.py": "RATE = 25"})
    [found] = look(repo, query="vat").sessions
    opened = resume(repo, thread=found.handle)
    assert "Files edited: vat.py" in opened.briefing
    assert "To go on" not in opened.briefing
    assert not opened.has_unsaved_work


def test_a_run_that_is_no_task_is_listed_with_a_handle_that_opens_it(home, repo):
    run = ClaudeTranscript(home, repo, scripted=True).ask("Plan the VAT").answer("The spec has two rates.")
    run.tool("Read", {"file_path": str(repo / "tax.py")})
    [handle] = re.findall(r"A script asked claude-code just now \(`(\w+)`\)", resume(repo).briefing)
    assert "The spec has two rates." in resume(repo, thread=handle).briefing
