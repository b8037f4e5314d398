"""Threads on disk: on two machines, under release 0.1, and when this machine's own state is damaged."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from product import ROOT, Wire, cli, cli_json, context_of, hook
from repos import files_under, make_bare, make_repo, write
from samples import SNAPSHOT, put_checkpoint
from transcripts import ClaudeTranscript
from use_cases import resume, save, section

pytestmark = pytest.mark.slow

FIRST_RELEASE = "e81b96c"


def machine(home, remote):
    make_repo(home / ".session-handoff" / "data", remote=remote, empty=True)
    write(home / ".session-handoff" / "config.yaml", "sync_mode: pull-push\ngit_timeout_seconds: 60")
    code = make_repo(home / "shop", remote="git@git.example:team/shop.git")
    return Wire(code, env={"HOME": str(home), "USERPROFILE": str(home)})


def save_to_export(server, **fields):
    return server.ok("memory_checkpoint", SNAPSHOT | {"thread": "export"} | fields)


def constraints_on(server):
    return sorted(section(server.ok("memory_resume")["briefing"], "Constraints").splitlines())


def test_two_machines_that_changed_rules_offline_end_with_the_same(tmp_path):
    remote = make_bare(tmp_path / "remote.git")
    with machine(tmp_path / "a", remote) as a, machine(tmp_path / "b", remote) as b:
        save_to_export(a, constraints=["Kept", "Dropped by a", "Dropped by b"])
        b.ok("memory_resume")
        away = remote.rename(tmp_path / "away")
        for server, name in ((a, "a"), (b, "b")):
            save_to_export(server, retired=[f"Dropped by {name}"])
            assert save_to_export(server, constraints=[f"Added by {name}"])["git_status"] == "push_failed"
        away.rename(remote)
        for server in (a, b):
            assert save_to_export(server)["git_status"] == "pushed"
        assert constraints_on(a) == constraints_on(b) == ["- Added by a", "- Added by b", "- Kept"]
        assert sorted(save_to_export(a)["carried"]) == ["Added by a", "Added by b", "Kept"]


@pytest.fixture
def first_release(tmp_path, repo):
    """Runs a command of release 0.1, from its source in this repository's history."""
    command = ["git", "-C", ROOT, "archive", "--format=zip", FIRST_RELEASE, "packages"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"Git cannot give release 0.1's commit here: {archive.stderr.decode(errors='replace')}")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(tmp_path / "release")
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, tmp_path.glob("release/packages/*/src")))}
    program = (
        "import session_handoff_schema as schema; assert 'thread' not in schema.Checkpoint.model_fields;"
        "from session_handoff_cli.entry import main; main()"
    )

    def run(*arguments, stdin=""):
        command = [sys.executable, "-c", program, *arguments, "--json"]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", cwd=repo, env=env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return run


def test_release_0_1_resumes_from_a_store_with_threads(first_release, home, repo):
    (repo / "web").mkdir()
    save(repo, thread="export", constraints=["Kept", "Dropped"], notes=["Run make."])
    work = ClaudeTranscript(home, repo).ask("Add the export").edit("export.py").hit_limit()
    fields = {"retired": ["Dropped"], "covers": [work.id[-6:]], "done": True, "next_step": None}
    last = save(repo / "web", thread="export", **fields)
    assert cli_json("show", cwd=repo)["covers"] == [work.id]
    resumed = first_release("resume")
    assert (resumed["checkpoint_id"], resumed["warnings"]) == (last.checkpoint_id, [])
    assert section(resumed["briefing"], "Constraints") == "- Kept"
    assert section(resumed["briefing"], "Next step") == "Nothing: this task is finished."


def test_a_save_without_the_new_arguments_writes_what_release_0_1_did(first_release, home, repo):
    def lines_of(saved):
        with open(saved["path"], encoding="utf-8") as file:
            return [line for line in file if not line.startswith(("id:", "created_at:"))]

    (home / ".session-handoff" / "data" / "projects").mkdir(parents=True)
    old = first_release("checkpoint", stdin=json.dumps(SNAPSHOT | {"constraints": ["Not carried"]}))
    assert resume(repo).checkpoint_id == old["checkpoint_id"]
    new = cli_json("checkpoint", stdin=json.dumps(SNAPSHOT), cwd=repo)
    assert (new["warnings"], resume(repo).checkpoint_id) == ([], new["checkpoint_id"])
    assert lines_of(new) == lines_of(first_release("checkpoint", stdin=json.dumps(SNAPSHOT)))


def scramble(folder):
    for name in files_under(folder):
        write(folder / name, b"\xff\x00{")


def put_folders_in_place_of_files(folder):
    for name in files_under(folder):
        (folder / name).unlink()
        (folder / name).mkdir()


def put_a_file_in_its_place(folder):
    shutil.rmtree(folder)
    folder.touch()


@pytest.mark.parametrize("damage", [scramble, put_folders_in_place_of_files, put_a_file_in_its_place])
def test_damage_to_all_local_state_fails_no_call(home, repo, damage):
    app, window = home / ".session-handoff", {"CLAUDE_PID": "7"}
    write(home / ".claude" / "settings.json", "{}")
    cli("install", "claude-code")
    for _ in range(40):
        put_checkpoint(app / "data", thread="old", done=True)
    idle = ClaudeTranscript(home, repo).ask("Add the export").edit("export.py")
    idle.save(save(repo, project_key="shop", thread="export", constraints=["Kept"]).checkpoint_id)
    idle.edit("export.py").answer("Long. " * 50_000, tokens=160_000)
    ClaudeTranscript(home, repo).ask("Fix the tax").edit("tax.py").hit_limit()
    save(repo, thread="export")
    as_idle = {"session_id": idle.id, "transcript_path": str(idle.path), "env": window}

    def run_hooks():
        hook("UserPromptSubmit", repo, **as_idle)
        hook("Stop", repo, **as_idle)
        return hook("SessionStart", repo, source="clear", transcript_path=str(idle.path), env=window)

    run_hooks()
    state = [folder for folder in app.iterdir() if folder.is_dir() and folder.name != "data"]
    kinds = {folder.name.partition("-")[0] for folder in state}
    assert kinds >= {"backups", "briefed", "homes", "outlines", "reminders", "threads", "told", "windows"}
    checkpoints = files_under(app / "data")
    for folder in state:
        damage(folder)
    assert "export" in context_of(run_hooks())
    assert files_under(app / "data") == checkpoints
    saved = save(repo, thread="export")
    assert (saved.carried, saved.warnings) == (["Kept"], [])
    assert resume(repo, thread="export").checkpoint_id == saved.checkpoint_id
