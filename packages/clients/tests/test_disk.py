"""The looks at a client's files never raise, and a record that fits nothing is passed over."""

import sqlite3

from session_handoff_clients import disk
from session_handoff_clients.recorder import Recorder


def test_a_folder_with_a_broken_escape_is_unknown():
    assert disk.first_folder(rb'{"cwd": "/shop\q"}') is None


def test_a_missing_file_holds_no_mark(tmp_path):
    assert disk.count_in(str(tmp_path / "gone.jsonl"), b"x") == 0


def test_a_database_that_will_not_open_ends_the_block(tmp_path, monkeypatch):
    (path := tmp_path / "sessions.db").touch()
    real, rows = sqlite3.connect, []
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **options: real(name.replace(".db", ".db/x"), **options)
    )
    with disk.open_database(str(path)) as connection:
        rows += connection.execute("SELECT 1 FROM session")
    assert rows == []


def test_a_skill_a_plan_or_a_folder_that_belongs_to_nothing_is_not_recorded():
    recorder = Recorder()
    recorder.skill("skills/review")
    recorder.plan(" ")
    recorder.place_command("unknown", "/shop")
    assert recorder.session().events == ()
