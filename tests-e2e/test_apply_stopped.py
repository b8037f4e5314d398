"""An apply that is killed, runs out of disk or meets another apply leaves the right files in the end.

The counts are small by default. For the full ones:

    PYTEST_KILLS=100 PYTEST_RACES=50 uv run pytest -s tests-e2e/test_apply_stopped.py
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from machines import Remotes
from product import SCRIPT
from repos import commit, posix_only
from session_handoff_store.errors import HandoffError

pytestmark = [pytest.mark.slow, posix_only]

KILLS, RACES = int(os.environ.get("PYTEST_KILLS", "4")), int(os.environ.get("PYTEST_RACES", "2"))


class Scene:
    """B has applied a parcel, and a newer one waits: a commit, uncommitted files and a dropped one."""

    def __init__(self, folder, *, committed, uncommitted, lines=3000):
        self.remotes = Remotes(folder)
        self.a, self.b = a, b = self.remotes.machine("a"), self.remotes.machine("b")
        for name in ("cart.py", "draft.py"):
            a.write(name, "first\n")
        a.send()
        b.apply()
        self.before = b.work()
        (a.code / "draft.py").unlink()
        a.git("switch", "-c", "vat")
        commit(
            a.code, "Add many", **{f"lib/{each}.txt": f"line {each}\n" * lines for each in range(committed)}
        )
        for each in range(uncommitted):
            a.write(f"new/{each}.txt", f"file {each}\n")
        a.send()
        for each in (b.home, self.remotes.data):
            shutil.copytree(each, folder / "start" / each.name)

    def restart(self):
        for each in (self.b.home, self.remotes.data):
            shutil.rmtree(each)
            shutil.copytree(self.remotes.folder / "start" / each.name, each)

    def start(self, *prefix):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(
            [*prefix, SCRIPT, "apply"], cwd=self.b.code, env=os.environ | self.b.env, **options
        )

    def check_it_arrived_and_can_be_undone(self):
        assert self.b.work() == self.a.work()
        assert self.b.git("status", "--short") == self.a.git("status", "--short")
        self.b.undo()
        assert self.b.work() == self.before


def wait_for(path, process):
    while not path.exists() and process.poll() is None:
        time.sleep(0.0005)


def kill(process, *, with_git):
    """Git cleans up when it loses its parent, but not when it is killed too, as in a crash."""
    children = ""
    with suppress(OSError):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text() if with_git else ""
    for child in children.split():
        with suppress(OSError):
            os.killpg(int(child), signal.SIGKILL)
    process.kill()


def test_a_second_run_finishes_an_apply_that_was_killed_at_a_random_moment(tmp_path):
    scene, chance, moments = (
        Scene(tmp_path, committed=300, uncommitted=60, lines=100),
        random.Random(0),
        Counter(),
    )
    code, state = scene.b.code, scene.b.home / ".session-handoff"
    # Each kill comes a random time after one of these appears, so that every stage gets its share.
    stages = [(code / "lib", 0.01), (code / "new", 0.05), (code / ".git/index.lock", 0.1), (state, 2)]
    for number in range(KILLS):
        scene.restart()
        sign, seconds = stages[number % len(stages)]
        with scene.start() as process:
            wait_for(sign, process)
            time.sleep(chance.uniform(0, seconds))
            kill(process, with_git=chance.random() < 0.5)
        time.sleep(0.05)  # Git ends a moment after the apply.
        is_in_checkout = (code / "lib").exists() and scene.b.git("branch", "--show-current") == "main"
        is_begun = any((state / "applying").iterdir())
        moments[
            "in the checkout" if is_in_checkout else "while writing" if is_begun else "before or after"
        ] += 1
        scene.b.apply()
        scene.check_it_arrived_and_can_be_undone()
    print(dict(moments))


def test_a_half_written_file_is_finished_but_an_edit_after_the_stop_is_the_users(tmp_path):
    scene = Scene(tmp_path, committed=2, uncommitted=2)
    # No file may grow past 16 kB, which kills Git in the middle of the first that it checks out.
    with scene.start("sh", "-c", 'ulimit -f 32; exec "$@"', "sh") as process:
        assert "Stopped halfway" in process.stdout.read()
    half = (scene.b.code / "lib/0.txt").read_bytes()
    assert 0 < len(half) < (scene.a.code / "lib/0.txt").stat().st_size
    scene.b.write("lib/0.txt", "mine\n")
    with pytest.raises(HandoffError, match=r"changes of its own: lib/0\.txt\."):
        scene.b.apply()
    scene.b.write("lib/0.txt", half)
    scene.b.apply()
    scene.check_it_arrived_and_can_be_undone()


FULL_DISK = """
mv "$HOME" "$HOME.real" && mkdir "$HOME" && mount -t tmpfs -o size=8m tmpfs "$HOME" || exit
cp -a "$HOME.real/." "$HOME" && cd "$HOME/shop" || exit
cat /dev/zero > "$HOME/filler" 2> /dev/null
truncate -s "-$1" "$HOME/filler"
"$0" apply && exit 1
rm "$HOME/filler"
"$0" apply && rm -r "$HOME.real" && cp -a "$HOME" "$HOME.real"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a small disk of its own")
def test_a_second_run_finishes_an_apply_that_filled_the_disk(tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("this system allows no private mounts")
    scene = Scene(tmp_path, committed=20, uncommitted=40)
    home, outputs = scene.b.home, []
    for free in ("0K", "300K", "650K"):
        scene.restart()
        command = [*own_mounts, "sh", "-c", FULL_DISK, SCRIPT, free]
        done = subprocess.run(command, env=os.environ | scene.b.env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        outputs.append(done.stderr)
        home.rmdir()
        home.with_suffix(".real").rename(home)
        scene.check_it_arrived_and_can_be_undone()
    assert any("Stopped halfway" in each for each in outputs), outputs


def test_of_two_applies_at_once_one_waits(tmp_path):
    scene = Scene(tmp_path, committed=1, uncommitted=300)
    for _ in range(RACES):
        scene.restart()
        with scene.start() as one, scene.start() as other:
            outputs = sorted(each.stdout.read() for each in (one, other))
        assert [each.split()[0] for each in outputs] == ["Applied", "Nothing"], outputs
        assert (one.returncode, other.returncode) == (0, 0)
        assert scene.b.work() == scene.a.work()
