"""Connecting, sending from a hook, and applying, as real processes."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from machines import Machine, Remotes
from product import SCRIPT, cli, cli_json, hook
from repos import commit, eventually, files_under, git, is_running, make_repo, posix_only, stand_in, write
from samples import SNAPSHOT
from session_handoff_server.carry.senders import update_sender

pytestmark = pytest.mark.slow


@pytest.fixture
def remotes(tmp_path):
    return Remotes(tmp_path)


@pytest.fixture
def new(remotes):
    return Machine(remotes.folder / "new", remotes.code)


def run_on(machine, *arguments, **options):
    return cli(*arguments, cwd=machine.code, env=machine.env, **options)


def senders_of(machine):
    """The ids of the processes that hooks started for its worktree."""
    commands = Path("/proc").glob("[0-9]*/cmdline")
    wanted = f"carry.background\0{machine.code}\0".encode()
    found = (each for each in commands if wanted in subprocess.run(["cat", each], capture_output=True).stdout)
    return [int(each.parent.name) for each in found]


def test_connect_keeps_checkpoints_and_comments_and_can_be_run_again(remotes, new):
    config = write(
        new.home / ".session-handoff" / "config.yaml", b"# Mine.\r\nSync_Mode: none # For now.\r\n"
    )
    run_on(new, "checkpoint", stdin=json.dumps(SNAPSHOT))
    run_on(new, "connect", "../../handoff.git")
    assert config.read_bytes() == b"# Mine.\r\nsync_mode: pull-push # For now.\r\n"
    assert remotes.machine("b").resume().found
    for _ in range(2):
        run_on(new, "connect", remotes.data, "--carry-work")
    assert config.read_text().count("~/shop") == 1


@pytest.mark.parametrize("listed", ["[]", "~/blog", "[~/blog]", "\n  - ~/blog # Mine."])
def test_carry_work_joins_a_list_in_any_style(remotes, new, listed):
    config = write(new.home / ".session-handoff" / "config.yaml", f"carry_work: {listed}\n")
    new.write("cart.py")
    assert "Sent the work" in run_on(new, "connect", remotes.data, "--carry-work").stdout
    assert ("~/blog" in config.read_text()) == ("~/blog" in listed)


@posix_only
@pytest.mark.parametrize("fault", ["missing", "own", "own by another name", "other code", "refuses a push"])
def test_connect_changes_nothing_if_the_remote_cannot_serve(remotes, new, fault):
    run_on(new, "checkpoint", stdin=json.dumps(SNAPSHOT))
    write(remotes.data / "hooks" / "pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)
    other = make_repo(remotes.folder / "blog")
    commit(other, "Post", **{"post.py": "1"})
    url, words = {
        "missing": (remotes.folder / "nowhere.git", "Check the address"),
        "own": (remotes.code, "own remote"),
        "own by another name": (f"file://{remotes.code}/", "own remote"),
        "other code": (other, "holds other files (post.py)"),
        "refuses a push": (remotes.data, "the first sync failed"),
    }[fault]
    before = files_under(new.home)
    assert words in run_on(new, "connect", url, "--carry-work", status=1).stderr
    assert files_under(new.home) == before


def test_a_conflict_with_an_older_data_repository_can_be_mended_by_hand(remotes, new):
    git(make_repo(remotes.folder / "theirs"), "push", remotes.data, "main")
    make_repo(new.data)
    error = run_on(new, "connect", remotes.data, status=1).stderr
    assert "git pull --rebase origin" in error
    assert "git remote add origin" in error


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")
def test_one_process_waits_for_all_turns_and_neither_a_limit_nor_its_death_holds_up_a_send(remotes):
    a = remotes.machine("a")

    def is_sent_after(*events, waiting):
        before = git(remotes.data, "for-each-ref")
        for event in events:
            a.write("cart.py", event + before)
            assert hook(event, a.code, env=a.env) == {}
        eventually(lambda: len(senders_of(a)) == waiting, seconds=60)
        return git(remotes.data, "for-each-ref") != before

    assert is_sent_after("Stop", waiting=0)
    assert not is_sent_after("Stop", "Stop", "Stop", waiting=1)
    assert is_sent_after("StopFailure", waiting=1)
    assert is_sent_after("SessionEnd", waiting=1)
    os.kill(*senders_of(a), signal.SIGKILL)
    eventually(lambda: not senders_of(a))
    with a.active():
        update_sender(a.code, {"background_at": 0})
    assert is_sent_after("Stop", waiting=0)


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")
def test_a_hook_does_not_wait_for_a_silent_remote_and_the_failure_shows_later(remotes):
    a = remotes.machine("a")
    a.configure("git_timeout_seconds: 2")
    a.write("cart.py")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        git(a.data, "remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/handoff.git")
        hook("SessionEnd", a.code, env=a.env)
        with silent.accept()[0] as connection:  # The hook has returned, and the send is still under way.
            assert senders_of(a)
            eventually(lambda: not senders_of(a), seconds=60)
            connection.settimeout(10)
            while connection.recv(1000):  # It is closed only when the last of Git's processes is gone.
                pass
    git(a.data, "remote", "set-url", "origin", remotes.data)
    assert "was not sent" in hook("SessionStart", a.code, env=a.env)["systemMessage"]
    assert "was not sent" in run_on(a, "doctor", status=1).stdout
    assert cli_json("sync", env=a.env)["parcels"] == ["Sent the work in ~/shop: 1 uncommitted file."]
    assert hook("SessionStart", a.code, env=a.env) == {}


KILLER = """
case " $* " in *lfs.skipdownloaderrors*)
  echo >> {count}
  if [ $(wc -l < {count}) -eq {step} ]; then {git} "$@"; kill -9 $(cat {pid}); exit; fi
esac
exec {git} "$@"
"""


@posix_only
def test_an_apply_that_is_killed_at_any_step_loses_nothing_and_the_next_finishes(remotes, tmp_path):
    a, b = remotes.machine("a"), remotes.machine("b")
    a.write("cart.py", "first\n")
    a.write("draft.py", "first\n")
    a.sync()
    b.apply()
    commit(b.code, "Finish the cart", **{"cart.py": "second\n"})
    b.write("tax.py")
    (b.code / "draft.py").unlink()
    b.sync()
    for folder in (a.home, remotes.data):
        shutil.copytree(folder, tmp_path / "before" / folder.name)

    for step in itertools.count(1):
        for folder in (a.home, remotes.data):
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "before" / folder.name, folder)
        count, pid = write(tmp_path / "count", ""), tmp_path / "pid"
        path = stand_in(
            tmp_path / "bin", "git", KILLER.format(count=count, step=step, pid=pid, git=shutil.which("git"))
        )
        command = ["sh", "-c", f'echo $$ > {pid}; exec "$0" apply', SCRIPT]
        status = subprocess.run(command, cwd=a.code, env=os.environ | a.env | {"PATH": path}).returncode
        assert status in (0, -signal.SIGKILL)
        assert not is_running(int(pid.read_text()))
        for name in ("cart.py", "draft.py"):
            assert any(each.read_text() == "first\n" for each in a.home.rglob(name))
        a.apply()
        assert a.work() == b.work()
        assert a.git("status", "--short") == b.git("status", "--short")
        if status == 0:
            break
    assert step > 4
