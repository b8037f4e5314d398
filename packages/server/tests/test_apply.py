"""Code goes from one machine to another, and nothing of the user's is overwritten."""

import os
import re
import shlex
import sys

import pytest

from repos import commit, files_under, git, make_repo, posix_only
from samples import TOKEN
from session_handoff_server.apply import apply
from session_handoff_server.caller import Caller
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError

pytestmark = pytest.mark.slow


def refused(machine, words):
    before = files_under(machine.code)
    with pytest.raises(HandoffError, match=f"(?s)Nothing was changed.*{words}") as refusal:
        machine.apply()
    assert files_under(machine.code) == before
    return str(refusal.value)


def follow(machine, advice):
    machine.git(*shlex.split(re.findall("`git (.*?)`", advice)[0]))


def test_commits_arrive_as_the_same_commits_and_changes_as_uncommitted(remotes, a, b):
    a.git("switch", "-c", "vat")
    commit(a.code, "Add rates", **{"rates.py": "rates = 1\n"})
    a.write("cart.py")
    a.write("new/books.py")
    assert a.sync().news == [f"Sent the work in ~{os.sep}shop: 1 unpushed commit and 2 uncommitted files."]

    before = files_under(b.code)
    assert b.apply(dry_run=True).startswith("Would apply 1 unpushed commit and 2 uncommitted files")
    assert files_under(b.code) == before
    assert b.apply().startswith("Applied 1 unpushed commit and 2 uncommitted files")
    assert b.work() == a.work()
    assert b.git("status", "--short") == a.git("status", "--short")
    assert remotes.parcels() == []
    assert b.apply().startswith("Nothing to apply")


@posix_only
def test_every_kind_of_change_arrives_intact(a, b):
    b.git("config", "core.autocrlf", "input")
    a.write("logo.png", bytes(range(256)) * 9)
    a.write("dos.txt", b"one\r\ntwo\r\n")
    a.write("caf\u00e9 menu/r\u00e9sum\u00e9 *.txt")
    a.write("-rf")
    a.write("empty", b"")
    a.write("run.sh").chmod(0o755)
    (a.code / ".gitignore").chmod(0o755)
    a.git("mv", "tax.py", "vat.py")
    (a.code / "cart.py").unlink()
    a.write("cart.py/inside.py")
    (a.code / "README").unlink()
    a.sync()
    b.apply()
    assert b.work() == a.work()


@posix_only
def test_what_stays_behind_is_named_on_both_machines_unless_it_is_ignored(remotes, a, b):
    a.write(".git/info/exclude", "private.txt\n")
    for name in ("debug.log", "private.txt", ".env", "cart.py"):
        a.write(name)
    a.write("keys.py", f"token = '{TOKEN}'\n")
    a.write("video.mp4", bytes(5_000_001))
    (a.code / "link").symlink_to("cart.py")

    [warning] = a.save().warnings
    assert a.save().warnings == []
    for text in (warning, b.resume().briefing, b.apply()):
        assert "keys.py (holds a credential)" in text
        assert "video.mp4 (over 5 MB in all)" in text
        assert ".env (an untracked dotfile)" in text
        assert "link (a symlink" in text
        assert "debug.log" not in text
        assert "private.txt" not in text
    assert b.git("status", "--short", "--ignored") == "M cart.py"


def test_commits_stop_before_the_first_that_holds_a_credential(a, b):
    safe = commit(a.code, "Add rates", **{"rates.py": "rates = 1\n"})
    leaky = commit(a.code, "Add a key", **{"keys.py": TOKEN})
    commit(a.code, "Take it out again", **{"keys.py": "key = None\n"})
    assert f"commit {leaky[:8]} (holds a credential) and the 1 after it" in a.sync().warnings[0]
    b.apply()
    assert b.git("rev-parse", "HEAD") == safe
    assert git(b.code, "cat-file", "-t", leaky, check=False) == ""
    assert (b.code / "keys.py").read_text() == "key = None\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a disk that takes any bytes as a name")
def test_a_name_that_cannot_travel_does_not_bar_the_way_back(a, b):
    odd = a.write(os.fsdecode(b"caf\xe9"))
    a.sync()
    b.write("cart.py")
    b.sync()
    a.apply()
    assert odd.exists()


def test_work_goes_back_and_forth_over_the_changes_that_it_came_from(a, b):
    a.write("cart.py")
    a.write("draft.py")
    a.write(".env", "mine")
    a.sync()
    b.apply()
    (b.code / "draft.py").unlink()
    commit(b.code, "Finish the cart")
    b.write("tax.py")
    b.sync()

    assert "changes to 1 file: cart.py\nRemoved: draft.py" in a.apply()
    assert (a.code / ".env").read_text() == "mine"
    (a.code / ".env").unlink()
    assert a.work() == b.work()
    assert any(a.home.glob(".session-handoff/replaced/*/files/draft.py"))

    a.write("tax.py", "again\n")
    a.sync()
    b.apply()
    assert b.work() == a.work()


@pytest.mark.parametrize("since", ["cart.py", "other.py"])
def test_the_way_back_is_refused_once_the_first_machine_has_changed_more(a, b, since):
    a.write("cart.py")
    a.sync()
    b.apply()
    b.write("cart.py", "from b\n")
    b.sync()
    a.write(since, "later\n")
    a.sync()
    refused(a, f"changes of its own: {since}")


def test_the_way_back_is_refused_if_the_other_machine_never_applied(a, b):
    a.write("cart.py")
    a.sync()
    b.write("tax.py")
    b.sync()
    refused(a, "changes of its own: cart.py.*git .*stash")


def test_a_newer_parcel_replaces_an_applied_one_that_is_untouched(a, b):
    a.write("new/draft.py")
    a.sync()
    b.apply()
    (a.code / "new/draft.py").unlink()
    a.write("new/books.py")
    a.sync()
    with b.active():
        os.chdir("new")
        apply(load_config(), Caller("cli"))
        assert os.listdir() == ["books.py"]
    assert b.work() == a.work()


def test_an_echo_of_this_machines_own_work_is_not_offered(a, b):
    a.write("cart.py")
    a.sync()
    b.apply()
    b.sync()
    a.write("cart.py", "later\n")
    assert "session-handoff apply" not in a.resume().briefing


def test_changes_that_were_set_aside_as_advised_come_back_after_the_apply(a, b):
    a.write("cart.py", "first\n")
    a.write("new.py", "first\n")
    a.sync()
    b.apply()
    b.write("cart.py", "second\n")
    b.sync()
    a.write("[n]ew.py", "mine\n")
    follow(a, refused(a, "changes of its own"))
    a.apply()
    a.git("stash", "pop")
    assert [(a.code / name).read_text() for name in ("cart.py", "[n]ew.py")] == ["second\n", "mine\n"]


def test_a_diverged_branch_is_refused_and_the_advice_works(a, b):
    commit(a.code, "Theirs", theirs="1")
    a.sync()
    commit(b.code, "Ours", ours="1")
    refused(b, "diverged.*git branch -m main main-here")
    b.git("branch", "-m", "main", "main-here")
    b.apply()
    assert b.work() == a.work()

    a.git("commit", "--amend", "-m", "Reworded")
    a.sync()
    follow(b, refused(b, "diverged"))
    b.apply()
    assert b.work() == a.work()


def test_a_missing_base_is_refused_until_a_fetch(a, b):
    commit(a.code, "Pushed", pushed="1")
    a.git("push")
    a.write("cart.py")
    a.sync()
    refused(b, f"lacks commit.*git fetch --all.*git fetch origin {a.git('rev-parse', 'HEAD')}")
    b.git("fetch")
    b.apply()
    assert b.work() == a.work()


def test_an_ignored_file_is_never_overwritten(a, b):
    a.write("notes.txt")
    a.sync()
    b.write(".git/info/exclude", "notes.txt\n")
    b.write("notes.txt", "mine")
    refused(b, "would overwrite notes.txt")


def test_each_branch_has_its_own_parcel_and_command(remotes, a, b):
    for branch in ("vat", "login"):
        a.git("switch", "-c", branch, "main")
        commit(a.code, branch, **{branch: "1"})
        a.sync()
    assert len(remotes.parcels()) == 2
    briefing = b.resume().briefing
    assert "`session-handoff apply` brings" in briefing
    assert "`session-handoff apply vat` brings" in briefing
    with pytest.raises(HandoffError, match="No code waits for the branch `other`"):
        b.apply(branch="other")
    b.git("branch", "login/old")
    refused(b, "`login` beside `login/old`")
    b.apply(branch="vat")
    assert b.git("rev-parse", "HEAD") == a.git("rev-parse", "vat")


@posix_only
def test_no_hook_of_the_repository_runs(a, b):
    commit(a.code, "Add rates", rates="1")
    a.sync()
    for name in ("post-checkout", "reference-transaction"):
        b.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch {b.home}/ran\n").chmod(0o755)
    b.apply()
    assert not (b.home / "ran").exists()


def test_a_parcel_that_was_fetched_can_be_applied_offline(remotes, a, b):
    a.write("cart.py")
    a.sync()
    b.resume()
    remotes.data.rename(remotes.folder / "away")
    b.apply()
    assert b.work() == a.work()
    refused(b, "Could not pull")


def test_merges_travel_unless_one_adds_a_credential(a, b):
    merges = []
    for branch, content in (("vat", "rates = 1\n"), ("keys", TOKEN)):
        a.git("switch", "-c", branch)
        commit(a.code, branch, **{branch: "1"})
        a.git("switch", "main")
        a.git("merge", "--no-ff", "--no-commit", branch)
        merges.append(commit(a.code, "Merge", **{"rates.py": content}))
    assert f"commit {merges[1][:8]} (holds a credential)" in a.sync().warnings[0]
    b.apply()
    assert b.git("rev-parse", "HEAD") == merges[0]


def test_during_a_rebase_the_branch_travels_as_it_was(a, b):
    a.git("switch", "-c", "vat")
    tip = commit(a.code, "Ours", **{"cart.py": "ours\n"})
    a.git("switch", "main")
    commit(a.code, "Theirs", **{"cart.py": "theirs\n"})
    git(a.code, "rebase", "main", "vat", check=False)
    assert "an unfinished rebase" in a.sync().warnings[0]
    assert "an unfinished rebase" in b.apply()
    assert (b.git("rev-parse", "vat"), b.git("status", "--short")) == (tip, "")


def test_a_change_that_git_overlooks_is_never_overwritten(a, b):
    a.write("cart.py")
    a.sync()
    b.write("cart.py", "mine\n")
    for mark in ("skip-worktree", "assume-unchanged"):
        b.git("update-index", f"--{mark}", "cart.py")
        refused(b, f"--no-{mark} -- cart.py")
        b.git("update-index", f"--no-{mark}", "cart.py")


def test_a_folder_may_differ_from_a_file_in_case_alone(a, b):
    if (a.code / "readme").exists():
        pytest.skip("this disk ignores case")
    a.write("readme/intro.txt")
    a.sync()
    b.apply()
    assert b.work() == a.work()


def test_a_submodule_that_lags_behind_is_no_change_of_the_users(a, b):
    commit(make_repo(a.code / "lib"), "First")
    commit(a.code, "Add the library")
    a.sync()
    b.apply()
    make_repo(b.code / "lib")
    commit(a.code / "lib", "Second")
    commit(a.code, "Upgrade the library")
    a.sync()
    b.apply()
    assert b.git("rev-parse", "HEAD") == a.git("rev-parse", "HEAD")


def test_files_go_on_top_of_later_commits_that_leave_them_alone(a, b):
    a.write("cart.py")
    a.sync()
    later = commit(b.code, "Add rates", rates="1")
    b.git("push")
    commit(b.code, "Change the cart too", **{"cart.py": "other\n"})
    refused(b, "later commits here, which also change cart.py")
    b.git("reset", "--hard", later)
    assert "keeps them" in b.apply()
    assert (b.git("rev-parse", "HEAD"), b.git("status", "--short")) == (later, "M cart.py")
    b.sync()
    a.write("cart.py", "later\n")
    assert "session-handoff apply" not in a.resume().briefing


def test_the_way_back_holds_when_the_work_moved_to_a_new_branch(a, b):
    a.write("cart.py")
    a.sync()
    b.apply()
    b.git("switch", "-c", "vat")
    commit(b.code, "Finish the cart", **{"cart.py": "finished\n"})
    b.sync()
    a.apply()
    assert a.work() == b.work()
