"""A long text keeps whole sentences: first the short ones that forbid something, and then its two ends."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_handoff_briefing.clipping import shorten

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


@given(
    st.lists(st.sampled_from(["Never x. ", "é😀 ", "\n", "A long one" * 9, ". ", "。", " "])),
    st.integers(24, 300),
)
def test_any_text_fits(pieces, room):
    assert len(shorten("".join(pieces), room).encode()) <= room
