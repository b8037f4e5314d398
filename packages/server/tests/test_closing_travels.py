"""An unsaved task that is closed on one machine is closed on the others."""

from datetime import timedelta

import pytest

import clock
from repos import posix_only, stand_in
from session_handoff_server.carry import closings
from session_handoff_store.state import CLOSINGS
from transcripts import ClaudeTranscript
from use_cases import close

TASK = "Add the reduced VAT rate for books"


@pytest.fixture
def session(a):
    with clock.stopped():
        session = ClaudeTranscript(a.home, a.code).ask(TASK).edit("tax.py").hit_limit()
        a.write("tax.py")
        a.sync()
        yield session


def close_on(machine):
    with machine.active():
        assert close(machine.code).warnings == []


def test_the_receiver_neither_quotes_it_nor_sends_it_back(remotes, a, b, session):
    b.apply()
    b.write("rates.py")
    assert TASK in b.resume().briefing
    close_on(a)
    assert TASK not in b.resume().briefing
    b.sync()
    assert TASK not in a.resume().briefing
    assert TASK not in remotes.machine("c").resume().briefing


@pytest.mark.slow
def test_a_receiver_that_sends_no_code_closes_it_at_its_origin_for_a_while(remotes, a, session):
    b = remotes.machine("b", carry_work=False)
    b.apply()
    close_on(b)
    assert TASK not in a.resume().briefing
    assert len(remotes.parcels()) == 1
    clock.advance(timedelta(days=15))
    b.sync()
    assert remotes.parcels() == []
    assert TASK not in a.resume().briefing


@pytest.mark.slow
def test_what_the_closer_never_saw_stays_open(a, b, session):
    session.ask("Now round the totals down").edit("cart.py").hit_limit()
    close_on(b)
    briefing = a.resume().briefing
    assert "round the totals" in briefing
    assert TASK not in briefing


@pytest.mark.slow
def test_a_task_closed_offline_travels_with_the_next_sync(remotes, a, b, session):
    b.apply()
    away = remotes.data.rename(remotes.folder / "away")
    with a.active():
        close(a.code)
    away.rename(remotes.data)
    assert TASK in b.resume().briefing
    a.sync()
    assert TASK not in b.resume().briefing


@pytest.mark.slow
@posix_only
def test_a_closing_that_the_remote_refuses_is_a_warning(remotes, a, session):
    stand_in(remotes.data / "hooks", "pre-receive", "exit 1")
    with a.active():
        assert "have not heard what was closed" in " ".join(close(a.code).warnings)


@pytest.mark.slow
def test_what_is_closed_during_a_send_is_left_for_the_next(a, session, monkeypatch):
    more = {"up_to": {"another": 1.0}, "is_sent": False}
    monkeypatch.setattr(closings, "put_own", lambda *_, **__: CLOSINGS.write(str(a.code), more))
    close_on(a)
    with a.active():
        assert CLOSINGS.read(str(a.code)) == more
