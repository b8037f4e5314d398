"""What `connect` covers, which remotes it can use, and `disconnect`."""

import errno
import os
import shutil
from unittest.mock import patch

import pytest

from machines import Machine, Remotes
from product import cli
from repos import git, make_bare, make_repo, posix_only, stand_in, write
from session_handoff_gitsync import connecting
from session_handoff_server.caller import Caller
from session_handoff_server.connect import become_new_machine, connect, current_remote
from session_handoff_server.sync import data_folder, sync
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

ONLY_BRANCHES = '#!/bin/sh\ncase "$1" in refs/heads/*|refs/tags/*) ;; *) exit 1 ;; esac\n'


@pytest.fixture
def remotes(tmp_path):
    return Remotes(tmp_path)


def run_on(machine, *arguments, **options):
    return cli(*arguments, **{"cwd": machine.code, "env": machine.env} | options)


def config_of(machine):
    return machine.home / ".session-handoff" / "config.yaml"


def edited_worktree(machine, name):
    machine.git("worktree", "add", f"../{name}")
    return write(machine.home / name / "cart.py", "changed\n").parent


@pytest.mark.slow
def test_a_later_worktree_sends_until_its_clone_is_taken_off_the_list(remotes):
    a = remotes.machine("a")
    search = edited_worktree(a, "shop-search")
    assert a.sync().news == [f"Sent the work in ~{os.sep}shop-search: 1 uncommitted file."]

    config_of(a).write_text("sync_mode: pull-push\ncarry_work: [~/blog]\n")
    write(search / "tax.py", "changed\n")
    done = run_on(a, "sync", cwd=search)
    assert "Sent" not in done.stdout
    assert "does not send its work, so this stays here: 2 uncommitted files" in done.stderr


@pytest.mark.slow
def test_a_folder_listed_by_hand_covers_no_other_worktree_until_the_advice_is_followed(remotes):
    a = remotes.machine("a", carry_work=False)
    a.configure("carry_work: [~/shop]")
    a.git("config", "--file", a.home / ".gitconfig", f"url.{remotes.data}.insteadOf", "data:")
    git(a.data, "remote", "set-url", "origin", "data:")
    search = edited_worktree(a, "shop-search")
    assert "`session-handoff connect --carry-work`" in run_on(a, "sync", cwd=search).stderr
    assert remotes.parcels() == []
    assert "Sent the work" in run_on(a, "connect", "--carry-work", cwd=search).stdout
    assert "carry_work: [~/shop]\n" in config_of(a).read_text()


@pytest.mark.slow
@posix_only
def test_a_remote_that_takes_only_branches_is_named_once_and_checkpoints_sync(remotes):
    earlier = remotes.machine("earlier")
    write(remotes.data / "hooks" / "update", ONLY_BRANCHES).chmod(0o755)
    a = Machine(remotes.folder / "a", remotes.code)
    a.write("cart.py")
    done = run_on(a, "connect", remotes.data, "--carry-work")
    assert "travels" not in done.stdout
    [warning] = done.stderr.splitlines()
    assert "Code cannot travel" in warning
    saved = a.save()
    assert (saved.git_status, saved.warnings, a.sync().warnings) == ("pushed", [], [])

    earlier.write("tax.py")
    assert "only branches and tags" in earlier.sync().warnings[0]

    (remotes.data / "hooks" / "update").unlink()
    assert "Sent the work" in run_on(a, "connect", "--carry-work").stdout
    assert len(git(remotes.data, "for-each-ref", "refs/session-handoff").splitlines()) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("theirs", "default"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_the_data_repository_takes_the_remotes_hash(remotes, theirs, default, monkeypatch):
    shutil.rmtree(remotes.data)
    git(remotes.folder, "init", "--bare", "-b", "main", f"--object-format={theirs}", remotes.data)
    # The variable has the same effect as `init.defaultObjectFormat`, which older Gits lack.
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    a = remotes.machine("a")
    a.write("cart.py")
    assert a.save().git_status == "pushed"
    b = remotes.machine("b")
    assert b.resume().found
    b.apply()
    assert b.work() == a.work()


@pytest.mark.slow
def test_a_data_repository_with_the_other_hash_is_told_how_to_start_anew(remotes):
    a = Machine(remotes.folder / "a", remotes.code)
    a.save()
    git(a.data, "init", "--object-format=sha256")
    assert "One side uses SHA-1" in run_on(a, "connect", remotes.data, status=1).stderr
    shutil.rmtree(a.data / ".git")
    run_on(a, "connect", remotes.data)
    assert remotes.machine("b").resume().found


@posix_only
@pytest.mark.slow
def test_a_disk_without_locks_is_named_with_a_fix(remotes):
    a = remotes.machine("a", carry_work=False)
    with patch("fcntl.flock", side_effect=OSError(errno.ENOLCK, "No locks available")):
        warnings = a.save().warnings
        with a.active():
            warnings += sync(load_config()).warnings
            warnings.append(data_folder(load_config()).inspect(network=False).problem)
    assert len(warnings) == 3
    assert all("cannot lock files" in each and "init --data-dir PATH --force" in each for each in warnings)

    run_on(a, "init", "--data-dir", remotes.folder / "local", "--force")
    run_on(a, "connect", remotes.data)
    assert remotes.machine("b").resume().found


@pytest.mark.slow
def test_disconnect_removes_only_this_machines_parcels_and_can_be_finished_and_undone(remotes):
    a, b = remotes.machine("a"), remotes.machine("b")
    b.write("tax.py")
    b.sync()
    theirs = remotes.parcels()
    config_of(a).write_text("carry_work:\n  - ~/shop\n# Mine.\nauto_push: true\nsync_mode: pull\n")
    edited_worktree(a, "shop-search")
    a.write("cart.py")
    a.save()
    a.sync()

    away = remotes.data.rename(remotes.folder / "away")
    assert "Sync is off, but" in run_on(a, "disconnect", status=1).stderr
    assert config_of(a).read_text() == "carry_work: []\n# Mine.\nauto_push: false\nsync_mode: none\n"
    away.rename(remotes.data)
    assert "removed 2 parcels" in run_on(a, "disconnect").stdout
    assert remotes.parcels() == theirs
    assert "no remote" in run_on(a, "disconnect").stdout
    resumed = a.resume()
    assert (resumed.found, resumed.warnings) == (True, [])
    assert "apply" not in resumed.briefing
    assert a.save().git_status == "committed"

    assert run_on(a, "connect", remotes.data, "--carry-work").stdout.count("Sent the work") == 2


@pytest.mark.parametrize(
    ("settings", "folder", "words"),
    [
        ({"git_enabled": False}, "shop", "`git_enabled` is false"),
        ({}, "home", "needs a code repository"),
        ({}, "data", "needs a code repository"),
        ({"ignore_folders": ["shop"]}, "shop", "under `ignore_folders`"),
        ({}, "shop", "this code repository's own history"),
    ],
)
def test_connect_refuses_what_cannot_work(repo, tmp_path, settings, folder, words):
    git(tmp_path, "clone", "--bare", repo, "copy.git")
    ignored = tuple(tmp_path / each for each in settings.get("ignore_folders", ()))
    data = make_repo(tmp_path / "data", empty=True)
    config = load_config()._replace(**settings | {"ignore_folders": ignored, "data_repo_path": data})
    with pytest.raises(HandoffError, match=f"Not connected: .*{words}"):
        connect(config, str(tmp_path / "copy.git"), Caller("cli", tmp_path / folder), carry_work=True)


def test_a_failed_connection_leaves_the_data_folders_remotes_as_they_were(tmp_path):
    data = make_repo(tmp_path / "data", remote="first", empty=True)
    with (
        pytest.raises(connecting.ConnectError, match="another remote"),
        connecting.attached(data, "b", "main"),
    ):
        pass
    with pytest.raises(connecting.ConnectError, match="Check"), connecting.attached(data, "first", "main"):
        raise connecting.GitError("refused")
    assert git(data, "remote", "get-url", "origin") == "first"


@posix_only
def test_a_silent_remote_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", "exec sleep 600"))
    with pytest.raises(connecting.ConnectError, match="did not answer in time"):
        connecting.probe(str(tmp_path), timeout=0.1)


@posix_only
def test_a_remote_that_fails_at_the_trial_of_a_parcel_is_not_connected(repo, tmp_path, monkeypatch):
    remote = make_bare(tmp_path / "handoff.git")
    script = f'case "$*" in *--porcelain*/probe) exit 1;; esac; exec {shutil.which("git")} "$@"'
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))
    with pytest.raises(HandoffError, match="Not connected"):
        connect(load_config(), str(remote), Caller("cli", repo), carry_work=True)
    with pytest.raises(HandoffError, match="no remote yet"):
        current_remote(load_config())


def test_a_new_identity_that_cannot_be_stored_is_an_error(home):
    write(home / ".session-handoff", "a file in the folder's place")
    with pytest.raises(HandoffError, match="Cannot write in"):
        become_new_machine()


@pytest.mark.slow
def test_apply_takes_undo_alone(repo):
    assert "no apply to undo" in cli("apply", "--undo", cwd=repo, status=1).stderr
    assert "only one of" in cli("apply", "--undo", "--again", cwd=repo, status=2).stderr
