import hashlib
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from repos import commit, files_under, git, make_repo, posix_only, stand_in, write
from session_handoff_store.config import load_config
from use_cases import backdate, resume, save, section

pytestmark = pytest.mark.snapshot

UNCHANGED = "- The code is unchanged since the save."


def since(folder, **arguments):
    return section(resume(folder, **arguments).briefing, "Since this checkpoint")


def test_untouched_code_is_called_unchanged(repo):
    write(repo / "draft", "1")
    save(repo, validation=["pytest: passed"])
    assert since(repo) == UNCHANGED
    assert "## Validation\n" in resume(repo).briefing


def test_what_changed_since_the_save_is_named(repo):
    save(repo)
    commit(repo, "Add tax", tax="1")
    commit(repo, "Add rates", rates="1")
    write(repo / "README", "edited")
    assert since(repo).split("\n") == [
        "- 2 commits since, newest first: Add rates; Add tax",
        "- Files changed: README, rates, tax",
    ]


def test_a_change_outdates_the_validation(repo):
    save(repo, validation=["pytest: passed"])
    commit(repo, "Add tax", tax="1")
    assert "## Validation (older than the changes above)" in resume(repo).briefing


def test_the_first_line_gives_the_checkpoints_age(repo):
    backdate(save(repo), datetime.now(UTC) - timedelta(days=90))
    assert "saved 90 days ago" in resume(repo).briefing.partition("\n")[0]


@pytest.mark.parametrize("empty", [False, True], ids=["born", "unborn"])
def test_committing_exactly_what_was_uncommitted_changes_no_file(tmp_path, empty):
    repo = make_repo(tmp_path / "r", empty=empty)
    write(repo / "new é", "1")
    (repo / "README").unlink(missing_ok=True)
    save(repo, validation=["pytest: passed"])
    assert since(repo) == UNCHANGED
    commit(repo, "All of it")
    assert (
        since(repo) == "- 1 commit since, newest first: All of it\n- No file's content differs from the save."
    )
    assert "older than" not in resume(repo).briefing


def test_a_discarded_edit_is_told_apart_from_a_deleted_file(repo):
    commit(repo, "More", old="1")
    write(repo / "README", "edited")
    save(repo)
    git(repo, "checkout", "README")
    (repo / "old").unlink()
    assert since(repo) == "- Files changed: README\n- Files deleted: old"


def test_an_amend_is_told_apart_from_a_reset(repo):
    head = commit(repo, "Tax", tax="1")
    save(repo)
    git(repo, "commit", "--amend", "-m", "Tax, reworded")
    assert f"History was rewritten or has diverged: commit {head[:8]}" in since(repo)
    git(repo, "reset", "--hard", "HEAD~")
    assert (
        since(repo)
        == f"- This checkout lacks 1 commit of the saved work ({head[:8]}).\n- Files missing here: tax"
    )


def test_another_machine_is_told_what_never_reached_it(repo, tmp_path, monkeypatch):
    config, clone = load_config(), tmp_path / "clone"
    git(tmp_path, "clone", repo, clone)
    head = commit(repo, "Unpushed")
    write(repo / "draft", "1")
    save(repo)
    monkeypatch.setenv("HOME", str(tmp_path / "laptop"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "laptop"))
    left = "- Uncommitted work on another machine never reached this one: draft"
    assert f"This clone lacks commit {head[:8]}" in since(clone, config=config)
    git(clone, "pull")
    assert since(clone, config=config) == left
    commit(clone, "Unrelated", draft="other")
    assert since(clone, config=config).endswith(
        "- Was uncommitted on another machine, and differs here: draft"
    )
    git(clone, "reset", "--hard", "HEAD~")
    commit(repo, "Draft")
    git(clone, "pull")
    assert "No file's content differs" in since(clone, config=config)
    commit(clone, "Go on", draft="2")
    assert since(clone, config=config).endswith("- Files changed: draft")


def test_what_cannot_be_checked_is_never_called_unchanged(repo, tmp_path):
    plain = write(tmp_path / "plain" / "f", "").parent
    save(plain, project_key="k")
    assert "not in a Git repository" in since(plain)
    assert "records no Git state" in since(repo, project_key="k")
    save(make_repo(tmp_path / "other"), project_key="k")
    assert "saved in another repository" in since(repo, project_key="k")
    write(repo / "big", "x" * 2_000_001)
    save(repo)
    assert since(repo) == "- Not compared (over 2 MB, or not a file): big"


def test_the_bound_on_fingerprints_is_reported(repo):
    for number in range(205):
        write(repo / f"f{number:03}", "1")
    assert "Only 200 of 205 uncommitted files were recorded." in save(repo).warnings
    assert since(repo) == "- Files were only partly compared: the save left out 5 untracked files."


def test_a_data_folder_inside_the_repository_is_not_a_change(repo):
    config = load_config()._replace(data_repo_path=repo / "handoff")
    save(repo, config=config)
    assert since(repo, config=config) == UNCHANGED


@posix_only
def test_a_slow_git_status_costs_only_a_note(repo, tmp_path, monkeypatch):
    save(repo)
    script = f'case "$*" in *" status "*) exec sleep 600;; esac; exec {shutil.which("git")} "$@"'
    with monkeypatch.context() as patch:
        patch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))
        assert since(repo) == "- Files were not compared: Git was too slow, or failed."
        assert "`git status` failed (Git did not answer in time)" in save(repo).warnings[0]
    assert since(repo) == "- Files were not compared: the save could not record them."


def add_filtered_file(repo, command):
    git(repo, "config", "filter.my.own.clean", command)
    git(repo, "config", "filter.my.own.required", "true")
    commit(repo, "Art", **{".gitattributes": "art filter=my.own\n", "art": "one"})


@posix_only
@pytest.mark.parametrize("kind", ["clean", "process"])
@pytest.mark.parametrize("folder", [".", "module"], ids=["repository", "submodule"])
def test_no_filter_runs_on_a_save_or_a_resume(repo, kind, folder):
    inner = repo if folder == "." else make_repo(repo / folder)
    add_filtered_file(inner, "cat")
    commit(repo, "All")
    git(inner, "config", f"filter.my.own.{kind}", f"touch '{repo}/.git/ran'")
    write(inner / "art", "two")
    before = files_under(repo)
    assert not any("failed" in warning for warning in save(repo).warnings)
    assert "failed" not in since(repo)
    assert files_under(repo) == before


@posix_only
@pytest.mark.parametrize(
    ("is_lfs", "content", "expected"),
    [
        pytest.param(True, "one", UNCHANGED, id="LFS, touched"),
        pytest.param(True, "two", "- Files changed: art", id="LFS, edited"),
        pytest.param(False, "one", "- Not compared (touched, and behind a Git filter): art", id="touched"),
        pytest.param(False, "three", "- Files changed: art", id="resized"),
    ],
)
def test_a_filtered_file_is_called_changed_only_if_it_is(repo, is_lfs, content, expected):
    digest = hashlib.sha256(b"one").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\\noid sha256:{digest}\\nsize 3\\n"
    add_filtered_file(repo, f"cat >/dev/null; printf '{pointer}'" if is_lfs else "tr a-z A-Z")
    os.utime(repo / "art", (1, 1))  # Git trusts the index only for a file that is older than it.
    git(repo, "status")
    save(repo)
    write(repo / "art", content)
    assert since(repo) == expected


@pytest.mark.parametrize("was_edited", [False, True], ids=["clean at the save", "edited at the save"])
def test_many_untracked_files_do_not_hide_an_edit(repo, was_edited):
    commit(repo, "App", **{"src/app.py": "1"})
    for number in range(250):
        write(repo / "node_modules" / f"{number:03}", "1")
    write(repo / "src/app.py", "2" if was_edited else "1")
    save(repo)
    assert "Files changed" not in since(repo)
    write(repo / "src/app.py", "3")
    assert since(repo).startswith("- Files changed: src/app.py\n")
    commit(repo, "All of it")
    assert "- Files changed: src/app.py\n" in since(repo)


def test_tracked_files_that_were_left_out_are_not_called_changed(repo):
    names = [f"f{number:03}" for number in range(205)]
    commit(repo, "Many", **dict.fromkeys(names, "1"))
    for name in [*names, "a-draft"]:
        write(repo / name, "2")
    save(repo)
    write(repo / "README", "edited")
    assert since(repo).split("\n") == [
        "- Files changed: README",
        "- Files were only partly compared: the save left out 6 uncommitted files.",
    ]


@pytest.mark.parametrize(
    ("hash_name", "saved_text", "converts_here"),
    [
        pytest.param("sha1", "a\r\nb\r\n", "false", id="CRLF to LF"),
        pytest.param("sha1", "a\nb\n", "true", id="LF to CRLF"),
        pytest.param("sha1", "a\r\nb\r\n", "true", id="CRLF on both"),
        pytest.param("sha256", "a\nb\n", "false", id="SHA-256"),
        pytest.param("sha256", "a\r\nb\r\n", "false", id="SHA-256 and CRLF"),
    ],
)
def test_work_that_was_committed_and_pulled_has_arrived(tmp_path, hash_name, saved_text, converts_here):
    repo, clone = tmp_path / "there", tmp_path / "here"
    git(tmp_path, "init", "-b", "main", f"--object-format={hash_name}", repo)
    git(repo, "config", "core.autocrlf", "input")
    commit(repo, "Start", README="1")
    git(tmp_path, "clone", "-c", f"core.autocrlf={converts_here}", repo, clone)
    write(repo / "draft", saved_text)
    save(repo, project_key="k")
    commit(clone, "Unrelated", draft="other")
    assert "and differs here: draft" in since(clone, project_key="k")
    git(clone, "reset", "--hard", "HEAD~")
    commit(repo, "Draft")
    git(clone, "pull")
    assert "No file's content differs" in since(clone, project_key="k")
    commit(clone, "Go on", draft="more")
    assert since(clone, project_key="k").endswith("- Files changed: draft")


def test_an_edit_of_line_endings_alone_is_a_change(repo):
    write(repo / "draft", "a\n")
    save(repo)
    write(repo / "draft", "a\r\n")
    assert since(repo) == "- Files changed: draft"
