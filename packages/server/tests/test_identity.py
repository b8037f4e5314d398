"""The same machine, worktree and repository are known again, and others are kept apart."""

import platform
import shutil

import pytest

from repos import commit, git, make_repo, write
from samples import TOKEN, put_checkpoint
from session_handoff_store.config import load_config
from session_handoff_store.identity import digest
from session_handoff_store.projects import project_id_for_key
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import hear, resume, save

REMOTES = pytest.mark.parametrize(
    "remotes", [(None, None), ("git@h.example:a/one", "git@h.example:a/two"), ("git@h.example:a/one", None)]
)


def test_a_new_host_name_changes_nothing(repo, home, monkeypatch):
    ClaudeTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py").answer("Done.")
    write(repo / "tax.py", "one")
    save(repo, client="cli")
    write(repo / "tax.py", "two")
    before = resume(repo).briefing
    monkeypatch.setattr(platform, "node", lambda: "on-another-network")
    assert resume(repo).briefing == before


def test_a_home_that_was_copied_elsewhere_is_another_machine(repo, home, tmp_path, monkeypatch):
    write(repo / "tax.py", "one")
    save(repo)
    (repo / "tax.py").unlink()
    monkeypatch.setenv("HOME", str(shutil.copytree(home, tmp_path / "other-home")))
    assert "on another machine" in resume(repo).briefing


def tenant(tmp_path, name, remote):
    return make_repo(tmp_path / "parked" / name, remote=remote)


@REMOTES
@pytest.mark.parametrize("writer", [ClaudeTranscript, CodexTranscript])
def test_repositories_that_take_turns_at_one_path_each_keep_their_own(tmp_path, home, remotes, writer):
    path = tmp_path / "workspace"
    parked = {name: tenant(tmp_path, name, remote) for name, remote in zip("AB", remotes, strict=True)}
    for name, folder in parked.items():
        folder.rename(path)
        assert "Task" not in resume(path).briefing
        save(path, objective=f"Task {name}")
        writer(home, path).ask(f"Please go on with request {name}").edit("app.py").hit_limit()
        path.rename(folder)
    for name, other in ("AB", "BA"):
        parked[name].rename(path)
        briefing = resume(path).briefing
        assert (f"Task {name}" in briefing, f"request {name}" in briefing) == (True, True)
        assert (f"Task {other}" in briefing, f"request {other}" in briefing) == (False, False)
        path.rename(parked[name])


def test_the_hook_alone_notes_whose_a_session_is(tmp_path, home):
    path = make_repo(tmp_path / "workspace")
    first = ClaudeTranscript(home, path)
    hear(first)
    first.ask("Add VAT to invoices").edit("tax.py").hit_limit()
    shutil.rmtree(path)
    make_repo(tmp_path / "other").rename(path)
    ClaudeTranscript(home, path).ask("Write the landing page").edit("index.html").hit_limit()
    briefing = resume(path).briefing
    assert ("VAT" in briefing, "landing page" in briefing) == (False, True)


def test_a_later_clone_of_a_sibling_from_one_template_starts_afresh(tmp_path):
    template, path = make_repo(tmp_path / "template"), tmp_path / "workspace"
    for name in ("one", "two"):
        shutil.rmtree(path, ignore_errors=True)
        git(tmp_path, "clone", template, path)
        git(path, "remote", "set-url", "origin", f"git@h.example:a/{name}")
        assert not resume(path).found
        save(path)


def test_a_repository_without_a_remote_outlives_the_loss_of_its_last_saved_commit(repo):
    save(repo)
    commit(repo, "Soon rewritten")
    latest = save(repo)
    git(repo, "commit", "--amend", "--allow-empty", "-m", "Rewritten")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "--prune=now")
    assert resume(repo).checkpoint_id == latest.checkpoint_id


@pytest.mark.parametrize("change", ["renamed", "ssh alias"])
def test_a_repository_under_another_name_is_pointed_to_its_project(tmp_path, home, change):
    first = make_repo(tmp_path / "shop", remote=None if change == "renamed" else "git@h.example:acme/shop")
    saved, second = save(first), tmp_path / "store"
    if change == "renamed":
        first.rename(second)
    else:
        git(tmp_path, "clone", first, second)
        git(second, "remote", "set-url", "origin", "git@work:acme/shop")
    for text in (resume(second).briefing, hear(ClaudeTranscript(home, second)).context):
        assert f"`{saved.project_id}`" in text
        assert "Ship the export" not in text
    tied = save(second, project_key=saved.project_id)
    assert resume(second).checkpoint_id == tied.checkpoint_id


def test_an_unrelated_repository_is_pointed_nowhere(repo, tmp_path):
    save(repo)
    assert "project_key" not in resume(make_repo(tmp_path / "other")).briefing


@pytest.mark.parametrize("inner", ["a subfolder outside Git", "a submodule"])
def test_an_inner_folder_is_told_the_enclosing_project(tmp_path, inner):
    make = make_repo if inner == "a submodule" else lambda folder: write(folder / "f", "").parent
    saved = save(make(tmp_path / "outer"))
    briefing = resume(make(tmp_path / "outer" / "parts" / "inner")).briefing
    assert f"The enclosing folder has the project `{saved.project_id}`" in briefing


@pytest.mark.parametrize(
    "suffix", [" (conflicted copy 2026-12-25)", ".sync-conflict-20261225", " 2", "-LAPTOP"]
)
def test_saves_stay_out_of_a_conflicted_copy(repo, suffix):
    saved = save(repo)
    folder = load_config().data_repo_path / "projects" / saved.project_id
    shutil.copytree(folder, folder.with_name(folder.name + suffix))
    again = save(repo)
    assert again.project_id == saved.project_id
    assert f"{suffix} is a copy of the project" in again.warnings[0]


def test_a_project_whose_name_starts_with_anothers_is_no_copy(repo):
    save(repo, project_key="shop")
    save(repo, project_key="shop-web")
    assert (save(repo).project_id, save(repo).warnings) == ("shop-web", [])


def test_a_key_like_a_credential_is_one_project_in_any_case(repo):
    assert len({save(repo, project_key=key).project_id for key in (TOKEN, TOKEN.lower(), TOKEN.upper())}) == 1


@pytest.mark.parametrize("earlier_id", [TOKEN.lower(), f"redacted-{digest(f'key:{TOKEN.lower()}')[:12]}"])
def test_the_project_that_such_a_key_had_stays_reachable(repo, earlier_id):
    put_checkpoint(load_config().data_repo_path, project_id=earlier_id)
    assert project_id_for_key(TOKEN) != earlier_id
    assert resume(repo, project_key=TOKEN).project_id == earlier_id
