"""One module and one line in the registry are all that a new client needs."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from repos import files_under, posix_only, write
from samples import SNAPSHOT

pytestmark = posix_only

WITH_QUILL = f"""#!{sys.executable}
import runpy
from session_handoff_server.clients import CLIENTS
CLIENTS["quill"] = runpy.run_path({str(Path(__file__).with_name("made_up_client.py"))!r})["CLIENT"]
from session_handoff_cli.entry import main
main()
"""


@pytest.fixture
def script(home, tmp_path):
    """Our command with Quill registered, after a bare `install` on a machine that has Quill."""
    path = write(tmp_path / "bin" / "session-handoff", WITH_QUILL)
    path.chmod(0o755)
    (home / ".quill").mkdir()
    run(path, "install")
    return path


def run(*command, stdin="", cwd=None):
    return subprocess.check_output(command, input=stdin, cwd=cwd, encoding="utf-8", timeout=120)


def settings(home):
    return json.loads((home / ".quill" / "quill.json").read_text("utf-8"))


def start_quill(home, folder):
    """Run the installed hook as Quill would, and return what its model is told."""
    [group] = settings(home)["hooks"]["wake"]
    payload = json.dumps({"on": "wake", "folder": str(folder)})
    return json.loads(run("sh", "-c", group["hooks"][0]["command"], stdin=payload))["tell"]


def test_install_registers_the_server(home, script):
    assert settings(home)["servers"] == {"session-handoff": {"command": str(script), "args": ["mcp"]}}


@pytest.mark.slow
def test_the_doctor_checks_its_settings(script):
    assert "ok    quill: server and hooks registered." in run(script, "doctor")


def test_uninstall_leaves_nothing(home, script):
    run(script, "uninstall", "quill")
    assert files_under(home) == {}


def test_its_installed_hook_gives_the_briefing(home, repo, script):
    run(script, "checkpoint", stdin=json.dumps(SNAPSHOT), cwd=repo)
    assert SNAPSHOT["next_step"] in start_quill(home, repo)


def test_its_unsaved_work_is_recovered(home, repo, script):
    now = time.time()
    events = [
        ("request", now - 2, str(repo), "Round the totals."),
        ("edit", now - 1, str(repo), str(write(repo / "totals.py", ""))),
    ]
    with closing(sqlite3.connect(home / ".quill" / "earlier.db")) as database, database:
        database.execute("CREATE TABLE events (kind, at, cwd, text)")
        database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", events)
    briefing = start_quill(home, repo)
    assert "Round the totals." in briefing
    assert "totals.py" in briefing
