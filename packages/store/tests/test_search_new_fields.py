"""A later release may add a field of any type. Subclasses stand in for its models here."""

import pytest
from pydantic import create_model

from samples import put_checkpoint
from session_handoff_schema import Checkpoint, Snapshot
from session_handoff_store.checkpoints import Store
from session_handoff_store.search import search


@pytest.mark.parametrize(
    ("kind", "value", "found"),
    [
        pytest.param(bool, True, [], id="boolean"),
        pytest.param(str | None, None, [], id="none"),
        pytest.param(list[int], [1], [], id="numbers"),
        pytest.param(list[str], ["export it", "other"], ["export it"], id="texts"),
        pytest.param(list[dict[str, str]], [{"why": "export it"}], ["export it"], id="mappings"),
    ],
)
def test_search_reads_only_the_text_of_a_new_field(tmp_path, monkeypatch, kind, value, found):
    put_checkpoint(tmp_path, objective="Ship the export.")
    for target, model in [
        ("session_handoff_schema._files.Checkpoint", Checkpoint),
        ("session_handoff_store.search.Snapshot", Snapshot),
    ]:
        monkeypatch.setattr(target, create_model("Newer", __base__=model, added=(kind, value)))
    [(_, matches)] = search(Store(tmp_path), "shop", "export")
    assert [match.text for match in matches] == ["Ship the export.", *found]
