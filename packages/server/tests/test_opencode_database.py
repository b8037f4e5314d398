"""OpenCode's database is only read, and no state of it fails a resume."""

import json
import sqlite3
from contextlib import closing

import pytest

from repos import files_under
from session_handoff_clients.registry import CLIENTS
from session_handoff_server.readability import readability
from transcripts import ClaudeTranscript, OpenCodeTranscript
from use_cases import hear, resume, told


@pytest.fixture
def work(home, repo):
    return OpenCodeTranscript(home, repo).ask("Add VAT").edit("tax.py")


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda work: work.path.unlink(), id="missing"),
        pytest.param(lambda work: work.path.write_bytes(b"no database" * 500), id="garbage"),
        pytest.param(lambda work: work.path.write_bytes(work.path.read_bytes()[:5000]), id="cut short"),
        pytest.param(lambda work: (work.path.unlink(), work.path.mkdir()), id="a folder"),
        pytest.param(lambda work: work.execute("DROP TABLE part"), id="no table"),
        pytest.param(lambda work: work.execute("ALTER TABLE message RENAME data TO body"), id="no column"),
        pytest.param(lambda work: work.execute("UPDATE message SET data = x'ff00'"), id="no JSON"),
        pytest.param(lambda work: work.execute("UPDATE part SET time_updated = 'soon'"), id="no time"),
        pytest.param(lambda work: work.execute("UPDATE session SET directory = NULL"), id="no folder"),
    ],
)
def test_a_missing_or_changed_database_costs_only_its_own_sessions(work, home, repo, spoil):
    ClaudeTranscript(home, repo).ask("Repair the login form").edit("login.py")
    spoil(work)
    assert "Repair the login form" in resume(repo).briefing
    assert hear(work, "prompt") == hear(work, "stop") == ("", "")


@pytest.mark.parametrize("change", ["DROP TABLE part", "UPDATE message SET data = '{}'"])
def test_a_changed_format_is_counted_as_not_understood(work, change):
    for _ in range(10):
        work.answer("Going on.")
    assert readability(CLIENTS["opencode"]) == (1, 1)
    work.execute(change)
    assert readability(CLIENTS["opencode"]) == (1, 0)


def test_a_locked_database_fails_no_resume(work, home, repo):
    ClaudeTranscript(home, repo).ask("Repair the login form").edit("login.py")
    with closing(sqlite3.connect(work.path, isolation_level=None)) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE")
        holder.execute("DELETE FROM part")
        assert "Repair the login form" in resume(repo).briefing


def test_rows_that_are_only_in_the_log_of_an_open_database_are_read(work, repo):
    with closing(sqlite3.connect(work.path)) as running_client:
        running_client.executescript("PRAGMA journal_mode = WAL; SELECT * FROM session")
        work.ask("Round each line")
        assert "Round each line" in resume(repo).briefing


def test_reading_a_closed_database_leaves_no_trace(work, repo):
    with closing(sqlite3.connect(work.path)) as client:
        client.execute("PRAGMA journal_mode = WAL")
    before = files_under(work.path.parent)
    assert "Add VAT" in resume(repo).briefing
    assert files_under(work.path.parent) == before


def test_only_the_tables_of_sessions_are_read(work, repo, monkeypatch):
    work.execute("CREATE TABLE credential (token)")
    tables, connect = set(), sqlite3.connect

    def note(action, table, *_):
        tables.update([table] if action == sqlite3.SQLITE_READ else [])
        return sqlite3.SQLITE_OK

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    resume(repo)
    assert tables == {"session", "message", "part"}


@pytest.mark.parametrize("odd", [None, 7, [7], {"a": 7}, "", "\ud800"], ids=ascii)
def test_an_odd_part_costs_only_itself(work, repo, odd):
    tool = {"type": "tool", "tool": "bash", "callID": "c"}
    state = {"status": "completed", "input": {"command": odd}, "metadata": odd, "output": odd}
    work.record(
        "assistant", odd, {"type": "text", "text": odd}, tool | {"state": odd}, tool | {"state": state}
    )
    work.record(odd, error=odd, tokens=odd).record("assistant", error=odd, tokens=odd, time=odd)
    work.ask("Round each line")
    assert {"Add VAT", "Round each line", "Files edited: tax.py"} <= set(told(repo))


def test_a_very_long_session_is_read_whole(work, repo):
    message = json.dumps({"role": "assistant", "time": {"created": 1}})
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 2500)"
    latest = "(SELECT max(time_created) FROM message)"
    for letter, words in (("x", "Prices are net"), ("y", "Round each line")):
        rows = f"SELECT '{letter}' || i, ?, {latest}, 0, ? FROM n"
        work.execute(f"{numbers} INSERT INTO message {rows}", work.id, message).ask(words)
    assert {"Add VAT", "Prices are net", "Round each line"} <= set(told(repo))


def test_a_skill_is_told_by_its_name_and_not_its_text(work, repo):
    trailer = "Base directory for this skill: /x/handoff\nRelative paths in this skill are relative."
    work.ask(f"Call `memory_checkpoint` now.\n\n{trailer}\n\nadd the button")
    assert told(repo)[1:3] == ["Add VAT", "/handoff add the button [runs the skill in /x/handoff]"]
