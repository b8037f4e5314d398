"""How the installer applies a set-up, whichever client it describes."""

import json

import pytest

from repos import write
from session_handoff_cli._install.documents import Unparsable
from session_handoff_cli._install.installer import install, uninstall
from session_handoff_clients.settings import HookGroup, Hooks, Permission, Server, SettingsFile, Setup

SCRIPT = "/tools/session-handoff"
START = HookGroup("SessionStart", timeout=30, matcher="startup")
RESUME = HookGroup("SessionStart", timeout=10, matcher="resume")
PROMPT = HookGroup("UserPromptSubmit", timeout=10)


def with_groups(path, *groups):
    return Setup((SettingsFile(path, "json", (Hooks(groups, client=None),)),))


def add(setup):
    [result] = install(setup, SCRIPT, hooks=True, dry_run=False)
    return result


def hooks_in(path):
    return json.loads(path.read_text("utf-8"))["hooks"]


@pytest.fixture
def path(home):
    """A settings file in which an earlier release installed one group."""
    add(with_groups(home / "hooks.json", START))
    return home / "hooks.json"


@pytest.mark.parametrize("matcher", ["startup", "edited-by-the-user"])
def test_new_groups_follow_the_installed_one(path, matcher):
    write(path, path.read_text("utf-8").replace("startup", matcher))
    [installed] = hooks_in(path)["SessionStart"]
    add(with_groups(path, START, RESUME, PROMPT))
    first, second = hooks_in(path)["SessionStart"]
    assert first == installed
    assert second["matcher"] == "resume"
    assert len(hooks_in(path)["UserPromptSubmit"]) == 1


def test_a_group_that_was_deleted_comes_back(home):
    path = home / "hooks.json"
    add(with_groups(path, RESUME))
    add(with_groups(path, START, RESUME))
    assert [group["matcher"] for group in hooks_in(path)["SessionStart"]] == ["resume", "startup"]


def test_uninstall_removes_the_groups_of_both_releases(path):
    later = with_groups(path, START, RESUME, PROMPT)
    add(later)
    uninstall(later, dry_run=False)
    assert not path.exists()


def test_uninstall_keeps_a_group_that_was_made_by_hand(home):
    mine = {"matcher": "startup", "hooks": [{"command": "session-handoff hook"}]}
    path = write(home / "hooks.json", json.dumps({"hooks": {"SessionStart": [mine]}}))
    add(with_groups(path, START, RESUME))
    uninstall(with_groups(path, START, RESUME), dry_run=False)
    assert hooks_in(path) == {"SessionStart": [mine]}


@pytest.mark.parametrize(
    ("file_format", "content", "cause"),
    [
        ("json", '{"servers": null}', "`servers` is not a table"),
        ("json", '{"servers": {"session-handoff": 1}}', "`session-handoff` is not a table"),
        ("json", '{"hooks": {"SessionStart": {}}}', "`SessionStart` is not a list"),
        ("json", '{"hooks": {"SessionStart": ["x"]}}', "`SessionStart` is not a list of tables"),
        ("json", '{"hooks": {"SessionStart": [{"hooks": [1]}]}}', "`hooks` is not a list of tables"),
        ("json", '{"permissions": {"allow": "all"}}', "`allow` is not a list"),
        ("json", '{"a": 1, "a": 2}', "given twice"),
        ("json", "[]", "not a JSON object"),
        ("json", b"\xff", "not saved as UTF-8"),
        pytest.param("json", "[" * 200_000, "", id="too-deep-to-read"),
        pytest.param("jsonc", '{"a":' * 600 + "1" + "}" * 600, "cannot be edited", id="too-deep-to-edit"),
        ("toml", "[[servers]]", "`servers` is not a table"),
        ("toml", "[a", "line 1"),
        ("toml", "a = nan", "cannot be edited"),
    ],
)
def test_an_odd_file_is_an_obstacle_rather_than_a_crash(home, file_format, content, cause):
    entries = (
        Server("servers", {}),
        Hooks((START,), client=None),
        Permission("permissions", "allow", ("x",)),
    )
    file = SettingsFile(write(home / "settings", content), file_format, entries)
    obstacle = add(Setup((file,))).obstacle
    assert isinstance(obstacle, Unparsable)
    assert cause in str(obstacle)
