"""What `doctor` and `sync` claim about Git."""

import pytest

from product import cli
from repos import commit, git, make_bare, make_repo, posix_only, stand_in, write
from samples import checkpoint_files, put_checkpoint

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


@posix_only
@pytest.mark.parametrize(("version", "status"), [("2.24.3 (Apple Git-128)", 1), ("2.25.0.windows.1", 0)])
def test_the_doctor_checks_the_version_of_git(tmp_path, version, status):
    path = stand_in(tmp_path / "bin", "git", f"echo 'git version {version}'")
    assert "2.25 or later" in cli("doctor", env={"PATH": path}, status=status).stdout
