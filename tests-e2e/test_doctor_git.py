"""What `doctor`, `init` and `sync` claim about Git."""

import pytest

from product import cli, cli_json
from repos import commit, git, make_bare, make_repo, posix_only, stand_in, write
from samples import checkpoint_files, put_checkpoint
from session_handoff_cli._sync_commands import TAKES_NO_CODE
from session_handoff_store import state

pytestmark = pytest.mark.slow


@pytest.fixture
def data(home, tmp_path):
    """A data repository with one pushed checkpoint."""
    folder = home / ".session-handoff" / "data"
    put_checkpoint(make_repo(folder, remote=make_bare(tmp_path / "remote.git"), empty=True))
    cli("sync")
    return folder


def test_neither_sync_nor_the_doctor_claims_success_after_a_deletion_by_hand(data):
    (file,) = checkpoint_files(data)
    file.unlink()
    for command in ("sync", "doctor"):
        done = cli(command, status=1)
        assert file.name in done.stdout + done.stderr
        assert "and pushed" not in done.stdout


def test_the_doctor_fails_on_a_lock_file(data):
    lock = write(data / ".git" / "index.lock", "")
    assert f"FAIL  git: Git's lock file {lock}" in cli("doctor", status=1).stdout


@pytest.mark.parametrize(("mode", "status"), [("none", 0), ("pull", 0), ("pull-push", 1)])
def test_unpushed_commits_fail_the_doctor_only_if_saves_should_push(data, mode, status):
    write(data.parent / "config.yaml", f"sync_mode: {mode}")
    commit(data, "Notes", notes="one")
    assert "1 commit unpushed" in cli("doctor", status=status).stdout


def test_the_doctor_asks_the_remote_before_it_says_pushed(data, tmp_path):
    assert "committed and pushed" in cli("doctor").stdout
    git(data, "remote", "set-url", "origin", make_bare(tmp_path / "new.git"))
    assert "1 commit unpushed" in cli("doctor").stdout


def test_the_doctor_says_what_waits_for_a_sync_until_it_is_run(data, tmp_path):
    git(tmp_path, "clone", "remote.git", "other")
    commit(tmp_path / "other", "Notes", notes="one")
    git(tmp_path / "other", "push")
    assert "the remote has other commits. Run `session-handoff sync`" in cli("doctor").stdout
    put_checkpoint(data)
    assert "1 checkpoint uncommitted. Run `session-handoff sync`" in cli("doctor", status=1).stdout
    cli("sync")
    assert "committed and pushed" in cli("doctor").stdout


def test_the_doctor_says_why_work_would_not_travel(data):
    write(data.parent / "config.yaml", "carry_work: [~/shop]")
    assert "note  carry_work: only `sync` sends work" in cli("doctor").stdout
    write(data.parent / "config.yaml", "carry_work: [~/shop]\nsync_mode: pull-push")
    assert "ok    carry_work: no send is known to have failed" in cli("doctor").stdout
    state.REMOTE_TAKES_NO_PARCELS.write("all", True)
    git(data, "remote", "remove", "origin")
    output = cli("doctor", status=1).stdout
    assert f"note  carry_work: {TAKES_NO_CODE}" in output
    assert "FAIL  remote: none. To sync, run `session-handoff connect URL`" in output


def test_init_says_what_git_will_do(data, tmp_path):
    assert "with the remote `origin`" in cli_json("init")["git"]
    git(data, "remote", "remove", "origin")
    assert "with no remote" in cli_json("init")["git"]
    assert "not installed" in cli_json("init", env={"PATH": str(tmp_path)})["git"]
    write(data / ".git" / "config", "[")
    assert "bad config" in cli_json("init")["git"]


@posix_only
@pytest.mark.parametrize(("version", "status"), [("2.24.3 (Apple Git-128)", 1), ("2.25.0.windows.1", 0)])
def test_the_doctor_checks_the_version_of_git(tmp_path, version, status):
    path = stand_in(tmp_path / "bin", "git", f"echo 'git version {version}'")
    assert "2.25 or later" in cli("doctor", env={"PATH": path}, status=status).stdout
