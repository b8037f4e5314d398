import json
import re
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import session_handoff_schema
from samples import make_checkpoint
from session_handoff_schema import (
    InvalidCheckpoint,
    UnsupportedFormat,
    Workspace,
    checkpoint_id_tags,
    checkpoint_json_schema,
    dump_checkpoint,
    is_checkpoint_id,
    new_checkpoint_id,
    parse_checkpoint,
)

HERE = Path(__file__).parent
FROZEN = (HERE / "fixtures" / "format-1.yaml").read_text(encoding="utf-8")

AWKWARD = [
    *" \t\n\r\x00\x1b\x85\u2028\ufeff#:-'\"\\|>*&!é😀",
    "---",
    "null",
    "~",
    "no",
    "1.10",
    "1e5",
    "<<",
    "=",
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), min_size=1, max_size=12).map("".join)


@settings(max_examples=400)
@given(required=TEXT.filter(str.strip), items=st.lists(TEXT.filter(bool), max_size=3), path=TEXT)
def test_any_accepted_text_survives_the_file_exactly(required, items, path):
    workspace = Workspace(branch=path, uncommitted={path: "deleted"})
    checkpoint = make_checkpoint(objective=required, pending=items, workspace=workspace)
    content = dump_checkpoint(checkpoint).encode()
    loaded = parse_checkpoint(content)
    assert (loaded.objective, loaded.pending, loaded) == (required, items, checkpoint)
    assert yaml.safe_load(content)["pending"] == items


def test_the_frozen_file_of_format_1_opens_whole():
    checkpoint = parse_checkpoint(FROZEN)
    assert checkpoint.model_dump(mode="json", exclude_unset=True) | {"format": 1} == yaml.safe_load(FROZEN)
    assert dump_checkpoint(checkpoint) == FROZEN


@pytest.mark.parametrize(
    "text",
    [
        FROZEN.replace("\n", "\r\n"),
        "\ufeff" + FROZEN,
        "# A note\n\n---\n" + FROZEN + "\n\n",
        FROZEN + "  newer_key: 1\nanother:\n  - {a: b}\n",
        FROZEN.replace("'no'", "no")
        .replace("'1.10'", "1.10")
        .replace("'0011223344556677'", "0011223344556677"),
        FROZEN.replace("'Streaming: too slow.'", "Streaming: too slow."),
        FROZEN + "notes:\n",
    ],
    ids=["crlf", "bom", "comments", "unknown keys", "unquoted", "unquoted colon", "emptied list"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert parse_checkpoint(text.encode()) == parse_checkpoint(FROZEN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("- a", "not a mapping"),
        (FROZEN + "x: 'open", "invalid YAML at line"),
        (FROZEN + "objective: again", "`objective` is given twice"),
        (FROZEN + "a: &a [1]\nb: *a", "aliases"),
        (FROZEN + "---\na: 1", "more than one"),
        (FROZEN + "a: " + "[" * 50 + "]" * 50, "nested too deeply"),
        (FROZEN + "a: \0", "invalid YAML"),
        (FROZEN.replace("2026-12-01T", "2026-13-45T"), "created_at"),
        (re.sub("created_at: .*", "created_at: 0001-01-01T00:00:00+09:00", FROZEN), "out of range"),
        (FROZEN.replace("89d53ce4", "--output"), "workspace.commit"),
        (FROZEN.replace("format: 1\n", ""), "`format` must be 1"),
        (FROZEN.encode("utf-16"), "save it as UTF-8"),
        (FROZEN + "#" * 4_000_000, "over 4 MB"),
    ],
    ids=range(14),
)
def test_a_damaged_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidCheckpoint, match=cause):
        parse_checkpoint(content)


def test_a_newer_format_has_its_own_error():
    with pytest.raises(UnsupportedFormat, match="upgrade"):
        parse_checkpoint("format: 2\nshape: different")


def test_a_file_that_could_not_be_read_back_is_not_written():
    with pytest.raises(InvalidCheckpoint, match="over 4 MB"):
        dump_checkpoint(make_checkpoint(objective="é" * 2_000_001))


@given(st.lists(st.integers(-10_000_000, 10_000_000), min_size=1, max_size=20))
def test_ids_sort_in_order_of_saving_whatever_the_clock_says(offsets):
    ids = []
    for offset in offsets:
        ids.append(
            new_checkpoint_id(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(milliseconds=offset), after=ids)
        )
    assert ids == sorted(set(ids))
    assert all(map(is_checkpoint_id, ids))


def test_an_id_with_an_impossible_date_does_not_block_new_ones():
    now = datetime(2026, 1, 1, tzinfo=UTC)
    impossible = "99999999" + new_checkpoint_id(now)[8:]
    assert new_checkpoint_id(now, after=[impossible]).startswith("20260101T000000000Z")


def test_the_tags_of_format_1_never_change():
    checkpoint = parse_checkpoint(FROZEN)
    assert checkpoint_id_tags(checkpoint.workspace) == ("-r1a2b3c4d", "-w5e6f70", "-b0d6e40")


def test_the_shipped_json_schema_is_the_models():
    shipped = files("session_handoff_schema").joinpath("checkpoint.schema.json").read_bytes()
    assert json.loads(shipped) == checkpoint_json_schema()


def test_the_readme_example_runs():
    [example] = re.findall(r"```python\n(.*?)```", (HERE.parent / "README.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example, names)
    assert "objective: Ship the CSV export." in names["text"]


def test_a_name_that_is_not_yet_loaded_is_offered_for_completion(monkeypatch):
    monkeypatch.delattr(session_handoff_schema, "Workspace")
    assert "Workspace" in dir(session_handoff_schema)
