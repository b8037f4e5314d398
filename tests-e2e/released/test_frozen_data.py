"""A data folder and a config file that release 0.1.0 wrote keep working. `data/README.md` lists the saves."""

import json
import shutil
from pathlib import Path

import pytest

from compatibility import released_fields
from product import cli_json, context_of, hook
from repos import files_under, make_repo, posix_only, write
from samples import SNAPSHOT
from session_handoff_store.projects import Place

FROZEN = Path(__file__).parent / "data" / "0.1.0"
# What the release's own `show --json` printed for each checkpoint, oldest first.
SHOWN = json.loads((FROZEN / "shown.json").read_text("utf-8"))
NEWEST = {shown["project_id"]: shown for shown in SHOWN.values()}
SHOP = "shop-4e222a4a33b8"
SHOP_ON_MAIN, SHOP_ON_BRANCH = (each["id"] for each in SHOWN.values() if each["project_id"] == SHOP)


@pytest.fixture(autouse=True)
def data(home):
    """A copy of the folder, where the release's config file says that it is."""
    write(home / ".session-handoff" / "config.yaml", (FROZEN / "config.yaml").read_bytes())
    return shutil.copytree(FROZEN / "data", home / "handoff notes")


@pytest.fixture
def shop(tmp_path):
    """A new repository with the remote from which the keyless `shop` was saved."""
    return make_repo(tmp_path / "clone", remote="git@git.example:acme/shop.git")


def ids(entries):
    return [entry["checkpoint_id"] for entry in entries]


def save(folder):
    return cli_json("checkpoint", stdin=json.dumps(SNAPSHOT), cwd=folder)


@pytest.mark.parametrize("then", SHOWN.values(), ids=SHOWN)
def test_every_field_reads_back_as_the_release_read_it(then):
    now = cli_json("show", then["id"], "--project-key", then["project_id"])
    assert released_fields(now, then) == then


@pytest.mark.parametrize("project", NEWEST)
def test_each_project_resumes_by_its_id(project):
    assert NEWEST[project]["next_step"] in cli_json("resume", "--project-key", project)["briefing"]


def test_a_unicode_key_still_names_its_project():
    resumed = cli_json("resume", "--project-key", "Reise nach 東京")
    assert resumed["checkpoint_id"] == NEWEST["reise-nach-f3e48cc721ea"]["id"]


def test_a_repository_finds_its_branchs_checkpoint_by_its_remote(shop):
    assert cli_json("resume", cwd=shop)["checkpoint_id"] == SHOP_ON_MAIN


def test_a_repository_finds_the_key_under_which_it_saved(tmp_path):
    clone = make_repo(tmp_path / "clone", remote="https://git.example/acme/billing.git")
    assert cli_json("resume", cwd=clone)["checkpoint_id"] == NEWEST["billing"]["id"]


@posix_only
@pytest.mark.parametrize("project", ["essay-221900e7038a", "tool-2a7af4e2c202"])
def test_a_folder_without_a_remote_keeps_the_identity_of_its_path(project):
    # The folder lay outside any test's home, so its identity is computed and the folder never made.
    folder = Path("/tmp/handoff-0.1.0", project.partition("-")[0])
    assert Place(folder, folder).workspace().repository == NEWEST[project]["workspace"]["repository"]


def test_the_hook_briefs_a_new_session(shop):
    assert SHOWN[SHOP_ON_MAIN]["next_step"] in context_of(hook("SessionStart", shop))


def test_every_project_is_listed():
    assert set(ids(cli_json("projects")["projects"])) == {shown["id"] for shown in NEWEST.values()}


def test_every_checkpoint_is_listed_newest_first():
    assert ids(cli_json("history", "--all")["checkpoints"]) == sorted(SHOWN, reverse=True)


def test_no_file_draws_a_warning():
    assert cli_json("history", "--all")["warnings"] == []


@pytest.mark.parametrize(
    ("query", "found"), [("table lock", SHOP_ON_MAIN), ("CAFE", SHOP_ON_BRANCH), ("注文", SHOP_ON_BRANCH)]
)
def test_a_search_finds_released_text(query, found):
    assert ids(cli_json("history", "--all", query)["checkpoints"]) == [found]


def test_a_new_save_heads_the_released_history(shop):
    saved = save(shop)["checkpoint_id"]
    assert ids(cli_json("history", cwd=shop)["checkpoints"]) == [saved, SHOP_ON_BRANCH, SHOP_ON_MAIN]


def test_a_new_save_is_the_one_resumed(shop):
    saved = save(shop)["checkpoint_id"]
    assert cli_json("resume", cwd=shop)["checkpoint_id"] == saved


def test_a_new_save_leaves_the_released_files_alone(shop, data):
    save(shop)
    assert files_under(FROZEN / "data").items() < files_under(data).items()
