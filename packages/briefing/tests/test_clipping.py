"""A long text keeps whole sentences: first the short ones that forbid something, and then its two ends."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_handoff_briefing.clipping import last_sentences, shorten

PROSE = "A buyer with no points sees it only once. " * 50


@pytest.mark.parametrize(
    "rule",
    [
        "Never touch the ledger. ",
        "Don't rename columns! ",
        "\n- Do NOT edit the payments folder\n",
        "No new dependencies. ",
        "Leave tax.py alone. ",
    ],
)
def test_a_prohibition_in_the_middle_is_kept_with_both_ends(rule):
    short = shorten(f"Build the scheme. {PROSE}{rule}{PROSE}Then report.", 300)
    assert short.startswith("Build the scheme. ")
    assert rule.strip() in short
    assert short.endswith("once. Then report.")
    assert short.count("A buyer") == short.count("only once.")


def test_prohibitions_take_no_more_than_half_the_room():
    short = shorten("Build the scheme. " + PROSE + "Never do that. " * 100 + PROSE, 400)
    assert 5 < short.count("Never do that.") <= 200 // len("Never do that. ")


@pytest.mark.parametrize("text", ["word " * 200, "x" * 1000, "続" * 400])
def test_one_endless_sentence_keeps_both_ends(text):
    short = shorten(f"Start {text} end", 200)
    assert short.startswith("Start")
    assert short.endswith("end")


@pytest.mark.parametrize("negation", ["do not", "can't", "never", "see no need to"])
def test_the_end_of_a_sentence_is_not_kept_without_its_not(negation):
    filler = "for this and that reason " * 10
    short = shorten(f"Well, {filler}we {negation}, {filler}drop the orders table.", 200)
    assert short.startswith("Well, for this")
    assert short.endswith("…")


@pytest.mark.parametrize(
    "heading", ["## Out of scope", "Do not:", "**Left for next year**", "## Rejected\n### Storage", "- Skip:"]
)
def test_an_item_and_its_heading_are_kept_together_or_not_at_all(heading):
    steps = "".join(f"- Build page {number}\n" for number in range(20))
    items = "".join(f"  - Drop table {number}\n" for number in range(8))
    for text in (f"## Steps\n{steps}{heading}\n{items}", f"{heading}\n{items}## Steps\n{steps}"):
        for room in range(60, 400, 7):
            short = shorten(text, room)
            assert (heading in short) == ("Drop table" in short)
            assert "## Steps" in short or "Build page" not in short
        assert heading in short


def test_a_prohibition_keeps_the_heading_that_limits_it():
    short = shorten(f"{PROSE}\n## On Sundays\n- {PROSE}\n- Never send mail\n## Later\n{PROSE}", 300)
    assert "## On Sundays\n … - Never send mail\n" in short


def test_a_text_whose_headings_fill_the_room_keeps_its_start():
    headings = "".join(f"{'#' * depth} One more part of the scheme\n" for depth in range(1, 6))
    short = shorten(f"{headings}- Build it", 100)
    assert short.endswith("…")
    assert headings.startswith(short.removesuffix("…"))
    assert short.count("scheme") == 3


def test_a_text_that_was_long_only_by_its_blank_lines_is_kept_whole():
    assert shorten("\n" * 300 + "Build it. Then report.", 100) == "Build it. Then report."


def test_the_end_of_a_message_begins_with_a_sentence():
    assert last_sentences("I would not advise that we drop the table. Go on?", 35) == "… Go on?"


@given(
    st.lists(
        st.sampled_from(
            ["Never x. ", "é😀 ", "\n", "A long one" * 9, ". ", "。", " ", "# ", "- ", ":", "not "]
        )
    ),
    st.integers(24, 300),
)
def test_any_text_fits(pieces, room):
    assert len(shorten("".join(pieces), room).encode()) <= room
