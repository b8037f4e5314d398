"""When Git, a file or a new process fails us, the rest of the answer is still given."""

import os
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from repos import commit, git, posix_only, write
from session_handoff_clients import jsonl
from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_store.config import config_path
from session_handoff_store.errors import HandoffError
from task_scenes import edit, merge
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import close, hear, resume, save, save_in, unsaved


@pytest.fixture
def fail_git(monkeypatch):
    """From the call on, Git only opens a repository, or fails at the commands with this last argument."""
    real = Checkout.git

    def fail_git(only_at=None):
        def ask(self, *arguments, **options):
            if arguments[0] not in ("rev-parse", "remote") and only_at in (None, arguments[-1]):
                raise GitError("Git did not answer in time")
            return real(self, *arguments, **options)

        monkeypatch.setattr(Checkout, "git", ask)

    return fail_git


def test_a_task_of_which_git_can_say_nothing_counts_as_open(home, repo, fail_git):
    git(repo, "worktree", "add", repo.parent / "idle")
    git(repo, "switch", "-c", "vat")
    save(repo, thread="vat")
    edit(CodexTranscript(home, repo, branch="vat").open_thread("vat"), "Round each line", "tax.py")
    git(repo, "switch", "-c", "other")
    commit(repo, "Something else")
    fail_git()
    lead = hear(ClaudeTranscript(home, repo)).lead
    assert "Round each line" in lead
    assert "not checked for changes: Git did not answer in time" in lead


def test_no_nearby_project_is_named_if_git_cannot_say(repo, tmp_path, fail_git):
    save(repo)
    other = repo.rename(tmp_path / "renamed")
    assert "was saved on a commit" in resume(other).briefing
    fail_git()
    assert "was saved on a commit" not in resume(other).briefing


@pytest.mark.slow
def test_a_parcel_is_offered_if_git_cannot_say_whether_its_code_is_here(a, b, fail_git):
    a.write("cart.py")
    a.save()
    b.sync()
    fail_git()
    assert "session-handoff apply" in b.resume().briefing


@pytest.mark.slow
def test_a_parcel_of_a_repository_with_another_remote_is_offered_only_if_its_commits_are_here(a, b, fail_git):
    a.write("cart.py")
    a.save(project_key="shop")
    b.git("remote", "set-url", "origin", "https://example.com/fork.git")
    commit(b.code, "Move on")
    assert "session-handoff apply" in b.resume(project_key="shop").briefing
    fail_git()
    assert "session-handoff apply" not in b.resume(project_key="shop").briefing


def test_a_bare_close_takes_a_task_whose_commits_were_merged_into_this_branch(repo, fail_git):
    git(repo, "switch", "-c", "vat")
    commit(repo, "Add VAT", **{"tax.py": "rate = 1\n"})
    save(repo, thread="vat")
    merge(repo, "vat")
    git(repo, "switch", "-c", "next")
    fail_git(only_at="HEAD")
    with pytest.raises(HandoffError, match="vat"):
        close(repo)
    fail_git(only_at="no command")
    assert close(repo).thread == "vat"


@pytest.mark.parametrize("damage", [("objective: ", "objective: ["), ("created_at: ", "created_at: never ")])
def test_a_damaged_checkpoint_does_not_hide_what_its_session_did_next(home, repo, damage):
    work = edit(ClaudeTranscript(home, repo), "Add VAT", "tax.py")
    with open(save_in(work).path, "r+", encoding="utf-8") as file:
        text = file.read()
        file.seek(0)
        file.write(text.replace(*damage))
    edit(work, "Round each line", "tax.py")
    assert "Round each line" in unsaved(repo)


def test_a_record_from_an_impossible_time_is_skipped(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    work.record("user", message={"content": "From the future"}, timestamp="9999-01-01T00:00:00Z")
    assert "Add VAT" in unsaved(repo)
    assert "From the future" not in unsaved(repo)


def test_subagents_that_are_too_many_to_read_are_owned_up_to(home, repo, monkeypatch):
    monkeypatch.setattr(jsonl, "_SUBAGENT_BYTES", 1)
    work = ClaudeTranscript(home, repo).ask("Add VAT")
    for name in ("tax.py", "rates.py"):
        ClaudeTranscript(home, repo, parent=work).edit(name)
    assert "a part of it was not read" in unsaved(repo)


@posix_only
def test_a_transcript_that_is_a_loop_of_links_costs_only_itself(home, repo):
    loop = ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").path.with_stem("loop")
    os.symlink(loop, loop)
    assert "Add VAT" in unsaved(repo)


@pytest.mark.slow
def test_a_send_or_a_pull_that_cannot_be_started_costs_no_turn(a, monkeypatch):
    with a.active():
        work = ClaudeTranscript(a.home, a.code, ago=timedelta(hours=1)).ask("Add VAT").answer("Done.")
        monkeypatch.setattr(sys, "executable", str(a.home / "no-python"))
        assert hear(work, "prompt") == hear(work, "stop") == ("", "")
        assert "no process could be started" in " ".join(resume(a.code, sync="none").warnings)
        assert not (a.home / ".session-handoff" / "hook-failures").exists()


@pytest.mark.parametrize(
    ("setting", "is_told"), [("auto_resume: none", False), ("recover_unsaved: false", True)]
)
def test_a_save_made_meanwhile_is_told_unless_briefings_are_off(home, repo, setting, is_told):
    hear(work := ClaudeTranscript(home, repo))
    save_in(work.ask("Add VAT"), thread="vat")
    write(config_path(), setting)
    save(repo, thread="vat", next_step="Round each line.")
    assert ("Round each line." in hear(work, "prompt").context) == is_told


@posix_only
def test_a_named_project_is_resumed_though_the_working_folder_is_gone(repo, tmp_path, monkeypatch):
    save(repo, objective="Add VAT")
    (removed := tmp_path / "removed").mkdir()
    monkeypatch.chdir(removed)
    removed.rmdir()
    assert "Add VAT" in resume(removed, project_path=str(repo)).briefing


def test_a_damaged_save_made_meanwhile_is_not_told(home, repo):
    hear(work := ClaudeTranscript(home, repo))
    save_in(work.ask("Add VAT"), thread="vat")
    path = Path(save(repo, thread="vat").path)
    write(path, path.read_text("utf-8").replace("next_step: ", "next_step: ["))
    assert hear(work, "prompt") == ("", "")


def test_unsaved_work_is_recovered_from_a_repository_that_git_cannot_open(home, repo):
    edit(ClaudeTranscript(home, repo), "Add VAT", "tax.py").hit_limit()
    write(repo / ".git" / "config", "[")
    assert "Add VAT" in unsaved(repo)
