# ruff: noqa: RUF001
from itertools import permutations

import pytest

from samples import put_checkpoint
from session_handoff_store.checkpoints import Store
from session_handoff_store.projects import project_of_key
from session_handoff_store.search import search, search_partly


@pytest.mark.parametrize(("stored", "asked"), list(permutations(["ışık", "IŞIK", "İŞİK", "isik"], 2)))
def test_every_i_finds_every_other(tmp_path, stored, asked):
    put_checkpoint(tmp_path, objective=f"Fix {stored}.")
    [(_, whole)] = search(Store(tmp_path), "shop", asked)
    [(_, partial)] = search_partly(Store(tmp_path), "shop", f"{asked} zebra")
    assert whole[0].text == partial[0].text == f"Fix {stored}."


def test_a_project_id_keeps_its_spelling(tmp_path):
    assert project_of_key(Store(tmp_path), "kapı zili").startswith("kap-zili")
