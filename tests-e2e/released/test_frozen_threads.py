"""The threads that release 0.2.0 wrote keep working. `data/README.md` lists the saves."""

import json
import shutil
from pathlib import Path

import pytest

from compatibility import released_fields
from product import cli_json
from repos import make_repo
from samples import SNAPSHOT

FROZEN = Path(__file__).parent / "data" / "0.2.0"
# What the release's own `show --json` printed for each checkpoint.
SHOWN = json.loads((FROZEN / "shown.json").read_text("utf-8"))


@pytest.fixture
def shop(home, tmp_path):
    """A new repository with the remote that was saved from, in a home that holds the release's files."""
    shutil.copytree(FROZEN, home / ".session-handoff")
    return make_repo(tmp_path / "clone", remote="git@git.example:acme/shop.git")


@pytest.mark.parametrize("then", SHOWN.values(), ids=SHOWN)
def test_every_field_reads_back_as_the_release_read_it(shop, then):
    now = cli_json("show", then["id"], cwd=shop)
    assert released_fields(now, then) == then


def test_a_finished_thread_stays_closed(shop):
    listed = cli_json("threads", "--all", cwd=shop)
    assert {each["thread"]: each["state"] for each in listed["threads"]} == {
        "csv-export": "open",
        "typo": "closed",
    }
    assert listed["warnings"] == []


def test_a_new_save_carries_the_rules_but_not_the_retired_one(shop):
    snapshot = {key: SNAPSHOT[key] for key in ("objective", "state_summary", "next_step")}
    saved = cli_json("checkpoint", stdin=json.dumps(snapshot | {"thread": "csv-export"}), cwd=shop)
    assert set(saved["carried"]) == {
        "No new dependencies.",
        "Admins only.",
        "Streaming holds the table lock.",
        "Test with: npm test",
    }
