"""A later release may add a field of any type. Subclasses stand in for its models here."""

import pytest
from pydantic import create_model

from samples import make_checkpoint
from session_handoff_schema import Checkpoint, Workspace, _files, dump_checkpoint, parse_checkpoint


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
