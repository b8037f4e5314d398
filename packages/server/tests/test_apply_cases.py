"""An apply acts on what the parcel records, names what it changes, and can be taken back.

The tests without the `slow` mark are the quick set that every `nox` runs.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from repos import commit, files_under, git, posix_only, stand_in, write
from samples import TOKEN
from session_handoff_gitsync import _incoming_plan, incoming, limits
from session_handoff_gitsync.background import lock_on
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_server import apply as applying
from session_handoff_store.errors import HandoffError

slow = pytest.mark.slow


def carry(sender, receiver):
    sender.send()
    return receiver.apply()


def status(machine):
    return machine.git("status", "--short", "--untracked-files=all")


def refused(step, machine, words):
    before = files_under(machine.code)
    with pytest.raises(HandoffError, match=f"(?s)Nothing was changed.*{words}"):
        step()
    assert files_under(machine.code) == before


@contextmanager
def git_failing_at(command, machine, how="exit 1"):
    script = f'case " $* " in *" {command} "*) {how};; esac; exec "{shutil.which("git")}" "$@"'
    with patch.dict(os.environ, PATH=stand_in(machine.home / "bin", "git", script)):
        yield


def stop_an_apply(machine, how="exit 1"):
    with git_failing_at("checkout", machine, how), pytest.raises(HandoffError, match="Stopped halfway"):
        machine.apply()


def conflict(machine, *command):
    """Run the command on a branch `other`, whose tax.py conflicts with HEAD's."""
    machine.git("switch", "-c", "other")
    machine.write("tax.py", "theirs\n")
    machine.git("commit", "-m", "Theirs", "tax.py")
    machine.git("switch", "main")
    machine.write("tax.py", "ours\n")
    machine.git("commit", "-m", "Ours", "tax.py")
    git(machine.code, *command, "other", check=False)
    assert "<<<<<<<" in (machine.code / "tax.py").read_text()


def test_a_file_that_the_other_machine_ignores_stays_and_blocks_nothing(a, b):
    b.write(".git/info/exclude", "notes.txt\n")
    a.write("notes.txt", "first\n")
    carry(a, b)
    for turn in ("one\n", "two\n"):
        b.write("cart.py", turn)
        assert "Kept as it is here: notes.txt" in carry(b, a)
        assert a.work() == b.work()
    a.write("notes.txt", "second\n")
    carry(a, b)
    assert a.work() == b.work()


@slow
@pytest.mark.parametrize("how", ["merge", "stash", "credential", "sparse checkout"])
def test_a_file_that_the_other_machine_cannot_send_stays(a, b, how):
    commit(a.code, "Add the library", **{"lib/feature.py": "old\n"})
    name = "lib/feature.py" if how == "sparse checkout" else "new_feature.py"
    a.write(name, "feature\n")
    carry(a, b)
    if how == "merge":
        conflict(b, "merge")
    elif how == "stash":
        b.git("stash", "--include-untracked")
    elif how == "credential":
        b.write(name, TOKEN)
    else:
        b.git("checkout", name)
        b.git("sparse-checkout", "set", "docs")
    b.write("cart.py")
    assert f"Kept as it is here: {name}" in carry(b, a)
    assert (a.code / name).read_text() == "feature\n"


def test_a_dropped_file_is_named_and_removed_and_an_undo_brings_it_back(remotes, a, b):
    a.write("cart.py")
    a.write("draft.py")
    carry(a, b)
    b.git("add", "cart.py")
    before = b.work(), status(b), b.git("branch")
    (a.code / "draft.py").unlink()
    a.git("switch", "-c", "fix")
    a.send()
    assert "Would remove: draft.py" in b.apply(dry_run=True)
    assert "Removed: draft.py" in b.apply()
    assert b.work() == a.work()

    b.write("mine.py")
    refused(b.undo, b, "changed since the last apply: mine.py")
    (b.code / "mine.py").unlink()
    b.undo()
    assert (b.work(), status(b), b.git("branch")) == before
    refused(b.undo, b, "no apply to undo")
    assert remotes.parcels() == []
    assert "`session-handoff apply` brings" in b.resume().briefing
    b.apply()
    assert b.work() == a.work()


@slow
def test_an_undo_moves_the_branch_back_unless_it_has_moved_since(a, b):
    before = b.work()
    commit(a.code, "Add rates", rates="1")
    a.write("cart.py")
    carry(a, b)
    b.git("commit", "--allow-empty", "-m", "Mine")
    refused(b.undo, b, "has moved since")
    b.git("reset", "--soft", "HEAD~")
    b.git("bisect", "start")
    refused(b.undo, b, "bisect is in progress.*apply --undo` again")
    b.git("bisect", "reset")
    assert b.undo(dry_run=True).startswith("Would undo")
    assert b.work() == a.work()
    assert "Removed: rates" in b.undo()
    assert b.work() == before


@slow
def test_undone_work_still_waits_after_another_branch_is_applied(a, b):
    a.write("draft.py", "draft\n")
    carry(a, b)
    assert [line for line in b.undo().splitlines() if "draft.py" in line] == ["Removed: draft.py"]
    a.git("stash", "--include-untracked")
    a.git("switch", "-c", "rates")
    commit(a.code, "Add rates", rates="1")
    a.send()
    b.apply(branch="rates")
    b.apply(branch="main")
    assert (b.code / "draft.py").read_text() == "draft\n"
    assert "Nothing to apply" in b.apply()
    b.git("stash", "--include-untracked")
    b.git("switch", "rates")
    b.send()
    assert "Nothing to apply" in a.apply()


@slow
def test_an_undo_keeps_an_intent_to_add(a, b):
    b.write("held.py", TOKEN)
    b.git("add", "--intent-to-add", "held.py")
    b.send()
    before = status(b)
    a.write("cart.py")
    carry(a, b)
    b.undo()
    assert status(b) == before


@slow
def test_past_twenty_files_the_rest_are_in_a_list(a, b):
    drafts = [a.write(f"draft{number:02}.py") for number in range(25)]
    carry(a, b)
    for draft in drafts:
        draft.unlink()
    a.write("cart.py")
    [removed] = [line for line in carry(a, b).splitlines() if line.startswith("Removed")]
    named, _, whole_list = removed.partition(" and 5 more, listed in ")
    assert named.endswith("draft19.py")
    assert "Removed: draft24.py" in Path(whole_list).read_text()


def test_a_commit_on_another_branch_is_not_already_here(a, b):
    a.git("switch", "-c", "feat")
    commit(a.code, "Add the feature", **{"feature.py": "1\n"})
    a.git("push", "origin", "feat")
    a.git("switch", "main")
    a.git("merge", "--squash", "feat")
    b.git("fetch")
    carry(a, b)
    assert b.work() == a.work()


@slow
def test_a_clone_that_lags_behind_does_not_have_a_change_back_to_its_version(remotes, a, b):
    commit(a.code, "Change the cart", **{"cart.py": "cart = 2\n"})
    a.git("push")
    a.write("cart.py", "cart = 1\n")
    a.send()
    refused(b.apply, b, "lacks commit")
    b.git("fetch")
    b.apply()
    assert b.work() == a.work()


@pytest.mark.parametrize("command", ["cherry-pick", pytest.param("merge --squash", marks=slow)])
def test_conflict_markers_never_travel(a, b, command):
    conflict(a, *command.split())
    assert "an unfinished" in carry(a, b)
    assert status(b) == ""
    b.write("cart.py")
    b.send()
    refused(a.apply, a, "in progress here")
    a.git("reset")
    assert a.send().code.left_behind == {"tax.py": "holds conflict markers"}


@pytest.mark.parametrize(
    ("here", "there"),
    [("true", "false"), *(pytest.param(each, "true", marks=slow) for each in ("true", "false"))],
)
def test_a_one_line_edit_is_one_line_whatever_the_line_endings(a, b, here, there):
    commit(a.code, "Add a script", **{"run.sh": "one\ntwo\nthree\n"})
    endings = {}
    for machine, setting in ((a, here), (b, there)):
        machine.git("config", "core.autocrlf", setting)
        endings[machine] = "\r\n" if setting == "true" else "\n"
    a.write("run.sh", "one\n2\nthree\n".replace("\n", endings[a]))
    a.write("logo.png", b"\0\r\n")
    carry(a, b)
    assert b.git("diff", "--numstat") == "1\t1\trun.sh"
    assert (b.code / "logo.png").read_bytes() == b"\0\r\n"
    if here == "true":
        assert (b.code / "run.sh").read_bytes().decode() == "one\n2\nthree\n".replace("\n", endings[b])
    assert carry(b, a).startswith("Nothing to apply")
    b.write("run.sh", "one\n2\n3\n".replace("\n", endings[b]))
    carry(b, a)
    assert (a.code / "run.sh").read_bytes().decode() == "one\n2\n3\n".replace("\n", endings[a])


@slow
def test_a_change_of_line_endings_alone_travels_where_git_shows_it(a, b):
    a.write("cart.py", "cart = 1\r\n")
    carry(a, b)
    assert b.work() == a.work()


@posix_only
def test_a_script_keeps_its_mode_through_a_machine_that_has_none(a, b):
    b.git("config", "core.fileMode", "false")
    a.write("run.sh").chmod(0o755)
    (a.code / "tax.py").chmod(0o755)
    carry(a, b)
    a.write("cart.py")
    carry(a, b)
    b.write("run.sh", "edited\n").chmod(0o644)
    carry(b, a)
    assert (a.code / "run.sh").read_text() == "edited\n"
    assert all(os.access(a.code / name, os.X_OK) for name in ("run.sh", "tax.py"))


@slow
def test_a_change_of_case_is_a_rename_where_git_ignores_case(a, b):
    for machine in (a, b):
        machine.git("config", "core.ignoreCase", "true")
    a.git("mv", "cart.py", "Cart.py")
    carry(a, b)
    assert b.work() == a.work()
    assert b.git("ls-files") == a.git("ls-files")
    b.write("Cart.py")
    carry(b, a)
    assert a.work() == b.work()
    assert a.git("ls-files") == b.git("ls-files")


@slow
def test_discarded_work_can_be_had_again(a, b):
    a.write("cart.py")
    carry(a, b)
    assert "--again" not in b.apply()
    b.git("checkout", ".")
    assert "session-handoff apply" not in b.resume().briefing
    assert "`session-handoff apply --again`" in b.apply()
    b.apply(again=True)
    assert b.work() == a.work()


@slow
def test_work_that_moves_to_a_new_branch_replaces_what_was_applied(a, b):
    a.write("cart.py")
    carry(a, b)
    a.git("switch", "-c", "fix")
    a.write("cart.py", "fixed\n")
    assert "Replaced the earlier changes to 1 file: cart.py" in carry(a, b)
    assert b.work() == a.work()


@slow
def test_a_change_back_to_what_was_applied_before_is_not_already_here(a, b):
    for sender, receiver, content in ((a, b, "first\n"), (b, a, "second\n"), (a, b, "first\n")):
        sender.write("cart.py", content)
        carry(sender, receiver)
        assert b.work() == a.work()


@slow
def test_a_file_takes_the_place_of_a_folder_of_empty_folders(a, b):
    (b.code / "build/empty/inside").mkdir(parents=True)
    a.write("build")
    carry(a, b)
    assert b.work() == a.work()


@slow
def test_a_change_outside_a_sparse_checkout_shows_there(a, b):
    commit(a.code, "Add the library", **{"lib/old.py": "old\n", "lib/kept.py": "kept\n"})
    a.git("push")
    b.git("pull")
    b.git("sparse-checkout", "set", "docs")
    (a.code / "lib/old.py").unlink()
    carry(a, b)
    assert status(b) == status(a)
    b.undo()
    assert (status(b), (b.code / "lib").exists()) == ("", False)


def test_a_projects_dotfiles_travel_and_git_add_sends_another(a, b):
    for name in (".github/workflows/ci.yml", ".editorconfig", "docs/.gitignore", ".github/.env", ".myrc"):
        a.write(name)
    assert ".github/.env, .myrc (an untracked dotfile). `git add` sends" in a.sync().warnings[0]
    a.git("add", ".myrc")
    carry(a, b)
    (a.code / ".github/.env").unlink()
    assert b.work() == a.work()


@slow
@posix_only
def test_windows_refuses_first_the_names_that_it_cannot_hold(a, b, monkeypatch):
    monkeypatch.setattr(_incoming_plan, "_IS_WINDOWS", True)
    commit(a.code, "Add a committed one", **{"a:b": "1"})
    for name in ("aux.py", "name.", "src/NUL/x", "what?", "auxiliary.py", "icon.py"):
        a.write(name)
    a.send()
    refused(b.apply, b, r"cannot hold a file named a:b, aux.py, name., src/NUL/x, what\?, or")


@slow
def test_attributes_that_arrive_with_the_files_decide_their_line_endings(a, b):
    a.write(".gitattributes", "* text=auto\n*.bat text eol=crlf\n*.dat -text\n")
    for name in ("run.bat", "run.sh", "raw.dat"):
        a.write(name, "one\r\ntwo\n")
    carry(a, b)
    found = [(b.code / name).read_bytes() for name in ("run.bat", "run.sh", "raw.dat")]
    assert found == [b"one\r\ntwo\r\n", b"one\ntwo\n", b"one\r\ntwo\n"]
    a.write("run.sh", "three\r\n")
    carry(a, b)
    assert (b.code / "run.sh").read_bytes() == b"three\n"


@slow
@posix_only
@pytest.mark.parametrize("command", ["checkout", "branch"])
def test_a_second_run_finishes_an_undo_that_was_stopped(a, b, command):
    a.write("cart.py")
    carry(a, b)
    b.git("add", "cart.py")
    before = b.work(), status(b), b.git("branch")
    a.git("switch", "-c", "vat")
    commit(a.code, "Add rates", **{"rates.py": "1\n", "cart.py": "more\n"})
    (a.code / "tax.py").unlink()
    a.write("tax.py/inside.py")
    carry(a, b)
    with git_failing_at(command, b), pytest.raises(HandoffError, match=r"Stopped halfway.*--undo"):
        b.undo()
    b.undo()
    assert (b.work(), status(b), b.git("branch")) == before


def detach_and_commit(machine):
    machine.git("switch", "--detach")
    commit(machine.code, "Adrift")


def take_main_elsewhere(machine):
    machine.git("switch", "-c", "other")
    machine.git("worktree", "add", "../elsewhere", "main")


OBSTACLES = {
    "lock file .*index.lock is in the way": lambda b: b.write(".git/index.lock"),
    "`main` is checked out in another worktree, .*elsewhere.*git worktree prune": take_main_elsewhere,
    "commits that are on no branch": detach_and_commit,
    "does not sync": lambda b: b.configure("git_enabled: false"),
    "under `ignore_folders`": lambda b: b.configure("ignore_folders: [~/shop]"),
    "not in a Git repository": lambda b: shutil.rmtree(b.code / ".git"),
    "Check `git status` here": lambda b: b.write(".git/index", "damaged"),
    "cannot be written. Mend that": lambda b: write(b.home / ".session-handoff/apply-journal", ""),
}


@slow
@pytest.mark.parametrize("words", OBSTACLES)
def test_an_obstacle_is_named_and_nothing_is_changed(a, b, words):
    a.write("cart.py")
    a.send()
    OBSTACLES[words](b)
    refused(b.apply, b, words)


@slow
def test_more_commits_than_a_sender_takes_are_refused(a, b, monkeypatch):
    commit(a.code, "One")
    commit(a.code, "Two")
    a.send()
    monkeypatch.setattr(limits, "MAX_COMMITS", 1)
    refused(b.apply, b, "over 1 commits")


def test_an_apply_that_cannot_have_the_lock_is_refused(home, monkeypatch):
    monkeypatch.setattr(incoming, "_LOCK_SECONDS", 0)
    file = home / "lock"
    with lock_on(file), pytest.raises(incoming.Refusal, match="is running"), incoming.one_at_a_time(file):
        pass
    with pytest.raises(incoming.Refusal, match="cannot be locked"), incoming.one_at_a_time(home):
        pass


@posix_only
def test_a_symlink_is_replaced_and_never_written_through(repo, home):
    target = write(home / "mine", "mine")
    (repo / "file").symlink_to(target)
    (repo / "folder").symlink_to(home)
    worktree = incoming.Worktree(Checkout(repo))
    worktree.write("file", b"theirs", "100644")
    with pytest.raises(GitError, match="behind a symlink"):
        worktree.write("folder/mine", b"theirs", "100644")
    assert (target.read_text(), (repo / "file").read_text()) == ("mine", "theirs")


@slow
def test_a_file_that_another_program_changes_during_an_apply_is_named(a, b, monkeypatch):
    def carry_out(*arguments, **options):
        incoming.carry_out(*arguments, **options)
        b.write("cart.py", "formatted\n")

    monkeypatch.setattr(applying, "carry_out", carry_out)
    a.write("cart.py")
    with pytest.raises(HandoffError, match=r"another program changed cart\.py"):
        carry(a, b)


@slow
@posix_only
def test_after_a_kill_only_the_lock_files_of_our_own_command_are_cleared(a, b):
    commit(a.code, "Add rates", rates="1")
    a.send()
    stop_an_apply(b, how='touch "$2/.git/index.lock"; kill -9 $$')
    theirs = b.write(".git/config.lock")
    os.utime(theirs, (1, 1))
    with pytest.raises(HandoffError, match=r"config\.lock is in the way"):
        b.apply()
    theirs.unlink()
    refused(b.undo, b, "the last apply was stopped")
    b.apply()
    assert b.work() == a.work()


@slow
@posix_only
@pytest.mark.parametrize(("has_moved_on", "first"), [(False, "vat"), (True, "login")])
def test_a_stopped_apply_comes_before_a_newer_parcel_unless_it_no_longer_fits(a, b, has_moved_on, first):
    a.git("switch", "-c", "vat")
    commit(a.code, "Add rates", rates="1")
    a.send()
    stop_an_apply(b)
    a.git("switch", "-c", "login", "main")
    commit(a.code, "Add the form", form="1")
    a.send()
    assert "on `login`" in b.apply(branch="login", dry_run=True).splitlines()[0]
    if has_moved_on:
        b.git("branch", "vat/old")
    b.apply()
    assert b.git("branch", "--show-current") == first


@slow
def test_work_on_a_detached_head_reaches_a_shallow_clone(remotes, a):
    b = remotes.machine("b")
    shutil.rmtree(b.code)
    git(b.home, "clone", "--depth=1", remotes.code.as_uri(), "shop")
    b.git("switch", "--detach")
    detach_and_commit(a)
    carry(a, b)
    assert b.work() == a.work()


@slow
def test_work_from_before_the_first_commit_fits_only_a_clone_without_one(remotes, a, b):
    for machine in (a, b):
        machine.git("switch", "--orphan", f"new-{machine.home.name}")
    before = b.git("branch", "--show-current")
    a.write("draft.py")
    carry(a, b)
    assert (b.git("branch", "--show-current"), status(b)) == ("new-a", "?? draft.py")
    b.undo()
    assert (b.git("branch", "--show-current"), status(b)) == (before, "")
    b.git("switch", "main")
    refused(b.apply, b, "begun before any commit")
    b.git("switch", "--orphan", before)
    commit(a.code, "First")
    carry(a, b)
    refused(b.undo, b, "nothing to go back to")


@slow
@posix_only
def test_an_undo_puts_the_parcels_branch_back_unless_another_worktree_has_it(a, b):
    b.git("branch", "vat")
    before = b.git("branch", "--verbose")
    a.git("switch", "-c", "vat")
    commit(a.code, "Add rates", rates="1")
    carry(a, b)
    a.write("cart.py")
    a.send()
    b.resume()
    with git_failing_at("update-ref", b), pytest.raises(HandoffError, match="Stopped halfway"):
        b.undo()
    b.git("worktree", "add", "../elsewhere", "vat")
    refused(b.undo, b, "`vat` is checked out in another worktree")
    b.git("worktree", "remove", "../elsewhere")
    b.undo()
    assert b.git("branch", "--verbose") == before
    b.apply()
    assert b.work() == a.work()


@slow
def test_with_nothing_to_apply_a_parcel_that_came_by_a_push_is_removed(remotes, a, b):
    refused(lambda: b.apply(again=True), b, "no copy of an applied parcel")
    commit(a.code, "Add rates", rates="1")
    a.send()
    a.git("push")
    b.git("pull")
    assert "already here" in b.apply(dry_run=True)
    assert len(remotes.parcels()) == 1
    b.apply()
    assert remotes.parcels() == []
    a.write("keys.py", TOKEN)
    assert "keys.py" in carry(a, b).partition("Nothing to apply.\n")[2]


@slow
@posix_only
def test_an_apply_clears_old_backups_and_survives_a_remote_that_keeps_its_parcel(remotes, a, b):
    old = write(b.home / ".session-handoff/replaced/old/file", "").parent
    os.utime(old, (1, 1))
    a.write("cart.py")
    a.send()
    stand_in(remotes.data / "hooks", "pre-receive", "exit 1")
    b.apply()
    assert (b.work(), old.exists(), len(remotes.parcels())) == (a.work(), False, 1)
