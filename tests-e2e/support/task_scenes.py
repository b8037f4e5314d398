"""The steps from which the tests of tasks build their scenes."""

import shutil
from unittest.mock import patch

import pytest

from repos import commit, git, write
from session_handoff_server import session_start
from session_handoff_server.caller import Caller
from session_handoff_store.config import app_folder, load_config
from transcripts import WRITERS, ClaudeTranscript
from use_cases import Heard, hear_briefing, threads

CSV, LOGIN = "Build the CSV export", "Different job: the login page returns 500"
# For scenes about the rules that all clients share. Only the first two clients are in the default run.
WRITER_CASES = [*WRITERS[:2], *(pytest.param(each, marks=pytest.mark.slow) for each in WRITERS[2:])]


@pytest.fixture
def begin(home, repo, monkeypatch):
    """Starts a session in a window, and returns it with what it was told."""

    def begin(writer=ClaudeTranscript, source="startup", window="101", **options):
        monkeypatch.setenv("CLAUDE_PID", window)
        session = writer(home, repo, branch=git(repo, "branch", "--show-current"), **options)
        return session, hear_briefing(session, source)

    return begin


def start_reading_for(seconds, folder, *, at_first_sight=True, **options):
    """A start that has so long for old sessions. It has no id, so it leaves no record."""
    for activities in app_folder().glob("outlines*") if at_first_sight else ():
        shutil.rmtree(activities)
    with patch.object(session_start, "_READING_SECONDS", seconds):
        return Heard(*session_start.on_start(load_config(), Caller("claude-code", folder), **options))


def edit(session, request, name):
    write(session.cwd / name, request)
    return session.ask(request).edit(name)


def titles(repo):
    return [each.entry.objective for each in threads(repo)]


def names(repo):
    return [each.entry.thread for each in threads(repo)]


def handle(session):
    return session.id[-6:].lower()


def merge(repo, branch):
    commit(repo, f"Finish {branch}", **{f"{branch}.py": "done\n"})
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "-m", "Merge", branch)
