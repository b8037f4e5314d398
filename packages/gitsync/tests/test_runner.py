import os
import subprocess
import sys

import pytest

from repos import eventually, git, is_running, make_repo, posix_only, stand_in
from session_handoff_gitsync._runner import GitTimeout, run, start_directly, start_with_gitpython
from session_handoff_gitsync.checkout import Checkout

either_start = pytest.mark.parametrize(
    "start", [start_directly, start_with_gitpython], ids=["subprocess", "gitpython"]
)


@pytest.fixture
def fake_git(tmp_path, monkeypatch):
    return lambda script: monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))


@posix_only
@either_start
@pytest.mark.parametrize(
    ("variable", "users", "ours"),
    [
        pytest.param("LC_ALL", "pt_BR.UTF-8", "C", id="english messages"),
        pytest.param("GIT_TERMINAL_PROMPT", "1", "0", id="no terminal prompt"),
        pytest.param("GIT_ASKPASS", "ask-me", "", id="no password dialog"),
        pytest.param("SSH_AUTH_SOCK", "agent", "agent", id="the rest is inherited"),
    ],
)
def test_git_gets_the_environment_that_we_rely_on(
    tmp_path, monkeypatch, fake_git, start, variable, users, ours
):
    fake_git(f'echo "${variable}"')
    monkeypatch.setenv(variable, users)
    assert run(tmp_path, ["status"], start=start, timeout=30).checked() == ours


@posix_only
@either_start
def test_a_child_that_ignores_sigterm_does_not_survive_the_deadline(tmp_path, fake_git, start):
    fake_git(f"trap '' TERM; sleep 600 & echo $! > {tmp_path}/pid; wait")
    with pytest.raises(GitTimeout):
        run(tmp_path, ["status"], start=start, timeout=1, only_reads=start is start_directly)
    child = int((tmp_path / "pid").read_text())
    eventually(lambda: not is_running(child))


@posix_only
def test_a_git_that_may_write_does_not_outlive_a_caller_that_is_killed(tmp_path, fake_git):
    pid = tmp_path / "pid"
    fake_git(f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600")
    script = (
        "from session_handoff_gitsync._runner import *; run('.', ['gc'], start=start_directly, timeout=60)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as caller:
        eventually(pid.exists)
        caller.kill()
    eventually(lambda: not is_running(int(pid.read_text())))


def test_reading_a_checkout_does_not_import_gitpython(repo):
    script = """
import pathlib, sys
from session_handoff_gitsync.changes import fingerprint_uncommitted
from session_handoff_gitsync.checkout import Checkout
fingerprint_uncommitted(Checkout(pathlib.Path.cwd()), ignoring=pathlib.Path.home())
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=repo, text=True).split()
    assert "git" not in modules


def test_an_inherited_git_dir_does_not_redirect_a_checkout(repo, tmp_path, monkeypatch):
    git(repo, "checkout", "-b", "ours")
    monkeypatch.setenv("GIT_DIR", str(make_repo(tmp_path / "other") / ".git"))
    assert Checkout(repo).branch == "ours"


@posix_only
def test_a_head_that_is_a_symlink_names_its_branch(repo):
    (repo / ".git" / "HEAD").unlink()
    (repo / ".git" / "HEAD").symlink_to("refs/heads/main")
    assert Checkout(repo).branch == "main"


def test_reading_a_checkout_leaves_our_environment_alone(repo, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    before = dict(os.environ)
    Checkout(repo)
    assert dict(os.environ) == before


@posix_only
def test_importing_gitpython_does_not_run_git(tmp_path, fake_git):
    fake_git(f"touch {tmp_path}/ran")
    script = "from session_handoff_gitsync._runner import _load_gitpython; _load_gitpython()"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not (tmp_path / "ran").exists()
