import pytest

from session_handoff_schema import HistoryArguments
from session_handoff_server.caller import Caller
from session_handoff_server.history import history
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError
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


def found(folder, **arguments):
    return history(load_config(), HistoryArguments(**arguments), Caller("codex", folder))


def test_a_question_finds_the_item_with_its_rarest_word_first(repo):
    dead_end = save(repo, dead_ends=["lru_cache keeps stale prices."], pending=["Warm the prices."])
    for number in range(3):
        save(repo, completed=[f"We did try prices, part {number}."])
    result = found(repo, query="did we try lru_cache for prices before?")
    assert result.partial
    assert result.checkpoints[0].checkpoint_id == dead_end.checkpoint_id
    assert result.checkpoints[0].matches[0] == "dead_ends: lru_cache keeps stale prices."


@pytest.mark.parametrize(("query", "count"), [("stale prices", 1), ("did we try redis", 0)])
def test_a_search_is_partial_only_when_it_found_some_of_the_words(repo, query, count):
    save(repo, dead_ends=["lru_cache keeps stale prices."])
    result = found(repo, query=query)
    assert (len(result.checkpoints), result.partial) == (count, False)


@pytest.mark.parametrize("query", [None, "export", "export zebra"])
def test_a_history_can_be_of_one_thread_even_if_it_is_closed(repo, query):
    save(repo, thread="csv", done=True)
    save(repo, thread="tax")
    assert [each.thread for each in found(repo, thread="CSV", query=query).checkpoints] == ["csv"]


def test_the_history_of_an_unknown_thread_names_the_known_ones(repo):
    save(repo, thread="csv")
    with pytest.raises(HandoffError, match="There are `csv`"):
        found(repo, thread="cvs")
