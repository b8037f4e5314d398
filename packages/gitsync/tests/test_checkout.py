import os
from pathlib import Path
from unittest.mock import patch

import pytest

from repos import commit, files_under, git, make_repo, posix_only, write
from session_handoff_gitsync.branches import Branches
from session_handoff_gitsync.changes import compare, fingerprint_uncommitted, start_looking
from session_handoff_gitsync.checkout import Checkout, GitError, read_status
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


def test_a_branch_has_ended_once_it_is_deleted_or_its_commits_are_merged(repo):
    git(repo, "branch", "fresh")
    tips = {}
    for branch in ("merged", "open"):
        git(repo, "switch", "-c", branch, "main")
        tips[branch] = commit(repo, branch)
    git(repo, "switch", "main")
    git(repo, "merge", "merged")
    has_ended = Checkout(repo).has_ended
    branches = ("main", "fresh", "open", "merged", "deleted")
    assert [each for each in branches if has_ended(Workspace(branch=each))] == ["merged", "deleted"]
    assert [each for each, tip in tips.items() if has_ended(Workspace(commit=tip))] == ["merged"]


@pytest.mark.parametrize(
    ("on_branch", "on_main", "fate"),
    [
        ({"logo": b"\0new"}, {"logo": b"\0new"}, "merged"),
        ({"logo": b"\0new"}, {"logo": b"\0other"}, "open"),
        ({}, {"tax": "1"}, "open"),
    ],
)
def test_a_branch_is_squashed_only_if_its_changes_are_on_the_trunk(repo, on_branch, on_main, fate):
    git(repo, "switch", "-c", "art")
    commit(repo, "Draw", **on_branch)
    git(repo, "switch", "main")
    commit(repo, "Squash", **on_main)
    assert Branches(Checkout(repo)).fate("art", commit=None, was_here=True, last_active=0) == fate


def test_a_branch_that_only_the_remote_has_is_merged_once_the_trunk_is_past_it(repo):
    git(repo, "update-ref", "refs/remotes/origin/art", "HEAD")
    for fate in ("open", "merged"):
        assert Branches(Checkout(repo)).fate("art", commit=None, was_here=False, last_active=0) == fate
        commit(repo, "More")


@pytest.mark.parametrize(
    ("at_the_save", "now", "changed"),
    [(None, "old", []), (None, "third", ["tax"]), (b"\0\r\n", None, ["tax"])],
)
def test_a_file_with_a_later_commit_is_compared_by_its_content(repo, home, at_the_save, now, changed):
    head = commit(repo, "Old", tax="old")
    if at_the_save:
        write(repo / "tax", at_the_save)
    saved = Workspace(commit=head, uncommitted=fingerprint_uncommitted(Checkout(repo), ignoring=home)[0])
    commit(repo, "New", tax=b"\0\n")
    if now:
        write(repo / "tax", now)
    assert compare(Checkout(repo), saved, same_worktree=True, ignoring=home).changed == changed


def test_a_branch_without_commits_on_either_side(repo, home):
    unborn = Workspace(uncommitted={}, uncommitted_omitted=1, untracked_omitted=1)
    assert compare(Checkout(repo), unborn, same_worktree=True, ignoring=home).changed == []
    born = Workspace(commit=Checkout(repo).commit)
    git(repo, "switch", "--orphan", "new")
    with pytest.raises(GitError, match="no commit yet"):
        compare(Checkout(repo), born, same_worktree=True, ignoring=home)


def test_a_blob_over_the_limit_is_not_read(repo):
    commit(repo, "Tax", tax="12")
    assert [Checkout(repo).blob("HEAD:tax", limit) for limit in (1, 2)] == [b"", b"12"]


@posix_only
def test_an_lfs_file_that_cannot_be_read_is_doubtful(repo):
    pointer = "version https://git-lfs.github.com/spec/v1\\noid sha256:00\\nsize 3\\n"
    git(repo, "config", "filter.lfs.clean", f"cat >/dev/null; printf '{pointer}'")
    commit(repo, "Art", **{".gitattributes": "art filter=lfs\n", "art": "one"})
    os.utime(repo / "art", (1, 1))
    checkout = Checkout(repo)
    with patch.object(Path, "read_bytes", side_effect=PermissionError):
        assert read_status(checkout).doubtful == {"art"}


def test_a_filter_that_cannot_be_turned_off_is_refused(repo):
    git(repo, "config", "filter.a=b.clean", "cat")
    with pytest.raises(GitError, match="rename it"):
        uncommitted_paths(Checkout(repo))


@posix_only
def test_a_git_folder_with_a_line_break_in_its_path_is_refused(repo, tmp_path):
    git(repo, "init", "--separate-git-dir", tmp_path / "a\nb")
    with pytest.raises(GitError, match="not understood"):
        Checkout(repo)
