import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from repos import commit, files_under, git, make_repo, write
from samples import put_checkpoint
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError
from use_cases import resume, save, section

pytestmark = pytest.mark.snapshot


def test_unrelated_folders_of_the_same_name_share_nothing(tmp_path):
    save(make_repo(tmp_path / "acme" / "api"))
    result = resume(make_repo(tmp_path / "hobby" / "api"))
    assert not result.found
    assert result.project_id in result.briefing


def test_a_subfolder_is_the_same_project(repo):
    saved = save(repo)
    (repo / "src" / "db").mkdir(parents=True)
    assert resume(repo / "src" / "db").checkpoint_id == saved.checkpoint_id


def test_reading_consumes_nothing(repo):
    saved = save(repo)
    assert resume(repo).checkpoint_id == resume(repo).checkpoint_id == saved.checkpoint_id


@pytest.fixture
def linked(repo, tmp_path):
    git(repo, "worktree", "add", "-b", "fix-tax", tmp_path / "linked")
    return tmp_path / "linked"


def test_worktrees_are_one_project(repo, linked):
    main, tax = save(repo), save(linked)
    assert main.project_id == tax.project_id
    assert tax.checkpoint_id in section(resume(repo).briefing, "Other threads")


def test_each_worktree_gets_its_own_branch(repo, linked):
    main, tax = save(repo), save(linked)
    assert resume(linked).checkpoint_id == tax.checkpoint_id
    assert resume(repo).checkpoint_id == main.checkpoint_id


@pytest.mark.parametrize("fate", [("merge", "feat"), ("branch", "-D", "feat")])
def test_a_branch_that_ended_hands_its_checkpoint_on(repo, fate):
    main = save(repo)
    git(repo, "checkout", "-b", "feat")
    feat = save(repo)
    commit(repo, "Feature", feature="1")
    git(repo, "checkout", "main")
    assert resume(repo).checkpoint_id == main.checkpoint_id
    git(repo, *fate)
    assert resume(repo).checkpoint_id == feat.checkpoint_id
    assert "on `feat` (another branch; you are on `main`)" in resume(repo).briefing


def test_neither_a_branch_without_commits_nor_the_trunk_counts_as_merged(repo):
    main = save(repo)
    git(repo, "checkout", "-b", "feat")
    feat = save(repo)
    git(repo, "checkout", "main")
    assert resume(repo).checkpoint_id == main.checkpoint_id
    commit(repo, "More")
    save(repo)
    git(repo, "checkout", "feat")
    git(repo, "merge", "main")
    assert resume(repo).checkpoint_id == feat.checkpoint_id


def test_another_clone_finds_the_keyed_project(tmp_path):
    save(make_repo(tmp_path / "one", remote="https://u:pw@git.example/team/shop/"), project_key="Shop")
    assert resume(make_repo(tmp_path / "two", remote="git@git.example:team/shop.git")).project_id == "shop"


def test_nothing_of_the_remotes_address_is_stored(tmp_path, home):
    save(make_repo(tmp_path / "one", remote="https://u:pw@git.example/team/shop/"), project_key="Shop")
    assert not any(b"pw" in content or b"git.example" in content for content in files_under(home).values())


def test_adding_changing_or_removing_a_remote_loses_nothing(repo):
    for change in (
        ["add", "origin", "git@a.example:x"],
        ["set-url", "origin", "git@b.example:y"],
        ["remove", "origin"],
    ):
        saved = save(repo)
        git(repo, "remote", *change)
        assert resume(repo).checkpoint_id == saved.checkpoint_id


def test_an_unrelated_clone_in_the_same_folder_starts_afresh(repo, tmp_path):
    save(repo)
    repo.rename(tmp_path / "moved")
    make_repo(tmp_path / "new", remote="git@git.example:other.git").rename(repo)
    assert not resume(repo).found


def test_moving_to_another_project_is_said(repo):
    old = save(repo, project_key="shop/web")
    assert f"last saved to project `{old.project_id}`" in save(repo, project_key="shop-web").warnings[0]
    assert save(repo).project_id == "shop-web"


def test_the_old_project_stays_in_sight_after_a_move(repo):
    old = save(repo, project_key="shop/web")
    save(repo, project_key="shop-web")
    save(repo)
    assert old.checkpoint_id in section(resume(repo).briefing, "Other threads")
    assert resume(repo, project_key="shop-web", checkpoint_id=old.checkpoint_id).project_id == old.project_id


def test_the_unnamed_checkpoints_of_a_branch_are_one_piece_of_work(repo):
    for objective in "ABC":
        save(repo, objective=objective)
    assert "Other threads" not in resume(repo).briefing


def test_other_threads_are_the_five_latest(repo):
    for name in "abcdefg":
        save(repo, thread=name)
    result = resume(repo)
    assert [each.thread for each in result.threads] == list("fedcb")
    assert "lists 1 older one too" in result.briefing


@pytest.mark.parametrize("where", ["root", "home"])
def test_a_catch_all_folder_is_no_project(home, where):
    with pytest.raises(HandoffError, match=r"project_path.*project_key"):
        save(home if where == "home" else Path(home.anchor))
    assert not (home / ".session-handoff").exists()


def test_a_key_in_any_case_names_the_project_from_anywhere(home):
    assert save(home, project_key="notes").project_id == resume(home, project_key="NOTES").project_id


def test_a_path_names_the_project_from_anywhere(home, repo):
    assert save(home, project_path=str(repo)).checkpoint_id == resume(repo).checkpoint_id


def test_a_project_path_must_be_a_folder(home, repo):
    with pytest.raises(HandoffError, match="not a folder"):
        save(home, project_path=str(repo / "typo"))


def test_a_dotfiles_repository_at_home_is_ignored(home):
    make_repo(home)
    save(write(home / "a" / "f", "").parent)
    assert not resume(write(home / "b" / "f", "").parent).found


def test_without_git_the_project_stays_the_same(repo, tmp_path, monkeypatch):
    git(repo, "remote", "add", "origin", "git@git.example:shop.git")
    first = save(repo)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        second = save(write(repo / "src" / "f", "").parent)
        assert "not checked for changes: Git is not installed" in resume(repo).briefing
    assert (second.project_id, second.git_status) == (first.project_id, "disabled")
    assert resume(repo).checkpoint_id == second.checkpoint_id


def test_a_new_checkpoint_comes_last_even_after_one_from_the_future(repo):
    put_checkpoint(load_config().data_repo_path, created_at=datetime.now(UTC) + timedelta(hours=1))
    assert "a clock is wrong" in resume(repo, project_key="shop").briefing
    assert (
        save(repo.parent, project_key="shop").checkpoint_id == resume(repo, project_key="shop").checkpoint_id
    )


def test_a_bad_file_is_skipped_with_a_warning(repo):
    good, bad = save(repo), save(repo)
    write(Path(bad.path), "objective: 'open")
    shutil.copy(good.path, good.path.replace(".yaml", " copy.yaml"))
    result = resume(repo)
    assert result.checkpoint_id == good.checkpoint_id
    assert any(bad.path in warning for warning in result.warnings)
    assert any("copy.yaml" in warning for warning in result.warnings)
    with pytest.raises(HandoffError, match="invalid YAML"):
        resume(repo, checkpoint_id=bad.checkpoint_id)


def test_a_fresh_branch_prefers_the_current_work_to_a_branch_that_ended_long_ago(repo):
    git(repo, "checkout", "-b", "old")
    save(repo)
    git(repo, "checkout", "main")
    git(repo, "branch", "-d", "old")
    current = save(repo)
    git(repo, "checkout", "-b", "new")
    assert resume(repo).checkpoint_id == current.checkpoint_id


def test_a_save_by_key_from_outside_git_counts_for_the_branch(repo, home):
    save(repo, project_key="shop")
    assert save(home, project_key="shop").checkpoint_id == resume(repo).checkpoint_id


def test_a_new_worktree_finds_the_project_after_the_remote_changed(repo, tmp_path):
    git(repo, "remote", "add", "origin", "git@a.example:x")
    saved = save(repo)
    git(repo, "remote", "set-url", "origin", "git@b.example:y")
    git(repo, "worktree", "add", tmp_path / "linked")
    assert resume(tmp_path / "linked").checkpoint_id == saved.checkpoint_id
