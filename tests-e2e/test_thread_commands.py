"""`threads`, `close`, `export`, `forget`, and `resume` and `history` by thread."""

import json
from pathlib import Path

import pytest

from product import cli, cli_json
from repos import git, make_bare, make_repo, write
from samples import TOKEN, make_checkpoint
from session_handoff_server.forget import forget
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError
from transcripts import ClaudeTranscript
from use_cases import close, export, resume, save


def names(repo, *options):
    return [each["thread"] for each in cli_json("threads", *options, cwd=repo)["threads"]]


def test_threads_lists_open_work_with_its_next_step(repo, home):
    save(repo, thread="old", done=True)
    save(repo, thread="CSV Export", next_step="Add the button.")
    rows = [line.split("\t") for line in cli("threads", cwd=repo).stdout.splitlines()]
    assert [[row[0], *row[2:]] for row in rows] == [
        ["csv-export", "codex", "main", "open", "Add the button."]
    ]
    assert names(repo, "--all") == ["csv-export", "old"]


def test_resume_opens_a_thread_or_a_checkpoint(repo):
    first = save(repo, thread="tax", objective="Add VAT.")
    save(repo, thread="csv", objective="Export.")
    assert cli_json("resume", "Tax", cwd=repo)["checkpoint_id"] == first.checkpoint_id
    assert cli_json("resume", "--checkpoint-id", first.checkpoint_id[-6:], cwd=repo)["thread"] == "tax"
    assert "Open now: `csv`, `tax`." in cli("resume", "typo", cwd=repo, status=1).stderr


def test_close_takes_the_leading_thread_by_default(repo):
    save(repo, thread="tax", objective="Add VAT.")
    save(repo, thread="csv", objective="Export.", constraints=["No new dependencies."])
    assert cli("close", cwd=repo).stdout == "Closed `csv`: Export.\n"
    assert names(repo) == ["tax"]
    closing = cli_json("show", cwd=repo)
    assert (closing["done"], closing["constraints"]) == (True, ["No new dependencies."])
    assert "already closed" in cli("close", "csv", cwd=repo, status=1).stderr


def test_close_ends_unnamed_work_of_another_branch(repo):
    git(repo, "checkout", "-b", "feat")
    handle = save(repo, objective="Feature.").checkpoint_id[-6:]
    git(repo, "checkout", "main")
    kept = save(repo).checkpoint_id[-6:]
    cli("close", handle, cwd=repo)
    assert names(repo) == [kept]


def test_close_only_dismisses_a_session_that_nobody_saved(repo, home):
    work = ClaudeTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py").hit_limit()
    assert cli_json("close", work.id[-6:], cwd=repo)["checkpoint_id"] is None
    result = resume(repo)
    assert (result.found, result.has_unsaved_work) == (False, False)
    work.ask("Also the reduced rate").edit("rates.py")
    assert "Also the reduced rate" in resume(repo).briefing


def test_closing_a_thread_hides_no_other_unsaved_work(repo, home):
    ClaudeTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py").hit_limit()
    save(repo, thread="csv")
    cli("close", "csv", cwd=repo)
    assert "Add VAT to invoices" in resume(repo).briefing


def test_an_export_names_neither_our_tools_nor_local_paths(repo, home):
    save(repo, thread="tax", notes=[f"See {repo}/docs and {home}/rates.csv."], pending=["x" * 9000])
    ClaudeTranscript(home, repo).ask("continue").edit("tax.py").run(f"curl -u {TOKEN} x", 7).hit_limit()
    page = cli("export", "tax", cwd=repo).stdout
    assert page.startswith("# Handoff: tax\n")
    for wanted in ("See ./docs and ~/rates.csv.", "x" * 9000, "Files edited: tax.py"):
        assert wanted in page
    for unwanted in (str(repo), str(home), ".claude", "memory_", "session-handoff", TOKEN):
        assert unwanted not in page


@pytest.mark.parametrize("answer", ["", "n\n"], ids=["no input", "no"])
def test_forget_deletes_nothing_unless_confirmed(repo, answer):
    saved = save(repo)
    assert "--yes" in cli("forget", saved.checkpoint_id, stdin=answer, cwd=repo, status=1).stderr
    assert Path(saved.path).exists()


def test_an_export_needs_some_work_but_no_folder(repo, home, monkeypatch):
    with pytest.raises(HandoffError, match="no work to export"):
        export(repo)
    monkeypatch.chdir(home)
    save(None, project_key="shop")
    assert "Ship the export." in export(None, project_key="shop")


def test_forget_names_a_file_that_it_cannot_delete():
    with pytest.raises(HandoffError, match=r"Cannot delete .*\.yaml"):
        forget(load_config(), make_checkpoint())


def test_forget_refuses_an_empty_id(repo):
    saved = save(repo)
    cli("forget", " ", "--yes", cwd=repo, status=1)
    assert Path(saved.path).exists()


def test_forget_says_where_the_text_still_is(repo):
    first = save(repo, thread="tax", constraints=["The code word is heron."])
    later = save(repo, thread="tax", objective="Other.", state_summary="Other.", next_step="Other.")
    report = cli("forget", first.checkpoint_id[-6:], stdin="y\n", cwd=repo).stdout
    assert not Path(first.path).exists()
    assert f"also in 1 other checkpoint: {later.checkpoint_id}" in report


def test_forgetting_the_closing_checkpoint_warns_that_the_thread_is_open(repo):
    save(repo, thread="tax")
    closing = save(repo, thread="tax", done=True)
    assert "open again" in cli("forget", closing.checkpoint_id, "--yes", cwd=repo).stderr
    assert names(repo) == ["tax"]


@pytest.mark.slow
def test_forget_says_when_the_deletion_is_only_committed(repo, home, tmp_path):
    make_repo(home / ".session-handoff" / "data", remote=make_bare(tmp_path / "remote.git"), empty=True)
    first, second = save(repo), save(repo)
    report = cli_json("forget", first.checkpoint_id, "--yes", cwd=repo)
    assert (report["git_status"], report["also_in"]) == ("committed", [second.checkpoint_id])
    assert "`session-handoff sync` sends it" in cli("forget", second.checkpoint_id, "--yes", cwd=repo).stdout


@pytest.mark.slow
def test_threads_names_the_worktree_of_a_task_that_is_elsewhere(repo, home, tmp_path):
    git(repo, "worktree", "add", "-b", "search", other := tmp_path / "shop-search")
    ClaudeTranscript(home, other, branch="search").ask("Index the titles").edit("index.py").hit_limit()
    assert f"(in {other}) (unsaved) Index the titles" in cli("threads", cwd=repo).stdout


def test_close_fails_if_it_cannot_note_that_a_session_is_dismissed(repo, home):
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").hit_limit()
    write(home / ".session-handoff" / "dismissed", "a file in the folder's place")
    with pytest.raises(HandoffError, match="Cannot write in"):
        close(repo)


def test_forget_pushes_the_deletion(repo, home, tmp_path):
    remote = make_bare(tmp_path / "remote.git")
    make_repo(home / ".session-handoff" / "data", remote=remote, empty=True)
    write(home / ".session-handoff" / "config.yaml", "sync_mode: pull-push")
    gone, kept = save(repo), save(repo)
    assert "Git's history" in cli("forget", gone.checkpoint_id, "--yes", cwd=repo).stdout
    pushed = git(remote, "ls-tree", "-r", "--name-only", "main")
    assert (gone.checkpoint_id in pushed, kept.checkpoint_id in pushed) == (False, True)


@pytest.mark.slow
def test_doctor_says_when_an_upgrade_is_due_until_install_runs(home):
    cli("install", "codex")
    hooks = home / ".codex" / "hooks.json"
    settings = json.loads(hooks.read_text("utf-8"))
    earlier = {"SessionStart": settings["hooks"]["SessionStart"][:1], "Stop": settings["hooks"]["Stop"]}
    write(hooks, json.dumps({"hooks": earlier}))
    assert "an upgrade is due" in cli("doctor", status=1).stdout
    cli("install", "codex")
    assert json.loads(hooks.read_text("utf-8")) == settings
    assert cli_json("doctor")["ok"]


def test_closing_a_session_keeps_the_task_that_only_came_next(repo, home):
    first = ClaudeTranscript(home, repo).ask("Build the CSV export").edit("a.py").hit_limit()
    ClaudeTranscript(home, repo).ask("Fix the tax rounding").edit("b.py").hit_limit()
    cli("close", first.id[-6:], cwd=repo)
    briefing = resume(repo).briefing
    assert ("CSV export" in briefing, "tax rounding" in briefing) == (False, True)


def test_close_refuses_an_empty_name(repo):
    save(repo, thread="tax")
    assert "The name is empty" in cli("close", " ", cwd=repo, status=1).stderr


def test_a_name_that_grows_when_it_is_folded_can_be_closed(repo):
    thread = save(repo, thread="ß" * 60).thread
    assert cli_json("close", cwd=repo)["thread"] == thread


def test_another_projects_tasks_are_listed_and_closed_apart_from_this_folders(home, repo, tmp_path):
    blog = make_repo(tmp_path / "blog")
    key = ("--project-key", save(blog, thread="feed").project_id)
    save(blog, objective="Unnamed")
    shop = save(repo, thread="cart").project_id
    ClaudeTranscript(home, repo).ask("Fix the login").edit("login.py").hit_limit()
    assert len(cli_json("status", *key, cwd=repo)["tasks"]) == 2
    assert len(cli_json("threads", *key, cwd=repo)["threads"]) == 2

    assert cli_json("close", *key, cwd=repo)["objective"] == "Unnamed"
    cli("close", "feed", *key, cwd=repo)
    assert cli_json("status", cwd=blog)["tasks"] == []
    here = cli_json("status", cwd=repo)
    assert (here["project_id"], len(here["tasks"])) == (shop, 2)
