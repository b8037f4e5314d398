import os
import random
import shlex
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import filelock
import pytest

from repos import (
    commit,
    eventually,
    files_under,
    git,
    is_running,
    make_bare,
    make_repo,
    posix_only,
    stand_in,
    write,
)
from samples import checkpoint_files, put_checkpoint
from session_handoff_gitsync.checkout import Checkout, read_status, unfinished_operation
from session_handoff_gitsync.data import DataFolder
from session_handoff_gitsync.shelf import ShelfError
from session_handoff_gitsync.version import installed_version
from session_handoff_schema import InvalidCheckpoint, parse_checkpoint


def is_valid(path):
    try:
        return bool(parse_checkpoint(path.read_bytes()))
    except InvalidCheckpoint:
        return False


def handle(folder, **options):
    defaults = {"enabled": True, "allow_parent": False, "timeout": 30, "is_valid": is_valid}
    return DataFolder(folder=folder, **defaults | options)


def save(folder, *, push=True, **options):
    data = handle(folder, **options)
    return data.save(put_checkpoint(folder), push=push), " ".join(data.warnings)


def pull(folder, **options):
    data = handle(folder, **options)
    return data.pull(), " ".join(data.warnings)


def names(folder):
    return [path.name for path in checkpoint_files(folder)]


@pytest.fixture
def remote(tmp_path):
    return make_bare(tmp_path / "remote.git")


@pytest.fixture
def a(tmp_path, remote):
    return make_repo(tmp_path / "a $HOME é", remote=remote, empty=True)


@pytest.fixture
def b(tmp_path, remote):
    return make_repo(tmp_path / "b", remote=remote, empty=True)


def test_an_empty_remote_needs_no_set_up(a, b):
    assert pull(a) == ("pulled", "")
    assert handle(a).sync() == ("pulled", "pushed")
    assert save(a) == save(b) == ("pushed", "")
    assert pull(a) == ("pulled", "")
    assert names(a) == names(b)


@posix_only
def test_one_handle_opens_its_repository_once(a, tmp_path, monkeypatch):
    script = f'echo "$@" >> {tmp_path}/log; exec {shutil.which("git")} "$@"'
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))
    data = handle(a)
    assert data.save(put_checkpoint(a), push=True) == "pushed"
    assert data.pull() == "pulled"
    parcel = data.parcels().put("0-1", b"content")
    assert data.parcels().versions() == {"0-1": parcel}
    assert data.parcels().get("0-1", parcel, max_bytes=100) == b"content"
    words = (tmp_path / "log").read_text().split()
    assert (words.count("--absolute-git-dir"), words.count("config")) == (1, 1)


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_git_finds_no_fault_in_a_parcels_commit(tmp_path, monkeypatch, hash_name):
    monkeypatch.setenv("GIT_DEFAULT_HASH", hash_name)  # A Git before 2.29 ignores this.
    remote = make_bare(tmp_path / "remote.git")
    data = make_repo(tmp_path / "data", remote=remote, empty=True)
    parcel = handle(data).parcels().put("0-1", b"content")
    git(remote, "fsck", "--strict")
    assert git(remote, "show", f"{parcel}:parcel.zip") == "content"
    assert not list((data / ".git" / "objects").glob("??/*"))


def test_the_remote_of_a_parent_repository_gets_no_parcels(a):
    with pytest.raises(ShelfError, match="never pulled or pushed"):
        handle(a / "data", allow_parent=True).parcels()


def test_a_missing_identity_needs_no_set_up(a, b, home):
    write(home / ".gitconfig", "[user]\nuseConfigOnly = true\n")
    assert save(a) == save(b) == ("pushed", "")
    assert pull(a) == ("pulled", "")
    assert git(a, "log", "--format=%an").split("\n") == ["Session Handoff"] * 2


def test_the_users_identity_is_used_when_there_is_one(a, home):
    write(home / ".gitconfig", "[user]\nname = Ana\nemail = ana@example.com\n")
    save(a)
    assert git(a, "log", "--format=%an") == "Ana"


@pytest.mark.parametrize("diverged", [False, True], ids=["fast-forward", "rebase"])
def test_the_users_uncommitted_work_stays_as_it_was(a, b, diverged):
    commit(a, "Notes", notes="one")
    save(a)
    pull(b)
    save(b)
    write(a / "notes", "staged")
    write(a / "new", "staged")
    git(a, "add", "notes", "new")
    write(a / "notes", "unstaged")
    write(a / "projects" / "mine.txt", "untracked")
    before = git(a, "status", "--porcelain")
    assert (save(a) if diverged else pull(a)) == ("pushed" if diverged else "pulled", "")
    assert git(a, "status", "--porcelain") == before
    assert (git(a, "show", ":notes"), (a / "notes").read_text()) == ("staged", "unstaged")
    assert git(a, "show", "--name-only", "--format=").endswith(".yaml")
    assert git(a, "show", "HEAD:notes") == "one"
    assert not git(a, "stash", "list") + git(a, "rev-list", "--merges", "HEAD")
    assert set(names(b)) <= set(names(a))


def test_an_incoming_change_never_overwrites_an_edit(a, b):
    commit(a, "Notes", notes="one")
    save(a)
    pull(b)
    commit(b, "Notes", notes="theirs")
    save(b)
    write(a / "notes", "mine")
    status, warning = pull(a)
    assert (status, (a / "notes").read_text()) == ("offline_or_failed", "mine")
    assert "Commit or move those files" in warning


def test_a_parent_repository_is_left_alone_by_default(a):
    head = commit(a, "Mine", notes="one")
    assert save(a / "data", push=False) == ("disabled", "")
    assert git(a, "rev-parse", "HEAD") == head


def test_an_allowed_parent_repository_gets_only_local_commits(a, remote):
    commit(a, "Mine", notes="one")
    save(a / "data", push=False)
    status, warning = save(a / "data", allow_parent=True)
    assert status == "committed"
    assert "never pulled or pushed" in warning
    assert pull(a / "data", allow_parent=True)[0] == "unavailable"
    assert not git(remote, "for-each-ref") + git(a, "status", "--porcelain")


def test_inherited_git_variables_do_not_reach_another_repository(a, tmp_path, monkeypatch):
    other = make_repo(tmp_path / "other")
    before = files_under(other)
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(other))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git" / "index"))
    assert save(a) == ("pushed", "")
    assert files_under(other) == before


@pytest.fixture(params=["detached", "rebase", "merge"])
def state(request, a):
    """Leaves `a` in the middle of the operation that it names."""
    commit(a, "Base", notes="base")
    git(a, "checkout", "-b", "side")
    commit(a, "Side", notes="side")
    git(a, "checkout", "main")
    commit(a, "Main", notes="main")
    command = ["checkout", "--detach"] if request.param == "detached" else [request.param, "side"]
    git(a, *command, check=False)
    return request.param


def test_nothing_is_committed_in_mid_operation(a, state):
    status, warning = save(a)
    assert (status, pull(a)[0]) == ("skipped", "offline_or_failed")
    assert state in warning


def test_a_save_made_in_mid_operation_is_committed_later(a, state):
    save(a)
    git(a, *(["checkout", "main"] if state == "detached" else [state, "--abort"]))
    assert save(a) == ("pushed", "")
    subjects = git(a, "log", "-2", "--format=%s").split("\n")
    assert subjects == ["Add checkpoints saved earlier", f"Save checkpoint {checkpoint_files(a)[1].stem}"]


@posix_only
@pytest.mark.parametrize(
    "setting",
    [
        "[commit]\ngpgsign = true\n[push]\ngpgsign = true\n[gpg]\nprogram = false",
        "[core]\nhooksPath = ~/hooks",
        "[core]\nexcludesFile = ~/ignore",
        "[core]\nautocrlf = true\nsafecrlf = true",
        "[status]\nshowUntrackedFiles = no\n[rebase]\nautoStash = true\n[color]\nui = always",
    ],
)
def test_the_users_git_settings_do_not_get_in_the_way(a, b, remote, home, setting):
    git(remote, "config", "core.hooksPath", os.devnull)
    for hook in ("pre-commit", "prepare-commit-msg", "pre-push", "pre-rebase", "post-checkout"):
        stand_in(home / "hooks", hook, "exit 1")
    write(home / "ignore", "*.yaml\nprojects/\n")
    write(home / ".gitconfig", setting + "\n")
    assert save(a) == save(b) == save(a) == ("pushed", "")
    assert len(names(a)) == 3
    assert all(map(is_valid, checkpoint_files(a)))


def test_machines_with_different_default_branches_still_meet(a, remote, tmp_path):
    save(a)
    old = make_repo(tmp_path / "old", remote=remote, branch="master", empty=True)
    status, warning = save(old)
    assert status == "pushed"
    assert "git branch -m main" in warning
    pull(a)
    assert len(names(a)) == 2
    git(old, "branch", "-m", "main")
    assert save(old) == ("pushed", "")


def test_another_branch_name_is_warned_of_for_as_long_as_it_lasts(a, remote, tmp_path):
    save(a)
    apart = make_repo(tmp_path / "c", remote=remote, branch="notes")
    assert "the remote also has `main`" in save(apart)[1]
    assert "the remote also has `main`" in pull(apart)[1]
    assert "the remote also has `notes`" in pull(a)[1]


def test_pulling_the_deletion_of_the_last_checkpoint_leaves_a_usable_folder(a, b):
    save(a)
    pull(b)
    git(a, "rm", "-r", "projects")
    commit(a, "Forget it")
    handle(a).sync()
    pull(b)
    assert list((b / "projects").iterdir()) == []


@posix_only
def test_a_refused_push_gives_the_remotes_reason(a, remote):
    save(a)
    lock = write(remote / "refs" / "heads" / "main.lock", "")
    assert "cannot lock ref" in save(a)[1]
    lock.unlink()
    stand_in(remote / "hooks", "pre-receive", "exit 1")
    assert "pre-receive hook declined" in save(a)[1]


@pytest.fixture
def conflict(a, b):
    commit(a, "Theirs", notes="theirs")
    save(a)
    commit(b, "Mine", notes="mine")


@pytest.mark.usefixtures("conflict")
def test_a_conflict_touches_nothing(b):
    status, warning = save(b)
    assert (status, pull(b)[0]) == ("push_failed", "offline_or_failed")
    assert "local changes in notes. Run `git pull --rebase origin main`" in warning
    assert len(names(b)) == 1
    assert git(b, "status", "--porcelain") == ""
    assert len(git(b, "worktree", "list").splitlines()) == 1


@pytest.mark.usefixtures("conflict")
def test_a_conflict_clears_when_the_remote_drops_its_side(a, b):
    assert save(b)[0] == "push_failed"
    git(a, "rm", "notes")
    save(a, push=False)
    git(a, "commit", "-m", "Drop notes")
    handle(a).sync()
    assert handle(b).sync() == ("pulled", "pushed")
    assert len(names(b)) == 3


class Refuses(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="x"')
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def faults(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent, HTTPServer(("127.0.0.1", 0), Refuses) as refusing:
        threading.Thread(target=refusing.serve_forever, args=(0.01,), daemon=True).start()
        yield {
            "does not appear to be a git repository": str(tmp_path / "missing.git"),
            "Authentication was refused": f"http://hunter2@127.0.0.1:{refusing.server_port}/data.git",
            "timed out": f"http://u:hunter2@127.0.0.1:{silent.getsockname()[1]}/data.git",
        }
        refusing.shutdown()


@pytest.fixture(params=["does not appear to be a git repository", "Authentication was refused", "timed out"])
def cause(request, a, faults):
    """Points `a` at a remote that fails with these words."""
    git(a, "remote", "set-url", "origin", faults[request.param])
    return request.param


def timeout_for(cause):
    return 0.7 if cause == "timed out" else 30


def test_a_failing_remote_is_a_warning(a, cause):
    saved, pulled = save(a, timeout=timeout_for(cause)), pull(a, timeout=timeout_for(cause))
    assert (saved[0], pulled[0]) == ("push_failed", "offline_or_failed")
    for warning in (saved[1], pulled[1]):
        assert cause in warning
        assert "hunter2" not in warning


def test_the_next_sync_catches_up_after_a_failed_push(a, b, remote, cause):
    assert save(a, timeout=timeout_for(cause))[0] == "push_failed"
    git(a, "remote", "set-url", "origin", remote)
    assert handle(a).sync() == ("pulled", "pushed")
    pull(b)
    assert len(names(b)) == 1


@posix_only
def test_a_silent_ssh_that_ignores_sigterm_is_ended(a, tmp_path, monkeypatch):
    script = f"trap '' TERM; echo $$ > {tmp_path}/pid; exec sleep 600"
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "ssh", script))
    git(a, "remote", "set-url", "origin", "git@localhost:data.git")
    assert "timed out" in pull(a, timeout=1)[1]
    eventually(lambda: not is_running(int((tmp_path / "pid").read_text())))


@posix_only
def test_without_an_ssh_agent_the_warning_says_to_forward_it(a, tmp_path, monkeypatch):
    script = "echo 'git@localhost: Permission denied (publickey).' >&2; exit 255"
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "ssh", script))
    git(a, "remote", "set-url", "origin", "git@localhost:data.git")
    status, warning = save(a)
    assert status == "push_failed"
    assert "SSH_AUTH_SOCK is not set" in warning
    assert "forward that variable" in warning


def save_while_locked(folder):
    with filelock.FileLock(folder / ".git" / "session-handoff.lock"):
        return save(folder, timeout=0.1)


def test_a_held_lock_times_out(a):
    assert save_while_locked(a)[0] == "lock_timeout"


def test_a_sync_commits_only_the_valid_files_left_uncommitted(a):
    save_while_locked(a)
    damaged = write(a / "projects" / "shop" / "checkpoints" / "damaged.yaml", "'")
    assert handle(a).sync() == ("pulled", "pushed")
    assert git(a, "status", "--porcelain") == f"?? {damaged.relative_to(a).as_posix()}"


def test_gits_own_stale_lock_is_reported(a):
    write(a / ".git" / "index.lock", "")
    status, warning = save(a)
    assert status == "commit_failed"
    assert "delete that lock file" in warning


def test_gits_own_stale_lock_is_never_deleted(a):
    lock = write(a / ".git" / "index.lock", "")
    save(a)
    assert lock.exists()


def test_files_left_by_a_killed_checkout_do_not_block_the_next_pull(a, b):
    save(b)
    pull(a)
    save(b)
    save(b)
    _, whole, empty = checkpoint_files(b)
    write(a / whole.relative_to(b), whole.read_bytes())
    write(a / empty.relative_to(b), "")
    assert pull(a) == ("pulled", "")
    assert files_under(a / "projects") == files_under(b / "projects")


def test_without_a_repository_there_is_nothing_to_pull(tmp_path):
    assert "not a Git repository" in pull(tmp_path / "plain")[1]


def test_with_git_turned_off_there_is_nothing_to_pull(a):
    assert "git_enabled" in pull(a, enabled=False)[1]


def test_without_a_remote_there_is_nothing_to_pull(a):
    git(a, "remote", "remove", "origin")
    assert (save(a)[0], pull(a)[0]) == ("committed", "unavailable")


def test_without_git_there_is_nothing_to_pull(a, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (save(a)[0], pull(a)[0]) == ("disabled", "unavailable")
    assert "Git is not installed" in pull(a)[1]


@pytest.mark.parametrize("step", [save, pull], ids=["save", "pull"])
def test_a_warning_about_branches_survives_a_later_failure(a, remote, tmp_path, step):
    commit(a, "Theirs", notes="theirs")
    save(a)
    old = make_repo(tmp_path / "old", remote=remote, branch="master", empty=True)
    commit(old, "Mine", notes="mine")
    _, warning = step(old)
    assert warning.index("git branch -m main") < warning.index("the remote conflicts")


def test_a_sync_inside_a_parent_repository_still_commits(a):
    put_checkpoint(a / "data")
    assert handle(a / "data", allow_parent=True).sync() == ("unavailable", "committed")
    assert not git(a, "status", "--porcelain")


def packs(folder):
    return list((folder / ".git" / "objects" / "pack").glob("pack-*.pack"))


def loose_objects(folder):
    return int(git(folder, "count-objects").split()[0])


def large_content():
    return random.Random(0).randbytes(4_100_000)


def test_a_save_packs_the_repository_once_enough_is_loose(a):
    commit(a, "Large", notes=large_content())
    assert save(a, push=False) == ("committed", "")
    eventually(lambda: loose_objects(a) == 0)


def test_packing_merges_many_packs_and_drops_nothing(a, tmp_path):
    git(a, "config", "maintenance.auto", "false")  # A recent Git would merge the packs itself.
    unreachable = git(a, "hash-object", "-w", write(tmp_path / "draft", "Not in any commit."))
    for number in range(13):
        commit(a, "Notes", notes=str(number))
        git(a, "repack", "-d")
    save(a, push=False)
    eventually(lambda: len(packs(a)) == 1)
    assert git(a, "cat-file", "-p", unreachable) == "Not in any commit."


def hold_first(command, tmp_path, monkeypatch):
    """Makes the first such Git command hang. Returns a file that appears then; deleting it lets Git go on."""
    held = tmp_path / "held"
    script = f"""case " $* " in *" {command} "*) if mkdir {tmp_path}/once 2>/dev/null; then
        touch {held}; while [ -e {held} ]; do sleep 0.05; done; fi;; esac
        exec {shutil.which("git")} "$@" """
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))
    return held


@posix_only
def test_no_save_waits_for_packing(a, tmp_path, monkeypatch):
    commit(a, "Large", notes=large_content())
    held = hold_first("repack", tmp_path, monkeypatch)
    assert save(a, push=False) == ("committed", "")
    eventually(held.exists)
    assert save(a, push=False) == ("committed", "")
    held.unlink()
    eventually(lambda: packs(a))


@posix_only
@pytest.mark.parametrize(("command", "step"), [("push", save), ("fetch", pull)], ids=["push", "fetch"])
def test_a_save_does_not_wait_for_another_calls_hanging_network_step(a, tmp_path, monkeypatch, command, step):
    save(a)
    held = hold_first(command, tmp_path, monkeypatch)
    with ThreadPoolExecutor() as pool:
        hanging = pool.submit(step, a, timeout=120)
        eventually(held.exists)
        saved, was_still_hanging = save(a), not hanging.done()
        held.unlink()
    assert (saved, was_still_hanging) == (("pushed", ""), True)
    assert hanging.result()[1] == ""


@pytest.mark.slow
def test_calls_that_share_a_repository_can_sync_at_once(a, b):
    save(a)
    pull(b)
    for _ in range(2):
        save(b)
        save(a, push=False)
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda _: handle(a).sync(), range(4)))
        assert results == [("pulled", "pushed")] * 4
    assert git(a, "rev-list", "--count", "origin/main") == "5"


def needs_git(*version):
    installed = tuple(map(int, installed_version().split(".")))
    return pytest.mark.skipif(installed < version, reason=f"needs Git {version[0]}.{version[1]} on PATH")


@posix_only
@needs_git(2, 54)
def test_hooks_defined_in_the_configuration_are_skipped(a, b, tmp_path):
    events = "pre-commit prepare-commit-msg commit-msg post-commit pre-rebase post-rewrite post-checkout"
    events += " pre-push post-index-change reference-transaction post-merge pre-auto-gc"
    git(b, "config", "hook.lint.command", f"touch {tmp_path}/ran; false")
    for event in events.split():
        git(b, "config", "--add", "hook.lint.event", event)
    assert save(a) == save(b) == ("pushed", "")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("operation", ["revert", "cherry-pick"])
@pytest.mark.parametrize("refs", ["files", pytest.param("reftable", marks=needs_git(2, 45))])
def test_the_users_revert_or_cherry_pick_is_left_alone(tmp_path, monkeypatch, refs, operation):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", refs)
    data = make_repo(tmp_path / "data")
    _, middle, head = (commit(data, text, notes=text) for text in ("one", "two", "three"))
    git(data, operation, middle, check=False)
    status, warning = save(data, push=False)
    assert (status, git(data, "rev-parse", "HEAD")) == ("skipped", head)
    assert f"a {operation} is in progress" in warning
    git(data, operation, "--abort")


@pytest.mark.parametrize("operation", ["revert", "cherry-pick"])
@pytest.mark.parametrize("refs", ["files", pytest.param("reftable", marks=needs_git(2, 45))])
def test_a_revert_or_cherry_pick_is_unfinished_once_it_is_resolved(tmp_path, monkeypatch, refs, operation):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", refs)
    main, linked = make_repo(tmp_path / "main"), tmp_path / "linked"
    _, middle, _ = (commit(main, text, notes=text) for text in ("one", "two", "three"))
    git(main, "worktree", "add", "--detach", str(linked))
    for root in (linked, main):
        checkout = Checkout(root, seconds=60)
        assert unfinished_operation(checkout, read_status(checkout)) is None
        git(root, operation, middle, check=False)
        git(root, "add", "--all")
        assert unfinished_operation(checkout, read_status(checkout)) == operation


def test_a_series_of_reverts_is_left_alone_between_its_steps(a):
    first, second, _ = (commit(a, text, notes=text) for text in ("one", "two", "three"))
    git(a, "revert", second, first, check=False)
    commit(a, "Resolved", notes="resolved")
    assert save(a)[0] == "skipped"


@posix_only
def test_a_git_that_is_too_old_is_named_as_the_cause(a, tmp_path, monkeypatch):
    script = f"""case "$*" in *version) echo git version 2.9.5; exit;; *--pathspec-from-file*) exit 129;; esac
        exec {shutil.which("git")} "$@" """
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))
    assert save(a)[1] == "Saved, but not committed: Git 2.9.5 is too old. Install Git 2.25 or later."


def test_a_failed_commit_leaves_nothing_staged(a):
    write(a / ".git" / "refs" / "heads" / "main.lock", "")
    assert save(a)[0] == "commit_failed"
    assert git(a, "ls-files") == ""


def test_advice_on_a_conflict_is_whole_however_many_files_it_has(a, b):
    files = [f"{number}{'-long-name' * 12}" for number in range(7)]
    commit(a, "Theirs", **dict.fromkeys(files, "theirs"))
    save(a)
    commit(b, "Mine", **dict.fromkeys(files, "mine"))
    warning = save(b)[1]
    assert f"{', '.join(files[:5])} and 2 more. Run `git pull --rebase origin main` in {b}," in warning


@needs_git(2, 45)
def test_a_stale_reftable_lock_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    lock = write(make_repo(tmp_path / "data") / ".git" / "reftable" / "tables.list.lock", "")
    assert str(lock) in save(tmp_path / "data", push=False)[1]


@pytest.mark.parametrize(
    "name", ["index", "HEAD", "packed-refs", "refs/heads/main", "refs/remotes/origin/main"]
)
def test_an_inspection_names_any_lock_file_of_gits(a, name):
    save(a)
    lock = write(a / ".git" / f"{name}.lock", "")
    (fault,) = handle(a).inspect(network=False).faults
    assert str(lock) in fault


@pytest.mark.parametrize("staged", [False, True], ids=["unstaged", "staged"])
@pytest.mark.parametrize("fix", ["git commit", "git checkout"])
@pytest.mark.parametrize("change", [lambda file: write(file, "Edited"), os.unlink], ids=["edited", "deleted"])
def test_a_change_by_hand_is_named_with_fixes_that_work(a, change, fix, staged):
    save(a)
    (file,) = checkpoint_files(a)
    change(file)
    if staged:
        git(a, "add", "--all")
    data = handle(a)
    assert data.sync() == ("pulled", "skipped")
    (warning,) = data.warnings
    assert file.name in warning
    assert data.inspect(network=False).faults == [warning]
    (command,) = (part for part in warning.split("`") if part.startswith(fix))
    git(a, *shlex.split(command)[1:])
    assert handle(a).sync() == ("pulled", "pushed")


def before_git(command, script, folder, monkeypatch):
    """Git runs the script before that command. In the script, `git` is the real one."""
    real = f'PATH={shlex.quote(os.environ["PATH"])}; case " $* " in *" {command} "*) {script};; esac'
    monkeypatch.setenv("PATH", stand_in(folder / "bin", "git", f'{real}; exec git "$@"'))


@posix_only
@pytest.mark.parametrize(
    ("command", "script", "words"),
    [
        ("rebase", "echo out of memory >&2; exit 1", "out of memory"),
        ("rebase", 'git -C "$2/../.." switch -qc other', "changed during the pull"),
        ("fetch", "echo cannot lock ref >&2; exit 1", "cannot lock ref"),
        ("fetch", "echo 'Permission denied (publickey)' >&2; exit 1", "Add a key that the remote accepts"),
        ("status", '[ -e "$HOME/once" ] && exit 1; touch "$HOME/once"', "look for changes made by hand"),
    ],
)
@pytest.mark.slow
def test_a_step_of_a_sync_that_fails_is_a_warning(a, b, tmp_path, monkeypatch, command, script, words):
    save(b)
    save(a, push=False)
    [own] = names(a)
    monkeypatch.setenv("SSH_AUTH_SOCK", "unused")
    before_git(command, script, tmp_path, monkeypatch)
    data = handle(a)
    assert data.sync()[1] != "pushed"
    assert words in " ".join(data.warnings)
    assert own in names(a)


def test_no_network_step_starts_after_the_deadline(a, remote):
    status, warning = save(a, timeout=0)
    assert (status, "timed out" in warning, git(remote, "for-each-ref")) == ("push_failed", True, "")


def test_the_tracked_remote_is_synced_even_if_its_tracked_branch_is_gone(a, b, remote):
    save(b)
    git(a, "remote", "rename", "origin", "work")
    git(a, "remote", "add", "origin", remote / "nowhere")
    git(a, "config", "branch.main.remote", "work")
    git(a, "config", "branch.main.merge", "refs/heads/gone")
    assert (pull(a), names(a)) == (("pulled", ""), names(b))


def test_an_empty_repository_is_warned_of_a_branch_that_it_does_not_sync(a, b):
    git(b, "switch", "-c", "notes")
    save(b)
    assert "the remote also has `notes`" in pull(a)[1]


def test_a_checkpoint_that_git_cannot_see_is_not_called_committed(a):
    make_repo(a / "projects" / "shop")
    status, warning = save(a, push=False)
    assert (status, "Git does not see" in warning) == ("commit_failed", True)


def test_a_deletion_is_committed_only_when_that_is_needed_and_safe(a):
    save(a)
    [committed], uncommitted = checkpoint_files(a), put_checkpoint(a)
    uncommitted.unlink()
    assert handle(a).commit_deletion(uncommitted, push=False) == "committed"
    committed.unlink()
    git(a, "switch", "--detach")
    data = handle(a)
    assert data.commit_deletion(committed, push=False) == "skipped"
    assert "Deleted, but not committed: HEAD is detached" in data.warnings[0]
    assert git(a, "rev-list", "--count", "HEAD") == "1"


def test_an_inspection_inside_a_parent_repository_leaves_its_remote_alone(a):
    put_checkpoint(a / "data")
    health = handle(a / "data", allow_parent=True).inspect(network=True)
    assert (health.uncommitted, health.remote, health.problem) == (1, None, None)


def test_without_git_there_is_no_version_and_there_are_no_parcels(a, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert installed_version() is None
    with pytest.raises(ShelfError, match="Git is not installed"):
        handle(a).parcels()


def test_a_parcel_that_is_too_large_or_was_replaced_is_not_fetched(a):
    shelf = handle(a).parcels()
    first = shelf.put("0-1", b"first")
    assert shelf.get("0-1", first, max_bytes=4) == b""
    shelf.put("0-1", b"second")
    with pytest.raises(ShelfError, match="replaced during the fetch"):
        shelf.get("0-1", first, max_bytes=100)


def test_one_worktree_sends_one_parcel_at_a_time(a):
    first, second = handle(a).parcels(), handle(a, timeout=0).parcels()
    with first.turn_of("0"), pytest.raises(ShelfError, match="still under way"), second.turn_of("0"):
        pass
