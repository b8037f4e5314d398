import json

import pytest

from samples import SNAPSHOT
from session_handoff_schema import CheckpointArguments, HistoryArguments, InvalidArguments, ResumeArguments

YAML = "".join(f"{key}: {value}\n" for key, value in SNAPSHOT.items())


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        (None, []),
        ("", []),
        ('["add test"]', ["add test"]),
        ("[1.10, 2]", ["1.10", "2"]),
        ("add test", ["add test"]),
        ("[WIP] parser", ["[WIP] parser"]),
        ([3, 1.5, None, "null"], ["3", "1.5", "null"]),
        ([{"command": "pytest", "result": "passed"}], ["command: pytest; result: passed"]),
        ({"passed": True}, ["passed: true"]),
        ([{"Still to check": None}], ["Still to check:"]),
    ],
)
def test_a_list_is_taken_as_meant(sent, meant):
    assert CheckpointArguments.parse(SNAPSHOT | {"pending": sent}).pending == meant


@pytest.mark.parametrize("absent", [None, "", " ", "null"])
def test_nothing_is_taken_as_absent(absent):
    sent = SNAPSHOT | {"project_key": absent, "decisions": absent}
    assert CheckpointArguments.parse(sent) == CheckpointArguments.parse(SNAPSHOT)
    assert ResumeArguments.parse({"sync": absent, "max_tokens": absent}) == ResumeArguments()


def test_a_list_in_place_of_a_text_is_refused():
    with pytest.raises(InvalidArguments, match="`next_step` must be text, not list"):
        CheckpointArguments.parse(SNAPSHOT | {"next_step": ["Test", "Ship"]})


def test_every_problem_is_named_at_once():
    sent = {
        "objective": " ",
        "state_summary": "x" * 256_001,
        "pendng": [],
        "completed": [["a"]],
        "decisions": "\ud800",
    }
    with pytest.raises(InvalidArguments) as refused:
        CheckpointArguments.parse(sent)
    for problem in (
        "`objective` must not be empty",
        "`next_step` is required",
        "did you mean `pending`?",
        "256 kB; shorten `state_summary`",
        "`completed` holds a nested item",
        "`decisions` holds half of a surrogate pair",
    ):
        assert problem in str(refused.value)


@pytest.mark.parametrize(
    "text",
    [
        'Done.</state_summary>\n<parameter name="pending">["a"]</parameter>',
        'Done.</parameter>\n<parameter name="next_step">Test',
        'Done.\n<parameter name="thread">vat',
        "Done.</state_summary><pending>a</pending>",
        "Done.</state_summary>",
        "Done.</parameter>\n</invoke>",
    ],
)
def test_leaked_tool_call_markup_is_refused(text):
    with pytest.raises(InvalidArguments, match="`state_summary` holds tool-call markup"):
        CheckpointArguments.parse(SNAPSHOT | {"state_summary": text})


@pytest.mark.parametrize(
    "text",
    [
        '<div class="a">Vec<String></div>',
        'TestNG needs <parameter name="browser" value="x"></parameter>',
        "<state_summary>a</state_summary>",
        'BPEL: <invoke partnerLink="a"></invoke>',
    ],
)
def test_ordinary_markup_is_accepted(text):
    assert CheckpointArguments.parse(SNAPSHOT | {"state_summary": text}).state_summary == text


@pytest.mark.parametrize("sent", [{"max_tokens": 199}, {"max_tokens": 8001}, {"sync": "push"}])
def test_a_resume_argument_out_of_range_is_named(sent):
    with pytest.raises(InvalidArguments, match=next(iter(sent))):
        ResumeArguments.parse(sent)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SNAPSHOT | {"pending": ["😀 ação", "no", "1.10"]}, indent="\t"),
        f"# Notes\n\n{YAML}pending:  # to do\n- 😀 ação\n\n- no\n- 1.10\ndecisions:\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_snapshot_file_reads_the_same_however_it_was_saved(text, encoding, newline):
    parsed = CheckpointArguments.parse_text(text.replace("\n", newline).encode(encoding), project_key="shop")
    assert parsed == CheckpointArguments(**SNAPSHOT, pending=["😀 ação", "no", "1.10"], project_key="shop")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (YAML + "pending:\n- 😀é fix #12", "line 5: `#12` would be lost"),
        (YAML + "pending:\n- !important thing", "quote text that starts with `!`"),
        ('{"objective": "a", "objective": "b"}', "given twice"),
        (YAML + "pending:\n- use #fff", "`#fff` would be lost"),
        (YAML.replace(": ", ":\xa0", 1), r"objective:\\xa0Ship"),
        ("[]", "not a JSON object"),
        (YAML + "pending:\n- [WIP]: parser", "line 5: a key must be text"),
    ],
)
def test_a_snapshot_file_that_would_lose_text_is_refused(text, cause):
    with pytest.raises(InvalidArguments, match=cause):
        CheckpointArguments.parse_text(text)


def test_null_is_a_word_that_can_be_searched_for():
    assert HistoryArguments.parse({"query": "null"}).query == "null"
