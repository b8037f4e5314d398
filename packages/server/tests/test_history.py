from session_handoff_schema import HistoryArguments
from session_handoff_server.caller import Caller
from session_handoff_server.history import history
from session_handoff_store.config import load_config
from use_cases import save


def matches(folder, query):
    [entry] = history(load_config(), HistoryArguments(query=query), Caller("codex", folder)).checkpoints
    return entry.matches


def test_matches_beyond_ten_are_only_counted(repo):
    save(repo, completed=[f"Cache {number}" for number in range(13)])
    assert matches(repo, "cache")[10:] == ["… and 3 more in this checkpoint"]


def test_a_long_text_is_shown_from_just_before_the_match(repo):
    save(repo, decisions=["x" * 1000 + " Redis is out."])
    assert matches(repo, "redis") == ["decisions: …" + "x" * 59 + " Redis is out."]
