"""The bare command, the help and the shell's completion, as real commands."""

from datetime import timedelta

import pytest

from machines import Remotes
from product import cli, cli_json, in_a_terminal
from repos import git, make_repo, posix_only, write
from task_scenes import edit, handle
from transcripts import ClaudeTranscript
from use_cases import hear, save


@posix_only
def test_the_bare_command_fits_one_screen_with_five_tasks(home, repo, tmp_path):
    git(repo, "worktree", "add", "-b", "search", other := tmp_path / "shop-search")
    save(other, thread="search", objective="Search orders")
    save(repo, thread="fix-the-checkout-page-totals", objective="Long " * 40)
    save(repo, thread="缓存", objective="缓存订单" * 30)
    save(repo, thread="tax", objective="Round\x1b[31m the tax")
    session = edit(
        ClaudeTranscript(home, repo, ago=timedelta(minutes=90)), "Fix the login", "login.py"
    ).hit_limit()
    screen = in_a_terminal(answers=[], cwd=repo, env={"COLUMNS": "80"})
    lines = screen.splitlines()
    assert len(lines) <= 24
    assert max(len(line) + sum(letter in "缓存订单" for letter in line) for line in lines) < 80
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in lines[3:8]}
    assert rows["tax"] == "Round the tax main just now saved"
    assert rows["search"] == "Search orders shop-search/ just now saved"
    assert rows[handle(session)] == "Fix the login main 1h ago unsaved"
    assert rows["fix-the-checkout-page-totals"].endswith("… main just now saved")
    assert "Sync is off" in screen


def test_outside_a_project_the_status_has_every_projects_tasks(home, repo, tmp_path):
    assert "No work is open in any project.\nIf Session Handoff has never run" in cli(cwd=home).stdout
    assert not (home / ".session-handoff").exists()
    hear(session := ClaudeTranscript(home, repo))
    edit(session, "Fix the login", "login.py").hit_limit()
    save(blog := make_repo(tmp_path / "blog"), thread="feed", project_key="blog")
    blog.rename(tmp_path / "moved")
    (home / "Downloads").mkdir()
    for cwd in (home, home / "Downloads"):
        tasks = cli_json("status", cwd=cwd)["tasks"]
        assert [(each["thread"], each["project_id"][:4]) for each in tasks] == [
            ("feed", "blog"),
            (handle(session), "shop"),
        ]
    assert "No work is open here." in cli("threads", cwd=home / "Downloads").stderr
    assert "No work is open here." in cli("close", "feed", cwd=home / "Downloads", status=1).stderr


@posix_only
def test_the_status_does_not_ask_the_remote(tmp_path):
    remotes = Remotes(tmp_path)
    a = remotes.machine("a")
    git(a.data, "remote", "set-url", "origin", "ext::touch asked")
    git(a.data, "config", "protocol.ext.allow", "always")
    a.write("export.py")
    a.save(thread="csv")
    (a.data / "asked").unlink()
    shown = cli(cwd=a.code, env=a.env)
    assert "Not sent yet: checkpoints, and the work in ~/shop." in shown.stdout
    assert "was not sent" in shown.stderr
    assert not (a.data / "asked").exists()


@pytest.mark.slow
def test_sent_is_said_of_every_worktree_and_names_what_stayed(tmp_path):
    a = Remotes(tmp_path).machine("a")
    a.git("worktree", "add", "-b", "search", other := a.home / "search")
    write(other / "index.py", "titles = []\n")
    write(other / "id_rsa", "a key\n")
    assert "Not sent yet: the work in ~/search." in cli(cwd=a.code, env=a.env).stdout
    a.sync()
    assert "work are sent. Left behind: id_rsa." in cli(cwd=a.code, env=a.env).stdout


@pytest.mark.slow
def test_the_status_does_not_call_sent_what_stays_here_or_cannot_be_checked(tmp_path):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a", carry_work=False), remotes.machine("b")
    a.write("export.py")
    a.save(thread="csv")
    on_a, on_b = {"cwd": a.code, "env": a.env}, {"cwd": b.code, "env": b.env}
    assert "The checkpoints are sent. The code in ~/shop does not travel." in cli(**on_a).stdout
    git(a.data, "switch", "--detach")
    shown = cli(**on_a)
    assert "Not sent yet: checkpoints." in shown.stdout
    assert "branch" in shown.stderr
    git(a.data, "switch", "-")
    git(a.data, "remote", "remove", "origin")
    assert "Sync is off" in cli(**on_a).stdout

    b.sync()
    assert cli_json("status", **on_b)["worktrees"] == {str(b.code): "sent"}
    b.write(".git/index", "damaged")
    assert cli_json("status", **on_b)["worktrees"] == {str(b.code): "unsent"}


@pytest.mark.slow
def test_a_long_list_says_where_the_rest_is_and_which_client_hit_a_limit(home, repo):
    for number in range(10):
        save(repo, thread=f"task-{number}")
    session = edit(ClaudeTranscript(home, repo), "Fix the login", "login.py").hit_limit()
    shown = cli(cwd=repo).stdout
    assert "task-0" not in shown
    assert "`session-handoff threads` lists 1 older one too." in shown
    assert "task-0" in cli("threads", cwd=repo).stdout
    assert f"Claude Code stopped at a usage limit on `{handle(session)}`." in shown


@pytest.mark.slow
def test_completion_is_silent_about_a_bad_config(home, repo):
    write(home / ".session-handoff" / "config.yaml", "nope: 1")
    asking = {"COMP_WORDS": "session-handoff continue c", "COMP_CWORD": "2"}
    done = cli(cwd=repo, env=asking | {"_SESSION_HANDOFF_COMPLETE": "complete_bash"})
    assert (done.stdout + done.stderr).strip() == ""


def test_plain_task_names_complete_in_the_shell(repo):
    for name in ("csv", "cart", "c$(id)", "tax"):
        save(repo, thread=name)
    for command in ("continue", "close"):
        asking = {"COMP_WORDS": f"session-handoff {command} c", "COMP_CWORD": "2"}
        offered = cli(cwd=repo, env=asking | {"_SESSION_HANDOFF_COMPLETE": "complete_bash"}).stdout
        assert offered.split() == ["cart", "csv"]


def test_the_help_groups_the_commands_and_cuts_no_line():
    shown = cli("--help", env={"COLUMNS": "60"}).stdout
    titles = [line for line in shown.splitlines() if line.endswith(":") and not line.startswith(" ")]
    assert titles == ["Options:", "Every day:", "Second machine:", "Set-up:", "For programs:"]
    assert [line for line in shown.splitlines() if line.endswith("...")] == []


def test_a_renamed_repository_is_pointed_to_its_tasks(repo, tmp_path):
    project_id = save(repo, thread="csv").project_id
    moved = repo.rename(tmp_path / "store")
    assert f"`{project_id}`" in cli(cwd=moved).stderr
    assert f"`{project_id}`" in cli("continue", cwd=moved, status=1).stderr
    assert "csv" in cli("status", "--project-key", project_id, cwd=moved).stdout
