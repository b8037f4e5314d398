"""Every released config key takes its released values, which mean what they meant."""

import pytest

from repos import write
from session_handoff_store.config import load_config
from session_handoff_store.errors import ConfigError

SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Each key's spellings, and what they load as. A range is pinned by its two ends.
RELEASED = {
    "git_enabled": SWITCH,
    "allow_parent_repo": SWITCH,
    "sync_mode": {"none": "none", "pull": "pull", "pull-push": "pull-push"},
    "auto_push": SWITCH,
    "git_timeout_seconds": {"0.1": 0.1, "3600": 3600},
    "max_tokens": {"200": 200, "8000": 8000},
    "redact_secrets": SWITCH,
    "auto_resume": {"full": "full", "pointer": "pointer", "none": "none"},
    "recover_unsaved": SWITCH,
    "remind_at_tokens": {"0": 0, "1000000000": 1_000_000_000},
    "quote_output": SWITCH,
}
FOLDER_LISTS = ["ignore_folders", "carry_work"]
SETTINGS = [(key, text, value) for key, values in RELEASED.items() for text, value in values.items()]


def load(home, line):
    write(home / ".session-handoff" / "config.yaml", line)
    return load_config()


@pytest.mark.parametrize("case", [str.lower, str.upper])
@pytest.mark.parametrize(("key", "text", "value"), SETTINGS)
def test_a_released_value_keeps_its_meaning(home, key, text, value, case):
    assert getattr(load(home, case(f"{key}: {text}")), key) == value


@pytest.mark.parametrize("nothing", ["", "null"])
@pytest.mark.parametrize("key", [*RELEASED, *FOLDER_LISTS, "data_repo_path"])
def test_a_key_with_no_value_has_its_default(home, key, nothing):
    assert load(home, f"{key}: {nothing}") == load(home, "")


@pytest.mark.parametrize("spelling", ["~/notes", "{home}/notes"])
def test_the_data_folder_is_absolute_or_under_the_home(home, spelling):
    (home / "notes" / "projects").mkdir(parents=True)
    assert load(home, f"data_repo_path: {spelling.format(home=home)}").data_repo_path == home / "notes"


@pytest.mark.parametrize("spelling", ["~/shop", "[{home}/shop]", "\n  - ~/shop"])
@pytest.mark.parametrize("key", FOLDER_LISTS)
def test_a_list_of_folders_is_written_in_any_style(home, key, spelling):
    assert getattr(load(home, f"{key}: {spelling.format(home=home)}"), key) == (home / "shop",)


@pytest.mark.parametrize("line", ["a_removed_key: true", "sync_mode: a-removed-value"])
def test_a_removal_would_not_pass_unseen(home, line):
    with pytest.raises(ConfigError):
        load(home, line)
