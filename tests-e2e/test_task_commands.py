"""What a save covers and what the lists show, through the command and the tool."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

import clock
import task_scenes
from product import SCRIPT, Wire, cli, cli_json
from repos import commit, git, posix_only
from samples import SNAPSHOT
from task_scenes import CSV, LOGIN, edit, handle, merge, names, titles
from transcripts import ClaudeTranscript
from use_cases import resume, save

begin = task_scenes.begin


@pytest.mark.parametrize(
    "variable",
    ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID", "GEMINI_CLI", "OPENCODE", None],
)
def test_only_a_person_who_types_a_save_covers_another_windows_task(home, repo, variable):
    edit(ClaudeTranscript(home, repo), LOGIN, "login.py").hit_limit()
    snapshot = json.dumps(SNAPSHOT | {"thread": "csv-export", "objective": CSV})
    cli("checkpoint", stdin=snapshot, cwd=repo, env={variable: "1"} if variable else {})
    assert titles(repo) == ([CSV, LOGIN] if variable else [CSV])


@pytest.fixture(params=["the tool", "the command"])
def save_through(request, repo):
    """Saves as an agent that has no transcript, and returns the warnings."""
    save(repo, thread="old", done=True)
    if request.param == "the tool":
        with Wire(repo) as wire:
            yield lambda **fields: wire.ok("memory_checkpoint", SNAPSHOT | fields)["warnings"]
    else:
        env = {"GEMINI_CLI": "1"}
        yield lambda **fields: cli_json("checkpoint", stdin=json.dumps(SNAPSHOT | fields), cwd=repo, env=env)[
            "warnings"
        ]


def test_covers_takes_handles_and_names_and_warns_only_of_an_unknown_one(save_through, begin, repo):
    export = edit(begin()[0], CSV, "export.py").hit_limit()
    login = edit(begin(window="102")[0], LOGIN, "login.py").hit_limit()
    [warning] = save_through(thread="csv", covers=["nobody"])
    assert "`nobody`" in warning
    assert names(repo) == ["csv", handle(login), handle(export)]
    for _ in range(2):
        assert save_through(thread="csv", covers=[handle(export).upper()]) == []
        assert names(repo) == ["csv", handle(login)]

    edit(export, "Now quote the commas", "quoting.py").hit_limit()
    assert "quoting.py" in resume(repo, thread="csv").briefing
    assert save_through(thread="csv", covers=["csv"]) == []
    assert "quoting.py" not in resume(repo, thread="csv").briefing
    assert names(repo) == ["csv", handle(login)]


@posix_only
def test_long_merged_work_leaves_the_briefing_and_the_terminal_but_not_a_pipe(begin, repo):
    with clock.stopped(datetime.now(UTC) - timedelta(days=2)):
        git(repo, "switch", "-c", "csv")
        commit(repo, "Begin", **{"csv.py": "1\n"})
        save(repo, thread="csv-export")
        merge(repo, "csv")
    save(repo, thread="tax")
    save(repo, thread="login")
    heard = begin()[1]
    assert ["`tax`" in line for line in heard.listed] == [True]

    def in_a_terminal(*options):
        ours, theirs = os.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as output:
            subprocess.run([SCRIPT, "threads", *options], stdout=output, cwd=repo, check=True, timeout=60)
            return screen.read(65536).decode()

    shown = in_a_terminal()
    assert ("login" in shown, "csv-export" in shown) == (True, False)
    for output in (in_a_terminal("--all"), in_a_terminal("--json"), cli("threads", cwd=repo).stdout):
        assert "csv-export" in output
