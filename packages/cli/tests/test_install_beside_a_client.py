"""A running client writes its settings between our reading them and our last look."""

import json
import os

import pytest

from repos import write
from session_handoff_cli._install.changes import Action, Rewritten, plan_addition, plan_removal
from session_handoff_cli._install.installer import _advice, change_all
from session_handoff_clients.settings import Server, SettingsFile


@pytest.fixture
def file(home):
    return SettingsFile(write(home / "settings.json", '{"starts": 1}'), "json", (Server("servers", {}),))


def addition(file):
    return plan_addition(file, "/tools/session-handoff")


def change(file, plan, *, before_reading=(), after_reading=()):
    """Change the file, while the client writes these texts, one in each round. None is no write."""
    early, late = iter(before_reading), iter(after_reading)

    def plan_beside_the_client(file):
        if text := next(early, None):
            write(file.path, text)
        planned = plan(file)
        if text := next(late, None):
            write(file.path, text)
        return planned

    [result] = change_all([file], plan_beside_the_client, dry_run=False)
    return result


@pytest.mark.parametrize(
    "writes",
    [
        {"after_reading": ['{"starts": 2}']},
        {"before_reading": [None, '{"starts": 2}']},
        {"before_reading": ['{"sta', '{"starts": 2}']},
    ],
    ids=["just before ours", "over ours", "caught halfway"],
)
def test_install_loses_neither_sides_write(file, writes):
    assert change(file, addition, **writes).action is Action.UPDATE
    settings = json.loads(file.path.read_text())
    assert settings["starts"] == 2
    assert "session-handoff" in settings["servers"]


def test_uninstall_removes_an_entry_that_the_client_wrote_back(file):
    change(file, addition)
    stale = file.path.read_text().replace('"starts": 1', '"starts": 2')
    change(file, plan_removal, before_reading=[None, stale])
    assert json.loads(file.path.read_text()) == {"starts": 2}


@pytest.mark.parametrize("moment", ["before_reading", "after_reading"])
def test_a_client_that_never_stops_writing_is_reported(file, moment):
    writes = (json.dumps({"starts": number}) for number in range(2, 100))
    obstacle = change(file, addition, **{moment: writes}).obstacle
    assert isinstance(obstacle, Rewritten)
    assert "Close the client" in _advice(obstacle)


def test_a_file_that_the_client_holds_open_on_windows_is_read_again(file, monkeypatch):
    """Windows was not run. A stand-in for the rename plays its refusal."""
    rename = os.replace

    def refuse_once(source, target):
        monkeypatch.setattr(os, "replace", rename)
        write(file.path, '{"starts": 2}')
        error = PermissionError()
        error.winerror = 32
        raise error

    monkeypatch.setattr(os, "replace", refuse_once)
    assert change(file, addition).action is Action.UPDATE
    assert json.loads(file.path.read_text())["starts"] == 2
