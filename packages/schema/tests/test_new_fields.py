"""A later release may add a field of any type. Subclasses stand in for its models here."""

import pytest
from pydantic import create_model

from samples import SNAPSHOT, make_checkpoint
from session_handoff_schema import (
    Checkpoint,
    CheckpointArguments,
    InvalidArguments,
    Workspace,
    _files,
    dump_checkpoint,
    parse_checkpoint,
)


@pytest.mark.parametrize(
    ("kind", "default", "value"),
    [
        pytest.param(bool, False, True, id="true"),
        pytest.param(bool, True, False, id="false"),
        pytest.param(int, 1, 0, id="number"),
        pytest.param(str | None, None, "null", id="text"),
        pytest.param(int | None, 5, None, id="none that is not the default"),
        pytest.param(list[str], [], ["no", "1.10"], id="list"),
        pytest.param(list[str], ["a"], [], id="empty list"),
        pytest.param(dict[str, list[int]], {}, {"a": [1]}, id="mapping"),
        pytest.param(list[Workspace], [], [Workspace(branch="main")], id="models"),
    ],
)
def test_a_new_field_survives_the_file(monkeypatch, kind, default, value):
    newer = create_model("Newer", __base__=Checkpoint, added=(kind, default))
    monkeypatch.setattr(_files, "Checkpoint", newer)
    checkpoint = newer(**dict(make_checkpoint()), added=value)
    assert parse_checkpoint(dump_checkpoint(checkpoint)) == checkpoint


def test_a_new_field_leaves_the_other_lines_as_they_were():
    checkpoint = make_checkpoint()
    newer = create_model("Newer", __base__=Checkpoint, added=(bool, True))
    expected = dump_checkpoint(checkpoint).replace("\nworkspace:", "\nadded: true\nworkspace:")
    assert dump_checkpoint(newer(**dict(checkpoint))) == expected


def arguments_with(kind):
    # The checks are attached to the snapshot's fields by name, so an existing name gets the new type.
    return create_model("Newer", __base__=CheckpointArguments, pending=(kind, None))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        pytest.param(bool, True, id="true"),
        pytest.param(bool, False, id="false"),
        pytest.param(list[int], [0, 1], id="numbers"),
        pytest.param(list[list[str]], [["a"]], id="nested lists"),
    ],
)
def test_an_argument_that_is_not_text_is_accepted(kind, value):
    assert arguments_with(kind).parse(SNAPSHOT | {"pending": value}).pending == value


@pytest.mark.parametrize("kind", [list[dict[str, str]], list[Workspace]], ids=["mappings", "models"])
def test_leaked_markup_is_found_at_any_depth(kind):
    with pytest.raises(InvalidArguments, match="`pending` holds tool-call markup"):
        arguments_with(kind).parse(SNAPSHOT | {"pending": [{"branch": "Done.</pending>"}]})
