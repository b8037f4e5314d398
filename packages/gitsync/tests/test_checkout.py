import os

import pytest

from repos import commit, files_under, git, make_repo, posix_only, write
from session_handoff_gitsync.changes import compare, fingerprint_uncommitted, start_looking
from session_handoff_gitsync.checkout import Checkout
from session_handoff_gitsync.past import uncommitted_paths
from session_handoff_schema import Workspace


def test_a_linked_worktree_knows_its_main_one(tmp_path):
    repo = make_repo(tmp_path / "a b", remote="git@git.example:team/shop.git")
    git(repo, "worktree", "add", "-b", "fix/tax", tmp_path / "linked")
    checkout = Checkout(tmp_path / "linked")
    assert (checkout.main_root, checkout.branch) == (repo, "fix/tax")
    assert (checkout.remote, checkout.commit) == (
        "git@git.example:team/shop.git",
        git(repo, "rev-parse", "HEAD"),
    )
    assert checkout.is_checked_out_elsewhere("main")


def test_a_refreshed_checkout_sees_what_happened_since(repo):
    checkout = Checkout(repo)
    start_looking(checkout)
    assert not uncommitted_paths(checkout)
    git(repo, "checkout", "-b", "feat")
    commit(repo, "Feat", README="feat")
    write(repo / "new", "text")
    fresh = checkout.refreshed(seconds=30)
    assert (fresh.branch, fresh.commit) == ("feat", git(repo, "rev-parse", "HEAD"))
    assert uncommitted_paths(fresh) == {"new"}
    assert checkout.branch == "main"


@pytest.fixture
def stopped_rebase(repo):
    git(repo, "branch", "feat")
    commit(repo, "Main", README="main")
    git(repo, "checkout", "feat")
    commit(repo, "Feat", README="feat")
    git(repo, "rebase", "main", check=False)
    return repo


def test_a_stopped_rebase_keeps_its_branch(stopped_rebase):
    assert Checkout(stopped_rebase).branch == "feat"


def test_a_detached_head_has_no_branch(stopped_rebase):
    git(stopped_rebase, "rebase", "--abort")
    git(stopped_rebase, "checkout", "--detach")
    assert Checkout(stopped_rebase).branch is None


def test_the_repository_is_never_written_to(tmp_path):
    repo = make_repo(tmp_path / "r")
    saved = Workspace(branch="main", commit=Checkout(repo).commit, uncommitted={})
    commit(repo, "More", more="1")
    os.utime(repo / "README", (1, 1))  # A stale time makes Git want to refresh its index.
    before = files_under(repo)
    assert fingerprint_uncommitted(Checkout(repo), ignoring=tmp_path / "data") == ({}, 0)
    assert compare(Checkout(repo), saved, same_worktree=True, ignoring=tmp_path / "data").changed == ["more"]
    assert files_under(repo) == before


@posix_only
def test_nothing_outside_the_repository_is_read(tmp_path):
    repo, secret = make_repo(tmp_path / "r"), write(tmp_path / "out" / "secret", "one")
    (repo / "link").symlink_to(secret)
    (repo / "dir").symlink_to(secret.parent)
    files, _ = fingerprint_uncommitted(Checkout(repo), ignoring=tmp_path / "data")
    write(secret, "two")
    outside = ["../out/secret", str(secret), "dir/secret", "a\0b"]
    saved = Workspace(commit=Checkout(repo).commit, uncommitted=files | dict.fromkeys(outside, "unread"))
    changes = compare(Checkout(repo), saved, same_worktree=True, ignoring=tmp_path / "data")
    assert (changes.changed, changes.unchecked) == ([], outside)


def fingerprint_a_name_that_is_not_utf8(repo, data):
    write(repo / os.fsdecode(b"caf\xe9"), "one")
    files, _ = fingerprint_uncommitted(Checkout(repo), ignoring=data)
    return files


@posix_only
def test_a_name_that_is_not_utf8_is_stored_with_escapes(repo, tmp_path):
    assert list(fingerprint_a_name_that_is_not_utf8(repo, tmp_path / "data")) == ["caf\\xe9"]


@posix_only
def test_a_name_that_is_not_utf8_is_recognised_in_a_later_commit(repo, tmp_path):
    files = fingerprint_a_name_that_is_not_utf8(repo, tmp_path / "data")
    saved = Workspace(commit=Checkout(repo).commit, uncommitted=files)
    commit(repo, "Add it")
    changes = compare(Checkout(repo), saved, same_worktree=True, ignoring=tmp_path / "data")
    assert changes.changed + changes.deleted == []
