"""Large transcripts are read in a second process, which changes nothing but the time."""

import sys

import pytest

from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search
from session_handoff_server._recovery.read_ahead import reading_ahead
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import hear


@pytest.fixture(params=[ClaudeTranscript, CodexTranscript])
def large(request, home, repo):
    session = request.param(home, repo).ask("Add VAT").edit("tax.py")
    return session.run("pytest", 1, "x" * 2_000_000 + "\nFAILED test_books").hit_limit()


def test_the_second_process_gives_the_very_same_session(large, repo):
    client = CLIENTS[large.client]
    [source] = client.reader.find(Search(client.home(), repo))
    with reading_ahead(repo) as read_ahead:
        assert read_ahead(source._replace(size=1)) is None
        assert read_ahead(source) == client.reader.read(source)


def test_the_briefing_is_the_same_if_that_process_cannot_start(large, home, repo, monkeypatch):
    with_it = hear(ClaudeTranscript(home, repo))
    monkeypatch.setattr(sys, "executable", str(home / "missing"))
    assert hear(ClaudeTranscript(home, repo)) == with_it
    assert "test_books" in with_it.context


def test_small_transcripts_start_no_process(home, repo):
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    with reading_ahead(repo) as read_ahead:
        assert read_ahead is None
