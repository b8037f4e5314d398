"""Rollouts that Codex forks, imports or compresses."""

import sys

import pytest

from session_handoff_clients.registry import CLIENTS
from session_handoff_schema import HistoryArguments
from session_handoff_server.caller import Caller
from session_handoff_server.history import history
from session_handoff_store.config import load_config
from transcripts import CodexTranscript, LegacyCodexTranscript
from use_cases import hear, resume, threads, unsaved

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def compress(session):
    packed = session.path.with_name(f"{session.path.name}.zst")
    packed.write_bytes(zstd.compress(session.path.read_bytes()))
    session.path.unlink()
    return packed


def test_a_fork_has_its_parents_words_and_leads_after_a_clear(home, repo):
    parent = CodexTranscript(home, repo).ask("Add a cache. Never touch the schema.").answer("Which kind?")
    fork = parent.fork().ask("Try Redis").edit("cache.py").answer("Begun.")
    assert hear(fork, "prompt").context == ""
    fork.fork().ask("Add a time limit").edit("limits.py").hit_limit()
    lead = hear(CodexTranscript(home, repo), "clear").lead
    for words in ("Never touch the schema", "Try Redis", "Add a time limit", "limits.py"):
        assert words in lead
    assert len(threads(repo)) == 1


def test_what_a_parent_does_after_the_fork_is_not_the_forks(home, repo):
    parent = CodexTranscript(home, repo).ask("Add a cache").answer("Which kind?")
    fork = parent.fork()
    parent.ask("Try Memcached").hit_limit().take_back()
    reader = CLIENTS["codex"].reader
    session = reader.read(reader.locate(str(fork.path)))
    assert ([each.text for each in session.events], session.ending) == (
        ["Add a cache", "Which kind?"],
        "finished",
    )


def test_a_fork_whose_parent_is_gone_keeps_its_own_words(home, repo):
    parent = CodexTranscript(home, repo).ask("Add a cache").answer("Which kind?")
    parent.fork().ask("Try Redis").edit("cache.py")
    parent.path.unlink()
    assert "Try Redis" in unsaved(repo)


@pytest.mark.parametrize("writer", [CodexTranscript, LegacyCodexTranscript])
def test_only_what_was_done_after_an_import_counts(writer, home, repo):
    session = writer(home, repo).ask("Repair the login form").answer("[external_agent_tool_call: Edit]")
    session.ask("Now the logout").answer("<EXTERNAL SESSION IMPORTED>")
    assert threads(repo) == []
    session.ask("Add VAT").edit("tax.py")
    assert "Add VAT" in unsaved(repo)
    assert "login form" not in unsaved(repo)


def test_compressed_rollouts_are_read_and_a_damaged_one_costs_only_itself(home, repo):
    damaged = compress(CodexTranscript(home, repo).ask("Repair the login form").edit("login.py"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    parent = CodexTranscript(home, repo).ask("Add a cache").answer("Which kind?")
    compress(parent.fork().ask("Try Redis").edit("cache.py"))
    compress(parent)
    above = CodexTranscript(home, repo.parent).ask("Add VAT").edit(repo / "tax.py")
    compress(above)
    assert [each.entry.objective for each in threads(repo)] == ["Add VAT", "Add a cache"]
    assert "Try Redis" in resume(repo, thread=threads(repo)[1].entry.thread).briefing


def test_a_compressed_rollout_is_searched(home, repo):
    compress(CodexTranscript(home, repo).ask("Fix the VAT."))
    [found] = history(load_config(), HistoryArguments(query="vat"), Caller("cli", repo)).sessions
    assert found.title == "Fix the VAT."
