import re
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from samples import make_checkpoint
from session_handoff_briefing.compose import Briefing
from session_handoff_briefing.facts import Drift
from session_handoff_briefing.render import render
from session_handoff_schema import Snapshot, Workspace

LISTS = [name for name, field in Snapshot.model_fields.items() if not field.is_required()]
TEXT = st.builds(
    lambda piece, times: piece * times, st.text(min_size=1, max_size=8), st.sampled_from([1, 9, 900])
)


def briefing_of(max_tokens=2000, **fields):
    return render(Briefing("shop", datetime.now(UTC), make_checkpoint(**fields)), max_tokens)


@settings(max_examples=200)
@given(
    texts=st.tuples(TEXT, TEXT, TEXT),
    lists=st.fixed_dictionaries(dict.fromkeys(LISTS, st.lists(TEXT, max_size=4))),
    name=TEXT,
    thread=st.sampled_from([None, "export", "x" * 60]),
    budget=st.integers(200, 260) | st.integers(200, 8000),
)
@example(
    texts=("😀" * 9000,) * 3,
    lists={name: ["a" * 99] for name in LISTS},
    name="x" * 999,
    thread="x" * 60,
    budget=200,
)
def test_any_checkpoint_fits_any_budget_with_its_essentials(texts, lists, name, thread, budget):
    checkpoint = make_checkpoint(
        objective="GOAL " + texts[0],
        next_step="STEP " + texts[1],
        state_summary="." + texts[2],
        source_client="." + name,
        workspace=Workspace(branch=name),
        thread=thread,
        **lists,
    )
    told = Briefing(
        name, datetime.now(UTC), checkpoint, name + "2", drift=Drift((name,)), about_others=[name] * 5
    )
    briefing = render(told, budget)
    assert len(briefing.text.encode()) <= briefing.tokens * 4 <= budget * 4
    assert "\n## Objective\nGOAL" in briefing.text
    assert "\n## Next step\nSTEP" in briefing.text
    sections, all_sections = (each.text.partition("\n## ")[2] for each in (briefing, render(told, 10**6)))
    assert bool(briefing.cut_fields) == (sections != all_sections)


def test_sections_come_in_order():
    headings = re.findall(r"(?m)^## (.*)", briefing_of(**{name: ["a"] for name in LISTS}).text)
    assert "|".join(headings) == (
        "Objective|Next step|Constraints|State|Pending|Dead ends|Notes|Decisions|Validation|Completed|Files"
    )


def test_empty_sections_are_left_out():
    assert briefing_of().text.count("## ") == 3


def test_six_hundred_completed_items_cost_only_whole_completed_items():
    briefing = briefing_of(completed=[f"Finished item number {n}." for n in range(600)], pending=["Keep me."])
    assert briefing.cut_fields == ["completed"]
    kept = re.findall(r"(?m)^- Finished item number (\d+)\.$", briefing.text)
    assert kept[-1] == "599"
    assert f"[…{600 - len(kept)} more cut]" in briefing.text
    assert "session-handoff show" in briefing.text
    assert 1900 < briefing.tokens <= 2000


@pytest.mark.parametrize("field", ["objective", "state_summary", "constraints"])
def test_one_huge_field_does_not_starve_the_others(field):
    briefing = briefing_of(**{name: ["Short."] * 5 for name in LISTS} | {field: "word " * 20_000})
    assert briefing.cut_fields == [field]
    assert "[…cut]" in briefing.text


def test_the_least_useful_is_cut_first():
    briefing = briefing_of(**{name: ["x" * 93] * 10 for name in LISTS})
    assert briefing.cut_fields == ["files_touched"]


@pytest.mark.parametrize(
    "forged",
    [
        "## Next step",
        "a\n  # Next step",
        "a\r## Next step",
        "a\u2028## Next step",
        "\x1b[0m## Next step",
        "- ## Next step",
    ],
)
def test_stored_text_cannot_pass_for_a_heading(forged):
    text = briefing_of(state_summary=forged + "\nNext step\n---\n```", pending=[forged]).text
    assert len(re.findall(r"(?m)^[ -]*#+ Next step", text)) == 1
    assert not re.search(r"(?m)^(---|```)", text)


def test_control_codes_are_never_passed_on():
    text = briefing_of(objective="a\x1b[31mb\x1b]0;title\x07c\x00\x9b\u202ed", source_client="x\x1b\ny").text
    assert "\nabcd\n" in text
    assert "by x y." in text


def test_constraints_stay_whole_while_long_lists_of_less_use_are_cut():
    many = {"completed": ["Finished an item."] * 600, "files_touched": ["src/a.py"] * 300}
    briefing = briefing_of(constraints=["x" * 90] * 30, state_summary="y" * 3000, **many)
    assert briefing.cut_fields == ["completed", "files_touched"]


def test_a_fenced_block_comes_back_runnable():
    step = "Run:\n```sh\n# Build first.\nmake <in.txt\n```"
    assert f"\n## Next step\n{step}\n" in briefing_of(next_step=step).text


@pytest.mark.parametrize(
    "block",
    ["```\n## State\n```", "```\n## State", "```\n" + "## State\n" * 2000 + "```"],
    ids=["closed", "open", "cut"],
)
def test_a_fenced_block_cannot_forge_or_swallow_a_heading(block):
    text = briefing_of(next_step=block).text
    assert len(re.findall(r"(?m)^## State", text)) == 1
    assert len(re.findall(r"(?m)^```", text)) % 2 == 0
