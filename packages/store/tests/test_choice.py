"""Release 0.1 offered these functions. The product no longer calls them."""

from datetime import UTC, datetime, timedelta

import pytest

from samples import put_checkpoint
from session_handoff_store.checkpoints import Store
from session_handoff_store.choice import choose, other_threads
from session_handoff_store.projects import Place, last_save


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path / "shop", tmp_path / "shop", "git@git.example:team/shop.git")


def on(place, branch):
    return place.workspace().model_copy(update={"branch": branch, "commit": "a" * 40 if branch else None})


def saved(home, place, branches):
    for branch in branches:
        put_checkpoint(home, workspace=on(place, branch), objective=f"Work on {branch}")
    return Store(home)


@pytest.mark.parametrize(
    ("branches", "here", "ended", "chosen"),
    [
        (["main", "vat"], "main", [], "main"),
        (["main", "vat"], "main", ["vat"], "vat"),
        (["main", None], "main", [], None),
        (["main", "vat"], "new", ["main"], "vat"),
        (["main", "vat"], None, ["main"], "vat"),
    ],
)
def test_the_branchs_own_is_chosen_unless_a_later_one_has_ended(home, place, branches, here, ended, chosen):
    store = saved(home, place, branches)
    found = choose(store, "shop", on(place, here), lambda workspace: workspace.branch in ended)
    assert found.workspace.branch == chosen


@pytest.mark.parametrize(("days", "others"), [(0, ["vat", "old"]), (2, ["vat"])])
def test_other_threads_are_the_later_ones_and_those_of_the_last_day(home, place, days, others):
    store, here = saved(home, place, ["old", "main", "vat", "vat"]), on(place, "main")
    chosen = choose(store, "shop", here, lambda _: False)
    found = other_threads(store, chosen, here, datetime.now(UTC) + timedelta(days=days))
    assert [each.workspace.branch for each in found] == others


def test_only_the_latest_ten_branches_are_looked_at(home, place):
    store = saved(home, place, ["main", "vat", *map(str, range(10))])
    chosen = choose(store, "shop", on(place, "main"), lambda workspace: workspace.branch == "vat")
    assert chosen.workspace.branch == "main"


def test_the_last_save_may_be_in_any_project(home, place):
    store = saved(home, place, ["main"])
    latest = put_checkpoint(home, workspace=on(place, "main"), project_id="blog")
    assert last_save(store, place, lambda _: True).id == latest.stem
