"""No acknowledged checkpoint is lost: not to other writers, a kill, a bad disk or a bad Git."""

import json
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from product import SCRIPT, Wire, cli_json
from repos import eventually, is_running, make_repo, posix_only, stand_in, write
from samples import SNAPSHOT, checkpoint_files
from session_handoff_schema import parse_checkpoint

pytestmark = pytest.mark.slow

FROZEN_CLOCK = """
import datetime
from session_handoff_server import save
class Frozen(datetime.datetime):
    now = staticmethod(lambda zone: datetime.datetime(2026, 1, 1, tzinfo=zone))
save.datetime = Frozen
from session_handoff_cli.entry import serve
serve()
"""


@pytest.mark.parametrize(
    ("servers", "saves", "command"), [(4, 50, None), (2, 15, [sys.executable, "-c", FROZEN_CLOCK])]
)
def test_servers_saving_at_once_each_leave_an_intact_history(home, servers, saves, command):
    def work(writer):
        with Wire(command=command) as server:
            calls = (SNAPSHOT | {"next_step": f"{writer}.{number}"} for number in range(saves))
            return [server.ok("memory_checkpoint", call)["checkpoint_id"] for call in calls]

    with ThreadPoolExecutor(servers) as pool:
        ids = list(pool.map(work, range(servers)))
    files = checkpoint_files(home / ".session-handoff" / "data")
    assert len({parse_checkpoint(path.read_bytes()).next_step for path in files}) == servers * saves
    assert sorted(files[0].parent.iterdir()) == files
    assert all(own == sorted(own) for own in ids)


def test_killing_a_server_in_mid_save_loses_nothing_that_was_acknowledged():
    chance, acknowledged = random.Random(7), []
    for _ in range(4):
        server = Wire()
        server.open()
        acknowledged.append(server.ok("memory_checkpoint", SNAPSHOT))
        threading.Timer(chance.uniform(0.01, 0.2), server.process.kill).start()
        with suppress(EOFError, BrokenPipeError, json.JSONDecodeError):
            while True:
                acknowledged.append(server.ok("memory_checkpoint", SNAPSHOT))
        server.close()
    assert all(parse_checkpoint(Path(saved["path"]).read_bytes()) for saved in acknowledged)
    resumed = cli_json("resume")
    assert resumed["checkpoint_id"] >= acknowledged[-1]["checkpoint_id"]
    assert resumed["warnings"] == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ('cat /dev/zero > "$HOME/filler"', "No space left"),
        ('mount -o remount,ro "$HOME"', "Read-only file system"),
    ],
)
def test_a_full_or_read_only_disk_costs_only_the_new_save(tmp_path, fault, cause):
    mount = 'mount -t tmpfs -o size=64k none "$HOME"'
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount]).returncode:
        pytest.skip("needs a mount namespace")
    write(tmp_path / "s.json", json.dumps(SNAPSHOT))
    script = f"""{mount}; "$0" checkpoint s.json >&2; {fault} 2>/dev/null
        "$0" checkpoint s.json 2>&1; echo "status $?"; "$0" resume; "$0" doctor
        echo "files $(find "$HOME/.session-handoff/data" -type f | wc -l)"
    """
    output = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, SCRIPT], capture_output=True, text=True
    ).stdout
    assert output.startswith("Error: Cannot write in")
    for part in (cause, "Nothing was saved", "status 1", "Ship the export.", "FAIL  store", "files 1"):
        assert part in output


@posix_only
def test_a_git_that_holds_on_to_its_pipes_blocks_no_call(repo, home, tmp_path):
    make_repo(home / ".session-handoff" / "data")
    script = f'cat >/dev/null; sleep 600 & echo $! >> {tmp_path}/pids; exec {shutil.which("git")} "$@"'
    with Wire(repo, env={"PATH": stand_in(tmp_path / "bin", "git", script)}) as server:
        assert server.ok("memory_checkpoint", SNAPSHOT)["git_status"] == "committed"
        assert "unchanged" in server.ok("memory_resume")["briefing"]
        eventually(lambda: not any(is_running(int(pid)) for pid in (tmp_path / "pids").read_text().split()))


@posix_only
@pytest.mark.parametrize("signal", [2, 9, 15])
def test_no_git_child_outlives_the_server(home, tmp_path, signal):
    make_repo(home / ".session-handoff" / "data", remote="git@localhost:data.git")
    write(home / ".session-handoff" / "config.yaml", "git_timeout_seconds: 600")
    path = stand_in(tmp_path / "bin", "ssh", f"echo $$ > {tmp_path}/pid; exec sleep 600")
    with Wire(env={"PATH": path}) as server:
        server.start("tools/call", {"name": "memory_resume", "arguments": {"sync": "pull"}})
        pid = int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
        server.process.send_signal(signal)
        eventually(lambda: not is_running(pid))
