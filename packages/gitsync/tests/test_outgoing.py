"""What stays behind at the limits of a parcel."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest

from repos import commit, git, posix_only, write
from session_handoff_gitsync import _outgoing_commits, _scratch
from session_handoff_gitsync._temporary import temporary_folder
from session_handoff_gitsync.cargo import Cargo, is_pushed
from session_handoff_gitsync.checkout import Checkout
from session_handoff_gitsync.disk import TOO_LARGE, Disk, batches
from session_handoff_gitsync.outgoing import gather


@pytest.fixture
def pushed(repo):
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    return repo


def gathered(repo, holds_credential=lambda content: b"secret" in content):
    return gather(
        Checkout(repo, seconds=60), holds_credential, is_excluded=lambda path: path.name == "own"
    ).code


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"rates": "1" * 600}, "over 5 MB in all"),
        ({"rates": "1" * 3000}, "too large to check"),
        ({"a": "1", "b": "2"}, "over 2 files"),
        ({"own": "1"}, "a folder that is left out"),
        ({"rates": "a secret"}, "holds a credential"),
    ],
)
def test_commits_stop_before_the_first_that_may_not_travel(pushed, monkeypatch, files, reason):
    monkeypatch.setattr(_outgoing_commits, "MAX_BYTES", 500)
    monkeypatch.setattr(_outgoing_commits, "MAX_COMMITTED_FILES", 2)
    monkeypatch.setattr(_scratch, "_MAX_READ_BYTES", 2000)
    tip = commit(pushed, "Small", tax="1")
    commit(pushed, "Large", **files)
    code = gathered(pushed)
    assert (code.tip, code.commits) == (tip, 1)
    assert reason in code.commits_left_behind


def test_a_file_that_grows_during_the_send_stays(pushed):
    def grow_the_next(_):
        write(pushed / "b", bytes(5_000_001))

    write(pushed / "a", "1")
    write(pushed / "b", "1")
    assert gathered(pushed, grow_the_next).left_behind == {"b": "over 5 MB in all"}


def test_an_unreadable_file_stays(pushed):
    write(pushed / "a", "1")
    with patch.object(Disk, "read", side_effect=PermissionError):
        assert gathered(pushed).left_behind == {"a": "unreadable"}


def test_work_is_not_pushed_where_there_is_no_remote_or_its_commit_is_unknown(repo):
    write(repo / "draft", "1")
    code = gathered(repo)._replace(commits=0)
    for each in (code, code._replace(tip="a" * 40, files={})):
        assert not is_pushed(Checkout(repo), Cargo(each, b"", {"draft": b"1"}))


def test_a_huge_file_is_never_read(repo):
    os.truncate(repo / "README", 50_000_001)
    assert Disk(Checkout(repo)).read("README") == (TOO_LARGE, b"")


def test_a_file_is_gone_if_it_is_only_another_spelling_of_a_staged_one(repo):
    if not (repo / "readme").exists():
        os.link(repo / "README", repo / "readme")  # As a disk that ignores case shows it.
    disk = Disk(Checkout(repo), names=["README", "readme"])
    assert (disk.is_gone("readme"), disk.is_gone("README")) == (True, False)


def test_many_paths_are_split_to_fit_a_command():
    paths = [f"{number:0100}" for number in range(500)]
    assert [path for batch in batches(paths) for path in batch] == paths
    assert max(len(" ".join(batch)) for batch in batches(paths)) < 30_000


@posix_only
def test_without_locks_only_an_old_temporary_folder_is_cleared(home, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    old, new = (Path(tempfile.mkdtemp(prefix="session-handoff-scratch-")) for _ in range(2))
    os.utime(old, (1, 1))
    with patch("fcntl.flock", side_effect=OSError), temporary_folder():
        assert (old.exists(), new.exists()) == (False, True)


@posix_only
def test_a_temporary_folder_that_is_cleared_before_its_lock_is_made_anew(home, monkeypatch):
    def clear_it_once(*_):
        if flock.call_count == 1:
            next(home.iterdir()).rmdir()

    monkeypatch.setattr(tempfile, "tempdir", str(home))
    with patch("fcntl.flock", side_effect=clear_it_once) as flock, temporary_folder() as folder:
        assert folder.is_dir()
