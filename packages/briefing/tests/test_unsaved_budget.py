"""Any checkpoint with any sessions fits any budget."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from samples import make_checkpoint
from session_handoff_briefing.compose import Briefing
from session_handoff_briefing.render import render, render_meanwhile
from session_handoff_schema import Workspace
from session_handoff_schema.parcel import Excerpt, PlanText, Ran, Said, Step, TodoItem

NOW = datetime.now(UTC)
TEXT = st.builds(
    lambda piece, times: "x" + piece * times,
    st.sampled_from(["a ", "never ", "é", "😀", "## ", "```"]),
    st.sampled_from([1, 30, 900]),
)


def some(items):
    return st.lists(items, max_size=4).map(tuple)


SAID = st.builds(Said, text=TEXT, question=st.just("") | TEXT, refused=st.just(""), is_filler=st.just(False))
EXCERPT = st.builds(
    Excerpt,
    client=st.just("codex"),
    transcript=TEXT,
    last_active=st.just(NOW),
    ending=st.sampled_from(["limit", "open", "finished"]),
    is_guess=st.booleans(),
    has_gap=st.booleans(),
    said=st.lists(SAID, min_size=1, max_size=6),
    plan=st.none() | st.builds(PlanText, at=st.just(0), text=TEXT),
    todos=some(st.builds(TodoItem, text=TEXT, status=st.just("pending"))),
    files=some(TEXT),
    commits=some(TEXT),
    results=some(
        st.builds(Ran, command=TEXT, verdict=st.just("failed"), has_failed=st.booleans(), output=some(TEXT))
    ),
    messages_after=some(TEXT),
    steps=some(st.builds(Step, kind=st.sampled_from(["agent", "ran", "gap"]), text=TEXT, output=some(TEXT))),
)
CHECKPOINT = st.builds(
    make_checkpoint,
    objective=TEXT,
    next_step=TEXT,
    state_summary=TEXT,
    constraints=st.lists(TEXT, max_size=3),
    thread=st.sampled_from([None, "export", "x" * 60]),
    source_client=TEXT,
    workspace=st.builds(Workspace, branch=TEXT),
)


def numbered(excerpts):
    """The sessions with a number before each request, and the number of the last."""
    number, result = 0, []
    for excerpt in excerpts:
        said = [
            each.model_copy(update={"text": f"R{number + n}: {each.text}"})
            for n, each in enumerate(excerpt.said)
        ]
        result.append(excerpt.model_copy(update={"said": tuple(said), "said_count": len(said)}))
        number += len(said)
    return result, number - 1


@pytest.mark.filterwarnings("ignore:Generating overly large repr")
# Shrinking an example of this size takes minutes.
@settings(max_examples=100, phases=[Phase.generate], report_multiple_bugs=False)
@given(
    checkpoint=st.none() | CHECKPOINT,
    excerpts=st.lists(EXCERPT, min_size=1, max_size=3),
    others=st.lists(TEXT, max_size=5),
    is_separate=st.booleans(),
    budget=st.integers(200, 600) | st.integers(200, 8000),
)
def test_all_fits_and_the_first_and_latest_requests_go_last(
    checkpoint, excerpts, others, is_separate, budget
):
    sessions, latest = numbered(excerpts)
    told = Briefing(
        "shop",
        NOW,
        checkpoint,
        unsaved=sessions,
        about_others=others,
        checkpoint_is="separate" if is_separate else "the lead's",
    )
    text = render(told, budget).text
    shown = set(map(int, re.findall(r"(?m)^- R(\d+):", text)))
    assert len(text.encode()) <= budget * 4
    note = render_meanwhile(checkpoint, sessions, NOW, handles=["a1b2c3"] * is_separate, max_tokens=budget)
    assert len(note.text.encode()) <= budget * 4
    if checkpoint and is_separate and "## Objective" in text:
        assert "a separate task" in text.partition("## Objective")[0]
    if shown:
        assert latest in shown
    if len(shown) > 1 or budget >= 1000:
        assert {0, latest} <= shown
