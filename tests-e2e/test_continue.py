"""`continue` as a real command. A script that prints what it was given stands for each client."""

import json
import os
import shlex
import sys
import time

import pytest
import time_machine

from machines import Remotes
from product import cli, cli_json, in_a_terminal
from repos import commit, git, make_repo, posix_only, write
from session_handoff_clients.registry import CLIENTS
from task_scenes import edit, handle, merge, names
from transcripts import WRITERS, ClaudeTranscript, CodexTranscript
from use_cases import close, hear, hear_briefing, save

pytestmark = posix_only

PROGRAM = """#!{python} -S
import json, os, sys
seen = {{"program": os.path.basename(sys.argv[0]), "arguments": sys.argv[1:], "cwd": os.getcwd()}}
print("STARTED", json.dumps(seen | {{"environment": dict(os.environ)}}))
"""


@pytest.fixture(autouse=True)
def programs(home, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    for client in CLIENTS.values():
        write(folder / client.program, PROGRAM.format(python=sys.executable)).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


def started(output):
    return json.loads(output.partition("STARTED")[2] or "null")


def go_on(*arguments, **options):
    return started(cli("continue", *arguments, **options).stdout)


def refusal(*arguments, **options):
    done = cli("continue", *arguments, status=1, **options)
    assert "STARTED" not in done.stdout
    return done.stderr


@pytest.mark.parametrize("writer", WRITERS)
def test_the_started_session_is_briefed_on_the_task_and_belongs_to_it(writer, home, repo):
    save(repo, thread="csv", objective="Export orders")
    save(repo, thread="tax", objective="Round the tax")
    assert go_on("csv", "--in", writer.client, cwd=repo)["arguments"][-1] == "Continue the task `csv`."

    session, second_window = writer(home, repo), writer(home, repo)
    assert "Export orders" in hear_briefing(session, "startup").lead
    assert "Round the tax" in hear_briefing(second_window, "startup").lead
    session.ask("Continue the task `csv`.").answer("Which columns?")
    edit(session, "The date and the total", "export.py").answer("Done.")
    assert names(repo) == ["csv", "tax"]


def test_the_note_serves_neither_another_client_nor_a_clear_nor_a_late_start(home, repo):
    save(repo, thread="csv", objective="Export orders")
    save(repo, thread="tax", objective="Round the tax")
    go_on("csv", "--in", "claude", cwd=repo)
    assert "Round the tax" in hear(CodexTranscript(home, repo)).lead
    assert "Export orders" not in hear(ClaudeTranscript(home, repo), "clear").lead
    with time_machine.travel(time.time() + 600):
        assert "Round the tax" in hear(ClaudeTranscript(home, repo)).lead


def test_the_briefing_comes_though_the_user_has_switched_the_unasked_ones_off(home, repo):
    save(repo, thread="csv", objective="Export orders")
    write(home / ".session-handoff" / "config.yaml", "auto_resume: none\n")
    go_on(cwd=repo)
    assert "Export orders" in hear(CodexTranscript(home, repo)).lead
    assert hear(CodexTranscript(home, repo)).context == ""


def test_after_a_limit_it_takes_another_client_only_on_the_users_word(home, repo):
    session = edit(ClaudeTranscript(home, repo), "Add the button", "views.py").answer("Added.")
    assert go_on(cwd=repo)["program"] == "claude"
    session.ask("Now test it").hit_limit()
    assert "Claude Code stopped at a usage limit. Name the one to start with --in" in refusal(
        "--yes", cwd=repo
    )
    seen = started(in_a_terminal("continue", answers=["9", "cod"], cwd=repo))
    assert (seen["program"], seen["arguments"]) == ("codex", [f"Continue the task `{handle(session)}`."])

    # Our own prompt is no request, so the task keeps its title.
    hear(codex := CodexTranscript(home, repo))
    edit(codex, seen["arguments"][0], "test_views.py").answer("Tested.")
    [task] = cli_json("status", cwd=repo)["tasks"]
    assert (task["objective"], task["source_client"], task["is_saved"]) == ("Add the button", "codex", False)


def test_a_terminal_is_asked_which_task_and_a_pipe_gets_the_lead(repo):
    save(repo, thread="csv")
    save(repo, thread="tax")
    assert go_on(cwd=repo)["arguments"] == ["Continue the task `tax`."]
    screen = in_a_terminal("continue", answers=["2"], cwd=repo)
    assert "Which task? [1]" in screen
    assert started(screen)["arguments"] == ["Continue the task `csv`."]


@pytest.mark.slow
def test_it_goes_to_the_tasks_worktree_from_any_folder(home, repo, tmp_path):
    git(repo, "worktree", "add", "-b", "search", other := tmp_path / "shop-search")
    (other / "api").mkdir()
    save(other / "api", thread="search")
    session = edit(ClaudeTranscript(home, other, branch="search"), "Index the titles", "index.py").answer(
        "Ok."
    )
    save(repo, thread="csv")
    elsewhere = make_repo(tmp_path / "blog")
    for cwd in (home, elsewhere):
        seen = go_on("search", cwd=cwd)
        assert seen["cwd"] == seen["environment"]["PWD"] == str(other / "api")
    assert go_on(handle(session), cwd=repo)["cwd"].startswith(str(other))
    assert go_on(cwd=home)["cwd"] == str(repo)


@pytest.mark.parametrize("name", ['"it\'s";$(touch-pwned)', "--resume", "exec"])
def test_a_name_stays_text(name, repo):
    thread = save(repo, thread=name, objective="--help $(touch pwned) `id`").thread
    seen = go_on("--in", "gemini", "--", "--model", "a b", "--", cwd=repo)
    assert seen["arguments"] == [
        "--prompt-interactive",
        f"Continue the task `{thread}`.",
        "--model",
        "a b",
        "--",
    ]
    assert "PYDANTIC_DISABLE_PLUGINS" not in seen["environment"]
    assert git(repo, "status", "--short") == ""


def test_a_name_that_a_client_would_take_for_a_file_goes_by_its_handle(repo):
    saved = save(repo, thread="@.env")
    assert go_on(cwd=repo)["arguments"] == [f"Continue the task `{saved.checkpoint_id[-6:]}`."]


@pytest.mark.slow
def test_it_asks_before_it_switches_the_branch(repo):
    git(repo, "switch", "-c", "csv")
    commit(repo, "Export", **{"export.py": "rows = []\n"})
    save(repo, thread="csv")
    git(repo, "switch", "main")
    assert "add --yes" in refusal("csv", cwd=repo)
    assert "Would switch" in cli("continue", "csv", "--dry-run", cwd=repo).stdout
    assert started(in_a_terminal("continue", "csv", answers=["n"], cwd=repo)) is None
    write(repo / "README", "Another task's change\n")
    assert "Commit or stash them" in refusal("csv", "--yes", cwd=repo)
    assert git(repo, "branch", "--show-current") == "main"
    git(repo, "restore", ".")
    assert started(in_a_terminal("continue", "csv", answers=[""], cwd=repo))
    assert git(repo, "branch", "--show-current") == "csv"


@pytest.mark.slow
@pytest.mark.parametrize(
    "move", ["switch -c export", "switch -c export, add -A, commit -m Export", "branch -m export"]
)
def test_a_task_that_was_taken_to_a_new_branch_goes_on_there(move, home, repo):
    git(repo, "switch", "-c", "csv")
    edit(ClaudeTranscript(home, repo, branch="csv"), "Export orders", "export.py").answer("Begun.")
    for command in move.split(", "):
        git(repo, *command.split())
    assert go_on(cwd=repo)
    assert git(repo, "branch", "--show-current") == "export"


@pytest.mark.slow
def test_a_task_follows_its_branch_to_a_new_worktree_and_its_latest_work_to_another_clone(home, tmp_path):
    remotes = Remotes(tmp_path)
    first, second = tmp_path / "first", tmp_path / "second"
    for clone in (first, second):
        git(tmp_path, "clone", remotes.code, clone)
    save(second, thread="csv")
    hear(session := ClaudeTranscript(home, first, branch="csv"))
    git(first, "switch", "-c", "csv")
    edit(session, "continue", "export.py").answer("Begun.")
    commit(first, "Export")
    assert go_on("csv", cwd=second)["cwd"] == str(first)
    git(first, "switch", "main")
    git(first, "worktree", "add", tmp_path / "csv", "csv")
    assert go_on("csv", cwd=first)["cwd"] == str(tmp_path / "csv")


@pytest.mark.slow
@pytest.mark.parametrize("branch", ["main", "csv"])
def test_what_another_machine_pushed_arrives_with_the_same_command(branch, tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a"), remotes.machine("b")
    a.git("checkout", "-B", branch)
    commit(a.code, "Export", **{"export.py": "rows = []\n"})
    a.git("push", "origin", branch)
    a.save(thread="csv")
    assert "add --yes" in refusal(cwd=b.code, env=b.env)
    assert go_on("--yes", cwd=b.code, env=b.env)
    assert b.work() == a.work()


@pytest.mark.slow
def test_old_files_in_the_way_of_pushed_commits_are_left_whole_and_the_advice_works(tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a"), remotes.machine("b")
    on_a = {"cwd": a.code, "env": a.env}
    a.git("config", "merge.autoStash", "true")
    a.write("cart.py", "begun\n")
    a.write("new.py")
    a.sync()
    b.apply()
    b.write("cart.py", "finished\n")
    b.git("add", ".")
    b.git("commit", "-m", "Finish")
    b.git("push")
    b.save(thread="cart")

    before, advice = a.work(), refusal("--dry-run", **on_a)
    assert "uncommitted here: cart.py, new.py" in advice
    assert refusal("--yes", **on_a) == advice
    assert a.work() == before
    a.git(*shlex.split(advice.split("`")[-2])[1:])
    assert go_on("--yes", **on_a)
    assert a.work() == b.work()


@pytest.mark.slow
def test_another_tasks_parcel_is_only_mentioned_and_an_applied_task_stays_listed(tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a"), remotes.machine("b")
    on_b = {"cwd": b.code, "env": b.env}
    b.save(thread="docs")
    session = edit(ClaudeTranscript(a.home, a.code), "Rework the cart", "cart.py").answer("Begun.")
    a.sync()
    before, done = b.work(), cli("continue", "docs", **on_b)
    assert started(done.stdout)
    assert "`session-handoff apply main` brings" in done.stderr
    assert b.work() == before

    b.git("switch", "-c", "docs")
    b.git("worktree", "add", b.home / "cart", "main")
    assert go_on(handle(session), "--yes", **on_b)["cwd"] == str(b.home / "cart")
    listed = {each["objective"]: each["worktree"] for each in cli_json("status", **on_b)["tasks"]}
    assert listed["Rework the cart"] == str(b.home / "cart")


@pytest.mark.slow
def test_what_is_missing_gets_a_clear_error(home, repo, programs, tmp_path):
    assert "No work is open here." in refusal(cwd=repo)
    assert "No work is open in any project." in refusal(cwd=home)
    assert "The name is empty" in refusal(" ", cwd=repo)
    git(repo, "worktree", "add", "-b", "search", other := tmp_path / "shop-search")
    save(other, thread="search")
    other.rename(tmp_path / "moved")
    assert f"The worktree {other}, which has `search`, is gone" in refusal("search", "--yes", cwd=repo)
    save(blog := make_repo(tmp_path / "blog"), thread="feed")
    blog.rename(tmp_path / "gone")
    assert "knows no worktree of the project `blog-" in refusal("feed", cwd=home)
    assert "No task is named `cvs`. Open now: `search`." in refusal("cvs", cwd=repo)
    close(repo, thread="search")
    assert "`search` is closed" in refusal("search", cwd=repo)

    save(repo, thread="csv")
    assert "is not one of claude-code, codex" in cli("continue", "--in", "vim", cwd=repo, status=2).stderr
    (programs / "codex").unlink()
    assert "`codex` is not on your PATH" in refusal("--in", "codex", cwd=repo)
    plan = cli("continue", "--in", "codex", "--dry-run", cwd=repo)
    assert "`codex` is not on your PATH" in plan.stderr
    assert "Would start Codex" in plan.stdout
    assert "Codex is not installed here. Name the one to start with --in: claude-code," in refusal(cwd=repo)
    write(programs / "codex", "no program").chmod(0o755)
    assert "Cannot start" in refusal(cwd=repo)


@pytest.mark.slow
def test_on_a_second_machine_one_command_pulls_applies_and_starts(tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a"), remotes.machine("b")
    a.git("switch", "-c", "csv")
    edit(ClaudeTranscript(a.home, a.code, branch="csv"), "Export orders", "export.py").answer("Half done.")
    on_a, on_b = {"cwd": a.code, "env": a.env}, {"cwd": b.code, "env": b.env}
    assert cli_json("status", **on_a)["worktrees"] == {str(a.code): "unsent"}
    a.sync()
    assert "The checkpoints and this project's work are sent." in cli(**on_a).stdout

    before = b.work()
    assert "Would apply 1 uncommitted file" in cli("continue", "--dry-run", **on_b).stdout
    assert "`session-handoff apply` brings" in cli(**on_b).stdout
    assert "add --yes" in refusal(**on_b)
    assert b.work() == before
    b.write("export.py", "mine\n")
    assert "export.py" in refusal("--yes", **on_b)
    (b.code / "export.py").unlink()

    seen = go_on("--yes", cwd=b.home, env=b.env)
    assert (seen["program"], seen["cwd"]) == ("claude", str(b.code))
    assert b.work() == a.work()
    with b.active():
        assert "Export orders" in hear(ClaudeTranscript(b.home, b.code)).lead


def test_a_client_that_came_after_the_install_is_named_with_the_fix(repo):
    save(repo, thread="csv")
    cli("install", "claude-code")
    assert "`session-handoff install codex`" in cli("continue", "--in", "codex", cwd=repo).stderr
    cli("install", "codex")
    assert cli("continue", "--in", "codex", cwd=repo).stderr == ""


@pytest.mark.slow
def test_a_name_that_two_projects_have_is_not_guessed_at(home, repo, tmp_path):
    blog = make_repo(tmp_path / "blog")
    ids = [save(each, thread="search").project_id for each in (repo, blog)]
    advice = refusal("search", "--yes", cwd=home)
    assert all(each in advice for each in ("in several projects", *ids))
    assert go_on("search", cwd=repo)["cwd"] == str(repo)
    assert started(in_a_terminal("continue", "search", answers=["2"], cwd=home))["cwd"] == str(repo)


@pytest.mark.slow
def test_a_task_saved_by_hand_outside_git_starts_the_only_client(programs, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    save(notes, client="cli", thread="essay")
    assert "No client is on record for this task. Name the one" in refusal(cwd=notes)
    for program in programs.iterdir():
        if program.name != "gemini":
            program.unlink()
    seen = go_on(cwd=notes, env={"PATH": str(programs)})
    assert (seen["program"], seen["cwd"]) == ("gemini", str(notes))


@pytest.mark.slow
def test_a_task_whose_branch_was_merged_goes_on_with_what_is_checked_out(repo):
    git(repo, "switch", "-c", "csv")
    commit(repo, "Export", **{"export.py": "rows = []\n"})
    save(repo, thread="csv")
    merge(repo, "csv")
    done = cli("continue", "csv", cwd=repo)
    assert started(done.stdout)
    assert "was on `csv`, but goes on with what is checked out here" in done.stderr
    assert git(repo, "branch", "--show-current") == "main"


@pytest.mark.slow
def test_a_task_on_no_branch_starts_where_it_is(repo):
    git(repo, "switch", "--detach")
    save(repo, thread="csv")
    assert go_on(cwd=repo)["cwd"] == str(repo)
    assert git(repo, "branch", "--show-current") == ""


@pytest.mark.slow
def test_it_does_not_leave_a_branch_in_the_middle_of_a_merge(repo):
    git(repo, "switch", "-c", "csv")
    commit(repo, "Export")
    save(repo, thread="csv")
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "--no-commit", "csv")
    assert "a merge is in progress" in refusal("csv", "--yes", cwd=repo)
    assert git(repo, "branch", "--show-current") == "main"


@pytest.mark.slow
def test_a_branch_that_cannot_be_had_is_named_with_the_cause(tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a", carry_work=False), remotes.machine("b")
    on_b = {"cwd": b.code, "env": b.env}
    a.git("switch", "-c", "csv")
    commit(a.code, "Export", **{"export.py": "rows = []\n"})
    a.save(thread="csv")
    assert "lacks the branch `csv`. Push it from the other machine." in refusal("--yes", **on_b)
    a.git("push", "origin", "csv")
    away = remotes.code.rename(tmp_path / "away.git")
    assert "lacks the branch `csv`. Could not fetch your code" in refusal("--yes", **on_b)
    away.rename(remotes.code)
    assert go_on("--yes", **on_b)
    assert b.work() == a.work()


@pytest.mark.slow
def test_pushed_commits_do_not_overwrite_an_ignored_file(tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a"), remotes.machine("b")
    commit(a.code, "Add settings", **{"local.ini": "theirs\n"})
    a.git("push")
    a.save(thread="settings")
    b.write(".git/info/exclude", "local.ini\n")
    b.write("local.ini", "mine\n")
    before, advice = b.work(), refusal("--yes", cwd=b.code, env=b.env)
    assert "Could not fast-forward `main`" in advice
    assert "local.ini" in advice
    assert b.work() == before


@pytest.mark.slow
def test_no_client_starts_if_it_cannot_be_left_a_note_of_its_task(home, repo):
    save(repo, thread="csv")
    write(home / ".session-handoff" / "next-start", "a file in the folder's place")
    assert "Cannot write in" in refusal(cwd=repo)
