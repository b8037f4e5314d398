"""The last turn is sent, and a window that stays open hears of another machine, with no command typed."""

import json
import os
import socket
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

import clock
from repos import eventually, git
from session_handoff_gitsync import background as processes
from session_handoff_server.carry import background, background_pull
from session_handoff_server.gather import known
from session_handoff_server.hooks import coming_back
from session_handoff_store import state
from session_handoff_store.config import load_config
from transcript_opencode import OpenCodeTranscript
from transcripts import WRITERS, ClaudeTranscript
from use_cases import hear, resume, save, save_in

pytestmark = pytest.mark.slow

NEXT_STEP = "Add a header row."


@pytest.fixture
def stopped_clock():
    with clock.stopped(datetime.now(UTC)):
        yield


@pytest.fixture
def started(stopped_clock, monkeypatch):
    """What hooks start in the background runs in this process, where a sleep only moves the clock."""
    modules = []

    def run(module, root, when=None):
        modules.append(module)
        if when:
            background.main(Path(root), at_once=when == "at-once")
        else:
            background_pull.main(Path(root))

    fake = SimpleNamespace(time=time.time, sleep=lambda seconds: clock.advance(timedelta(seconds=seconds)))
    monkeypatch.setattr(background, "time", fake)
    monkeypatch.setattr(processes, "start_in_background", run)
    return modules


def begin(home, folder, writer=ClaudeTranscript, **options):
    session = writer(home, folder, **options)
    hear(session)
    return session.ask("Build the CSV export").edit("export.py")


def test_the_second_of_two_quick_turns_is_sent_when_the_pause_is_over(started, a, b):
    def seconds_to_send(name):
        a.write(name)
        with a.active():
            before = time.time()
            hear(session.edit(name).answer("Done."), "stop")
            return round(time.time() - before)

    with a.active():
        session = begin(a.home, a.code)
    assert seconds_to_send("first.py") == 1
    clock.advance(timedelta(seconds=10))
    assert seconds_to_send("second.py") == 21
    b.apply()
    assert b.work() == a.work()
    clock.advance(-timedelta(days=1))
    assert seconds_to_send("third.py") == 31


def test_a_limit_that_a_client_reports_as_the_end_of_a_turn_is_sent_at_once(started, a):
    with a.active():
        session = begin(a.home, a.code, OpenCodeTranscript)
        a.write("export.py")
        hear(session.answer("Done."), "stop")
        before = time.time()
        hear(session.ask("Quote the commas").hit_limit(), "stop")
        assert time.time() - before < 5


def test_code_for_another_branch_is_no_news(started, a, b):
    with b.active():
        session = begin(b.home, b.code).answer("Done.")
    a.git("switch", "-c", "login")
    a.write("login.py")
    a.sync()
    b.sync()
    with b.active():
        assert hear(session, "prompt").context == ""


def test_nothing_is_sent_if_the_user_stops_the_sending_during_the_wait(started, remotes, a, monkeypatch):
    config = a.home / ".session-handoff" / "config.yaml"
    monkeypatch.setattr(background.time, "sleep", lambda _: config.write_text("sync_mode: pull-push\n"))
    a.write("cart.py")
    with a.active():
        hear(begin(a.home, a.code).answer("Done."), "stop")
    assert started
    assert remotes.parcels() == []


def test_a_background_send_that_crashes_is_reported_by_the_next_resume(started, a, monkeypatch):
    monkeypatch.setattr("session_handoff_server.carry.send.make_parcel", lambda *_: 1 / 0)
    with a.active():
        background.main(a.code, at_once=True)
    assert "failed with ZeroDivisionError" in a.resume().warnings[0]


def test_a_background_pull_works_without_the_hooks_note(a, b):
    b.save(next_step=NEXT_STEP)
    with a.active():
        background_pull.main(a.code)
    assert NEXT_STEP in a.resume(sync="none").briefing


def test_a_background_send_that_runs_out_of_time_says_so_and_ends(a, monkeypatch):
    statuses = []
    monkeypatch.setattr(os, "_exit", statuses.append)
    with a.active():
        background._start_deadline(load_config()._replace(git_timeout_seconds=-60), a.code).join()
    assert statuses == [1]
    assert "ran out of time" in a.resume().warnings[0]


def test_an_open_window_is_told_once_after_a_sync_or_a_pause(started, a, b):
    with a.active():
        session = begin(a.home, a.code)
        save_in(session, thread="export")

    def prompt():
        with a.active():
            heard = hear(session, "prompt").context
        session.ask("Go on").answer("Going on.")
        return heard

    b.sync()
    b.save(thread="export", next_step=NEXT_STEP)
    clock.advance(timedelta(minutes=14))
    assert (prompt(), started) == ("", [])
    a.sync()
    assert NEXT_STEP in prompt()
    assert prompt() == ""

    b.write("quoting.py")
    b.save(thread="export", next_step="Quote the commas.")
    clock.advance(timedelta(minutes=15))
    note = prompt()
    assert "Quote the commas." in note
    assert "`session-handoff apply` brings code that is not here yet: 1 uncommitted file (quoting.py)" in note
    clock.advance(timedelta(minutes=15))
    assert (prompt(), len(started)) == ("", 2)


def test_a_window_that_never_saved_hears_only_of_a_save_on_its_files(started, a, b):
    with a.active():
        session = begin(a.home, a.code).answer("Done.")
        bystander = ClaudeTranscript(a.home, a.code)
        hear(bystander)
        bystander.ask("Repair the login form").edit("login.py").answer("Done.")
    b.write("export.py")
    b.save(next_step=NEXT_STEP, files_touched=["export.py"])
    clock.advance(timedelta(hours=1))
    with a.active():
        assert NEXT_STEP in hear(session, "prompt").context
        assert NEXT_STEP not in hear(bystander, "prompt").context


def test_only_the_first_prompt_waits_for_a_silent_remote_and_a_later_one_catches_up(a, b, monkeypatch):
    waits = []

    def sleep(seconds):
        waits.append(seconds)
        time.sleep(seconds)

    monkeypatch.setattr(
        coming_back, "time", SimpleNamespace(time=time.time, monotonic=time.monotonic, sleep=sleep)
    )
    monkeypatch.setattr(coming_back, "_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(coming_back, "_RETRY_SECONDS", 0)

    def outcome():
        return state.PROMPT_PULLS.read(str(a.code)).outcome

    a.save(thread="export")
    address = git(a.data, "remote", "get-url", "origin")
    with a.active(), socket.create_server(("127.0.0.1", 0)) as silent:
        session = begin(a.home, a.code, ago=timedelta(hours=1)).open_thread("export").answer("Done.")
        b.save(thread="export", next_step=NEXT_STEP)
        silent.settimeout(60)
        git(a.data, "remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/handoff.git")
        assert hear(session, "prompt") == ("", "")
        assert (bool(waits), outcome()) == (True, "started")
        for _ in ("the pull", "the listing of parcels"):
            silent.accept()[0].close()
        eventually(lambda: outcome() == "failed", seconds=60)

        waits.clear()
        git(a.data, "remote", "set-url", "origin", address)
        hear(session, "prompt")
        assert waits == []
        eventually(lambda: outcome() == "pulled", seconds=60)
        monkeypatch.setattr(coming_back, "_RETRY_SECONDS", 60)
        assert NEXT_STEP in hear(session, "prompt").context


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("error", [timedelta(days=-3), timedelta(), timedelta(days=3)], ids=str)
def test_a_checkpoint_that_arrives_late_is_told_once_whatever_its_clock_said(
    stopped_clock, home, repo, writer, error
):
    session = begin(home, repo, writer)
    save_in(session, thread="export")
    with clock.stopped(datetime.now(UTC) + error):
        file = Path(save(repo, thread="export", next_step=NEXT_STEP).path)
    on_its_way = file.rename(home / file.name)
    clock.advance(timedelta(minutes=1))
    assert hear(session, "prompt") == ("", "")
    session.ask("Go on").answer("Going on.")
    on_its_way.rename(file)
    assert NEXT_STEP in hear(session, "prompt").context
    assert hear(session, "prompt") == ("", "")


def test_what_a_session_was_briefed_on_resumed_or_saved_is_no_news(stopped_clock, home, repo):
    with clock.stopped(datetime.now(UTC) + timedelta(days=3)):
        save(repo, thread="export")
    session = begin(home, repo).open_thread("export").answer("Ready.")
    assert hear(session, "prompt") == ("", "")
    save(repo, thread="export")
    session.tool("mcp__session-handoff__memory_resume", {}, json.dumps(resume(repo).model_dump(mode="json")))
    assert hear(session.answer("Read."), "prompt") == ("", "")
    save(repo, thread="export")
    resume(repo, session_id=session.id)
    assert hear(session, "prompt") == ("", "")
    save_in(session, thread="export")
    assert hear(session, "prompt") == ("", "")
    save(repo, thread="export", next_step=NEXT_STEP)
    assert NEXT_STEP in hear(session, "prompt").context


def test_what_is_known_stays_small_and_an_unchanged_project_is_not_listed(tmp_path, monkeypatch):
    def add(number):
        (file := folder / f"{number:06}-{number:06x}.yaml").touch()
        return file

    (folder := tmp_path / "projects" / "shop" / "checkpoints").mkdir(parents=True)
    files = [add(number) for number in range(0, 2000, 2)]
    os.utime(folder, (0, 0))
    before = known.known_at_start(tmp_path, "shop")
    assert len(json.dumps(before)) < 2000
    with monkeypatch.context() as patched:
        patched.delattr(known, "_ids_in")
        assert known.look_again(tmp_path, before) == (before, {})
    for file in files[-5:]:
        file.unlink()
    late = add(1801)
    assert known.look_again(tmp_path, before)[1] == {late.stem: "shop"}
