"""Several homes and one bare remote."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from product import SCRIPT, Wire, cli, cli_json, context_of, hook
from repos import eventually, files_under, git, make_bare, make_repo, posix_only, stand_in, write
from samples import SNAPSHOT, checkpoint_files, put_checkpoint

pytestmark = pytest.mark.slow

HOUR_BEHIND = """
import datetime
from session_handoff_server import save
class Slow(datetime.datetime):
    now = staticmethod(lambda zone: datetime.datetime.now(zone) - datetime.timedelta(hours=1))
save.datetime = Slow
from session_handoff_cli.entry import serve
serve()
"""


class Machine:
    def __init__(self, home, remote, config="sync_mode: pull-push\ngit_timeout_seconds: 60"):
        self.env = {"HOME": str(home), "USERPROFILE": str(home)}
        self.data = make_repo(home / ".session-handoff" / "data", remote=remote, empty=True)
        self.code = make_repo(home / "shop", remote="git@git.example:team/shop.git")
        write(home / ".session-handoff" / "config.yaml", config)

    def server(self, **options):
        return Wire(self.code, env=self.env, **options)


@pytest.fixture
def remote(tmp_path):
    return make_bare(tmp_path / "remote.git")


@pytest.mark.parametrize("twist", ["none", "offline first", "slow clock"])
def test_the_thread_makes_a_round_trip_between_two_machines(tmp_path, remote, twist):
    command = [sys.executable, "-c", HOUR_BEHIND] if twist == "slow clock" else None
    with (
        Machine(tmp_path / "a", remote).server() as a,
        Machine(tmp_path / "b", remote).server(command=command) as b,
    ):
        if twist == "offline first":
            away = remote.rename(tmp_path / "away")
            assert [each.ok("memory_checkpoint", SNAPSHOT)["git_status"] for each in (a, b)] == [
                "push_failed"
            ] * 2
            offline = a.ok("memory_resume")
            assert (offline["found"], offline["data_may_be_stale"]) == (True, True)
            assert "The pull failed" in offline["briefing"]
            away.rename(remote)
        for writer, reader in ((a, b), (b, a)):
            saved = writer.ok("memory_checkpoint", SNAPSHOT)
            resumed = reader.ok("memory_resume")
            assert (saved["git_status"], resumed["sync_status"]) == ("pushed", "pulled")
            assert (resumed["checkpoint_id"], resumed["data_may_be_stale"]) == (saved["checkpoint_id"], False)
    assert git(remote, "rev-list", "--count", "main") == ("4" if twist == "offline first" else "2")


def test_three_machines_saving_at_once_all_end_with_the_same_sixty(tmp_path, remote):
    machines = [Machine(tmp_path / name, remote) for name in "abc"]

    def work(machine):
        with machine.server() as server:
            return [server.ok("memory_checkpoint", SNAPSHOT)["checkpoint_id"] for _ in range(20)]

    with ThreadPoolExecutor(3) as pool:
        ids = sorted(itertools.chain(*pool.map(work, machines)))
    for machine in machines * 2:
        cli("sync", env=machine.env)
    for machine in machines:
        assert [path.stem for path in checkpoint_files(machine.data)] == ids
    assert (git(remote, "rev-list", "--count", "main"), git(remote, "rev-list", "--merges", "main")) == (
        "60",
        "",
    )


@posix_only
def test_sync_none_runs_no_network_command(tmp_path, remote):
    machine = Machine(tmp_path / "a", remote)
    path = stand_in(tmp_path / "bin", "git", f'echo "$@" >> {tmp_path}/log; exec {shutil.which("git")} "$@"')
    options = {"cwd": machine.code, "env": machine.env | {"PATH": path}}
    assert cli_json("resume", "--sync", "none", **options)["sync_status"] == "not_requested"
    assert not {"fetch", "pull", "push", "ls-remote"} & set((tmp_path / "log").read_text().split())
    cli("resume", **options)
    assert "fetch" in (tmp_path / "log").read_text().split()


def test_auto_push_pushes_without_pulling_before_a_resume(tmp_path, remote):
    machine = Machine(tmp_path / "a", remote, "auto_push: true")
    assert cli_json("checkpoint", stdin=json.dumps(SNAPSHOT), env=machine.env)["git_status"] == "pushed"
    assert cli_json("resume", env=machine.env)["sync_status"] == "not_requested"


@posix_only
def test_a_sync_killed_at_any_step_loses_nothing(tmp_path, remote):
    ours, theirs = Machine(tmp_path / "a", remote), Machine(tmp_path / "b", remote)
    # Kills the product after its nth command that writes.
    script = f"""{shutil.which("git")} "$@"; status=$?
        case "$*" in *gc.auto=0*) echo >> {tmp_path}/steps
            [ "$(wc -l < {tmp_path}/steps)" -eq "$STEP" ] && kill -9 "$(cat {tmp_path}/pid)";; esac
        exit $status"""
    env = os.environ | ours.env | {"PATH": stand_in(tmp_path / "bin", "git", script)}
    for step in itertools.count(1):
        put_checkpoint(theirs.data)
        cli("sync", env=theirs.env)
        put_checkpoint(ours.data)
        before = files_under(ours.data / "projects")
        write(tmp_path / "steps", "")
        command = ["sh", "-c", f'echo $$ > {tmp_path}/pid; exec "$0" sync', SCRIPT]
        status = subprocess.run(command, env=env | {"STEP": str(step)}, capture_output=True).returncode
        assert before.items() <= files_under(ours.data / "projects").items()
        cli("sync", env=ours.env)
        assert (
            len(git(remote, "ls-tree", "-r", "main").split("\n"))
            == len(checkpoint_files(ours.data))
            == 2 * step
        )
        if status == 0:
            break
    assert step > 7


def test_a_silent_remote_still_leaves_the_hook_time_for_the_local_briefing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        machine = Machine(tmp_path / "a", f"http://127.0.0.1:{silent.getsockname()[1]}/data.git", "")
        cli("checkpoint", stdin=json.dumps(SNAPSHOT), cwd=machine.code, env=machine.env)
        write(machine.data.parent / "config.yaml", "sync_mode: pull\ngit_timeout_seconds: 3600")
        answer = hook("SessionStart", machine.code, env=machine.env)
    assert "Ship the export." in context_of(answer)
    assert "timed out" in answer["systemMessage"]


@posix_only
def test_a_closed_servers_hanging_push_does_not_hold_up_the_next_server(tmp_path, remote):
    machine = Machine(tmp_path / "a", remote)
    git(machine.code, "update-ref", "refs/remotes/origin/main", "HEAD")  # No code is left to warn of.
    held = tmp_path / "held"
    hang_once = f"mkdir {tmp_path}/once || exit 0; touch {held}; while [ -e {held} ]; do sleep 0.05; done"
    stand_in(remote / "hooks", "pre-receive", hang_once)
    closed = machine.server()
    closed.open()
    closed.start("tools/call", {"name": "memory_checkpoint", "arguments": SNAPSHOT})
    eventually(held.exists)
    closed.process.stdin.close()
    with closed.process, machine.server() as server:
        saved = server.ok("memory_checkpoint", SNAPSHOT)
        was_still_hanging = closed.process.poll() is None
        held.unlink()
    assert (saved["git_status"], saved["warnings"], was_still_hanging) == ("pushed", [], True)
    assert git(remote, "rev-list", "--count", "main") == "2"
