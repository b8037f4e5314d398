"""One check keeps a new credential behind, whether it is committed or not."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest

from repos import commit, git, make_bare, make_repo, posix_only, write
from samples import TOKEN
from session_handoff_gitsync._temporary import temporary_folder
from session_handoff_gitsync.checkout import Checkout
from session_handoff_gitsync.outgoing import gather
from session_handoff_store.redaction import credentials_in, holds_credential

BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----\n" for word in ("BEGIN", "END"))
KEY = "MIIEowIBAAKCAQEAx4fmQ7mTn2Zp0aLk9VbRc3Yw8HsJd5UeGo1XiNt6KqWzPy7B\n"
COMPOSE = "db:\n  environment:\n    POSTGRES_PASSWORD: throwaway1\n"
PUSHED = {"empty.pem": BEGIN + END, "sample.pem": BEGIN + KEY + END, "compose.yml": COMPOSE}


@pytest.fixture
def code(tmp_path):
    code = make_repo(tmp_path / "shop", remote=make_bare(tmp_path / "shop.git"))
    commit(code, "Add the settings", **PUSHED)
    git(code, "push", "origin", "main")
    return code


def gathered(code):
    checkout = Checkout(code, seconds=60)
    return gather(checkout, holds_credential, is_excluded=lambda _: False, credentials_in=credentials_in).code


@pytest.mark.parametrize(
    ("path", "content", "travels"),
    [
        ("empty.pem", BEGIN + KEY + END, False),
        ("sample.pem", BEGIN + KEY + KEY[::-1].strip() + "\n" + END, False),
        ("sample.pem", (BEGIN + KEY + END).replace("\n", "\r\n"), True),
        ("config/master.key", "0f3a" * 8, False),
        ("deploy/id_ed25519", "opaque", False),
        ("deploy/id_ed25519.pub", "opaque", True),
        ("compose.yml", f"# For tests.\n{COMPOSE}", True),
        ("compose.yml", f"{COMPOSE}    ADMIN_PASSWORD: real2secret\n", False),
        ("compose.yml", COMPOSE.replace("throwaway1", "real2secret"), False),
        ("another.yml", COMPOSE, False),
    ],
)
def test_a_file_has_the_same_fate_before_and_after_its_commit(code, path, content, travels):
    write(code / path, content)
    before = gathered(code)
    commit(code, "Change it")
    after = gathered(code)
    held = {} if travels else {path: "holds a credential"}
    assert (path in before.files, before.left_behind) == (travels, held)
    assert (after.commits, after.files, after.left_behind) == (int(travels), {}, held)


def test_the_deletion_of_a_key_file_travels(code):
    commit(code, "Add a key", **{"test.key": "opaque"})
    git(code, "push", "origin", "main")
    (code / "test.key").unlink()
    sent = gathered(code)
    assert (sent.files, sent.left_behind) == ({"test.key": "gone"}, {})


def test_a_pushed_credential_may_be_taken_out_put_back_and_moved(code):
    commit(code, "Take it out", **{"compose.yml": "db:\n"})
    commit(code, "Put it back", **{"compose.yml": COMPOSE})
    commit(code, "Change nothing")
    git(code, "mv", "compose.yml", "moved.yml")
    tip = commit(code, "Move it")
    assert (gathered(code).tip, gathered(code).commits) == (tip, 4)


@pytest.mark.parametrize(("message", "content"), [(f"Use {TOKEN}", "1"), ("Add a key", TOKEN)])
def test_a_merge_stays_if_a_commit_that_it_brings_holds_one(code, message, content):
    git(code, "switch", "-c", "side")
    commit(code, message, keys=content)
    commit(code, "Take it out", keys="2")
    git(code, "switch", "main")
    safe = commit(code, "Add rates", rates="1")
    git(code, "merge", "side")
    sent = gathered(code)
    assert (sent.tip, sent.commits, list(sent.files)) == (safe, 1, ["keys"])
    assert "holds a credential" in sent.commits_left_behind


def test_a_merge_of_pushed_work_brings_no_new_credential(code):
    start = git(code, "rev-parse", "HEAD")
    pushed = commit(code, "Add a cache", **{"compose.yml": f"{COMPOSE}    REDIS_PASSWORD: throwaway2\n"})
    git(code, "push", "origin", "main")
    git(code, "switch", "-c", "side", start)
    commit(code, "Explain", **{"compose.yml": f"# For tests.\n{COMPOSE}"})
    git(code, "merge", "main")
    sent = gathered(code)
    assert (sent.commits, set(sent.bases), sent.commits_left_behind) == (2, {start, pushed}, "")


@posix_only
def test_a_send_clears_the_folder_of_a_killed_process_but_not_of_a_running_one(a, tmp_path, monkeypatch):
    temp = tmp_path / "temp"
    temp.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    script = (
        f"import os, {temporary_folder.__module__} as t\nwith t.temporary_folder(): os.kill(os.getpid(), 9)"
    )
    with temporary_folder() as in_use:
        killed = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(temp)})
        assert (killed.returncode, len(list(temp.iterdir()))) == (-signal.SIGKILL, 2)
        a.write("cart.py")
        a.sync()
        assert list(temp.iterdir()) == [in_use]
