"""Masking, measured on tables of made-up secrets and harmless look-alikes."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_handoff_store.redaction import redact

TABLES = sorted(Path(__file__).with_name("secrets").glob("*.txt"))
EITHER_MODE = pytest.mark.parametrize("doubtful_too", [False, True], ids=["checkpoints", "extracts"])


def rows(sign, tables=TABLES):
    lines = [line for table in tables for line in table.read_text("utf-8").split("\n")]
    return [line[2:].replace("¦", "").replace("⏎", "\n") for line in lines if line.startswith(f"{sign} ")]


def leaks(row, doubtful_too):
    """Whether any four characters in a row of the secret are left, other than those that its context has."""
    before, secret, after = re.split("[«»]", row)
    masked = redact(before + secret + after, doubtful_too=doubtful_too).text
    pieces = [secret[start : start + 4] for start in range(max(len(secret) - 3, 1))]
    return any(masked.count(piece) > f"{before} {after}".count(piece) for piece in pieces)


def is_changed(row, doubtful_too):
    return redact(row, doubtful_too=doubtful_too).text != row


@EITHER_MODE
def test_at_least_95_in_100_secrets_are_masked(doubtful_too):
    missed = [row for row in rows("+") if leaks(row, doubtful_too)]
    assert len(rows("+")) >= 150
    assert len(missed) <= 0.05 * len(rows("+")), missed


@EITHER_MODE
def test_at_most_3_in_100_look_alikes_are_changed(doubtful_too):
    changed = [row for row in rows("-") if is_changed(row, doubtful_too)]
    assert len(rows("-")) >= 150
    assert len(changed) <= 0.03 * len(rows("-")), changed


@EITHER_MODE
def test_every_row_on_which_the_rules_were_written_holds(doubtful_too):
    working = [table for table in TABLES if table.stem == "working"]
    assert [row for row in rows("+", working) if leaks(row, doubtful_too)] == []
    assert [row for row in rows("-", working) if is_changed(row, doubtful_too)] == []


@pytest.mark.parametrize(
    "shape",
    [
        "sk-ant-oat01-{0}_{0}-AA",
        "sk-ant-ort01-{0}",
        "rt_{0}.{0}",
        "sk-proj-{0}-{0}",
        "ya29.{0}-{0}",
        "ya29.c.{0}",
        "1//0{0}_{0}",
        "sk-{0}{0}",
        "gho_{0}",
        "ghr_{0}{0}",
        "tid=0123456789abcdef0123456789abcdef;exp=1;8kp=1:{0}",
    ],
)
def test_a_clients_login_token_is_masked_in_a_sentence(shape):
    assert redact(f"Try {shape.format('aB3dE6gH9' * 4)} now.").text == "Try [REDACTED] now."


def test_a_login_tokens_placeholder_stays():
    assert not redact("Tokens begin ya29. or sk-ant-oat01-, as in sk-ant-oat01-" + "x" * 30).masked


def test_a_plain_word_after_a_password_key_is_only_doubtful():
    assert redact("password: swordfish") == ("password: swordfish", False, True)
    assert redact("password: swordfish", doubtful_too=True).text == "password: [REDACTED]"


@given(st.lists(st.sampled_from(rows("+") + rows("-")), max_size=4))
def test_masking_twice_changes_nothing_more(some):
    once = redact(re.sub("[«»]", "", "\n".join(some)), doubtful_too=True).text
    assert redact(once, doubtful_too=True).text == once
