"""What this machine remembers comes back with its type, or not at all."""

from importlib.metadata import version
from typing import Literal, NamedTuple

import pytest

from session_handoff_schema.parcel import Applied
from session_handoff_store import state
from session_handoff_store.state import Owed, Sender, State


class Stop(NamedTuple):
    at: float
    why: Literal["limit", "error"]


SOUND = [
    (bool, True),
    (float, 3),
    (list[str], ["a"]),
    (tuple[int, ...], (1, 2)),
    (tuple[str, str | None], ("a", None)),
    (dict[str, Stop], {"a": Stop(1.5, "limit")}),
    (Owed, {"earlier": None}),
    (Sender, {"root": "/shop"}),
    (Applied, Applied(parcel="a", tip=None, files={})),
]
MISSHAPEN = [
    (float, "3"),
    (int, True),
    (str, ["a"]),
    (str, {"a": 1}),
    (list[str], "a"),
    (list[str], [1]),
    (tuple[str, str], ["a"]),
    (Stop, [1.5, "limit", "one more field"]),
    (Stop, [1.5, "another reason"]),
    (Owed, {}),
    (Sender, {"root": "/shop", "one more field": 1}),
    (Applied, {"parcel": "a"}),
]


@pytest.mark.parametrize(("shape", "value"), SOUND)
def test_a_value_comes_back_with_its_type(shape, value):
    kind = State("kind", shape, "record")
    assert kind.write("key", value)
    assert repr(kind.read("key")) == repr(value)


@pytest.mark.parametrize(("shape", "value"), MISSHAPEN)
def test_a_value_of_another_shape_reads_as_absent(shape, value):
    kind = State("kind", shape, "record")
    assert kind.write("key", value)
    assert (kind.read("key"), kind.read_all()) == (None, [])


def test_a_damaged_value_reads_as_absent(home):
    kind = State("kind", int, "record")
    kind.write("key", 12)
    [file] = (home / ".session-handoff" / "kind").iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert kind.read("key") is None


def test_another_release_shares_the_records_and_not_the_caches(monkeypatch):
    record, cache = State("a", int, "record"), State("b", int, "cache")
    record.write("key", 1)
    cache.write("key", 1)
    monkeypatch.setattr(state, "VERSION", "9.0.0")
    assert (record.read("key"), cache.read("key")) == (1, None)


def test_the_version_in_a_cache_key_is_the_products():
    assert version("session-handoff-store") == state.VERSION
