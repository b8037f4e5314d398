"""The commands, the hook and the doctor, as a user runs them."""

import json
import os
import subprocess

import pytest

from product import SCRIPT, cli, cli_json, context_of, hook
from repos import git, make_bare, make_repo, posix_only, stand_in, write
from samples import SNAPSHOT, put_checkpoint
from transcripts import ClaudeTranscript


def save(cwd, *arguments, **fields):
    return cli_json("checkpoint", *arguments, stdin=json.dumps(SNAPSHOT | fields), cwd=cwd)


def at_a_terminal(*arguments, typed=b""):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    subprocess.run([SCRIPT, *arguments], stdin=theirs, stdout=theirs, env=env, check=True, timeout=60)
    output = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    return output


def test_history_show_and_projects_serve_pipes_and_scripts(repo, home):
    first = save(repo, dead_ends=["Café cache"])["checkpoint_id"]
    save(repo, objective="Second\x1b[31m goal")
    save(home, "--project-key", "notes", pending=["cafe"])
    listed = cli("history", "--limit", "1", cwd=repo)
    assert listed.stdout.split("\t")[2:] == ["cli", "main", "Second goal\n"]
    assert "raise --limit" in listed.stderr
    assert cli("history", "CAFE", "cache", cwd=repo).stdout.endswith("\tdead_ends: Café cache\n")
    assert len(cli_json("history", "cafe", "--all", cwd=home)["checkpoints"]) == 2
    assert [each["branch"] for each in cli_json("projects")["projects"]] == [None, "main"]
    assert "## Objective\nSecond goal\n" in cli("show", cwd=repo).stdout
    assert cli_json("show", first[-6:], cwd=home)["dead_ends"] == ["Café cache"]


@posix_only
def test_a_terminal_gets_questions_tables_and_rendered_markdown(tmp_path, home):
    assert "Folder for checkpoints" in at_a_terminal("init", typed=b"~/my data\n")
    assert (home / "my data" / "projects").is_dir()
    save(tmp_path, objective="Return [bold]Vec<String> in __init__.py")
    briefing, table = at_a_terminal("resume"), at_a_terminal("history")
    assert "## " not in briefing
    assert "Objective" in table
    assert all("Return [bold]Vec<String> in __init__.py" in output for output in (briefing, table))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["checkpoint"], 1, "it is empty"),
        (["checkpoint", "missing.yaml"], 1, "Cannot read missing.yaml"),
        (["show"], 1, "has no checkpoint"),
        (["sync"], 1, "not a Git repository"),
        (["resume", "--max-tokens", "5"], 2, "--max-tokens"),
        (["forget"], 2, "No such command"),
    ],
)
def test_a_failure_is_one_message_on_stderr_with_its_exit_status(arguments, status, message):
    done = cli(*arguments, status=status)
    assert done.stdout == ""
    assert message in done.stderr


def test_version_and_completion_work():
    assert cli("--version").stdout.startswith("session-handoff 0.")
    words = {
        "_SESSION_HANDOFF_COMPLETE": "complete_bash",
        "COMP_WORDS": "session-handoff res",
        "COMP_CWORD": "1",
    }
    assert cli(env=words).stdout == "resume\n"


def test_init_says_what_it_found_of_git_and_never_runs_git_init(repo):
    report = cli_json("init", "--data-dir", "handoff", cwd=repo)
    assert report["data_repo_path"] == str(repo / "handoff")
    assert "only lies inside the repository" in report["git"]
    assert not (repo / "handoff" / ".git").exists()
    assert "Nothing needed changing" in cli("init").stdout


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "{",
        "[1]",
        '{"hook_event_name": "Later"}',
        '{"hook_event_name": "SessionStart", "source": "clear", "cwd": 7}',
        '{"hook_event_name": "SessionStart", "source": "compact", "cwd": "\\u0000"}',
        '{"hook_event_name": "Stop", "session_id": "..", "transcript_path": "a.jsonl", "context_window": 1}',
    ],
)
def test_the_hook_is_silent_and_exits_0_on_any_input(stdin):
    done = cli("hook", "--stray", stdin=stdin)
    assert done.stdout + done.stderr == ""


def test_the_hook_briefs_at_startup_and_clear_unless_it_is_off_or_misconfigured(repo, home):
    save(repo, project_key="shop")
    for source in ("startup", "clear"):
        answer = hook("SessionStart", repo, source=source)
        assert context_of(answer) + "\n" == cli("resume", cwd=repo).stdout
        assert (
            answer["systemMessage"] == "Session Handoff: loaded a checkpoint saved just now by cli on `main`."
        )
    assert hook("SessionStart", repo, source="resume") == {}
    assert hook("SessionStart", repo, env={"SESSION_HANDOFF_HOOKS": "off"}) == {}
    write(home / ".session-handoff" / "config.yaml", "max_tokens: 1")
    assert "`max_tokens` must be" in hook("SessionStart", repo)["systemMessage"]


def test_the_stop_hook_never_loops_skips_plan_mode_and_starts_afresh_after_a_compaction(repo, home):
    work = ClaudeTranscript(home, repo).edit("a.py").answer("Done.", tokens=200_000)
    session = {"transcript_path": str(work.path), "session_id": work.id}
    assert hook("Stop", repo, stop_hook_active=True, **session) == {}
    assert hook("Stop", repo, permission_mode="plan", **session) == {}
    assert "memory_checkpoint" in context_of(hook("Stop", repo, **session))
    assert hook("Stop", repo, **session) == {}
    hook("SessionStart", repo, source="compact", **session)
    assert hook("Stop", repo, **session) != {}


def failures():
    return {
        check["name"]: check["detail"] for check in cli_json("doctor", status=1)["checks"] if not check["ok"]
    }


def test_the_doctor_passes_a_sound_installation_and_finds_a_bad_config(home):
    cli("install", "claude-code")
    cli("install", "codex")
    assert "starts, and answers a tool call" in cli("doctor").stdout
    write(home / ".session-handoff" / "config.yaml", "nope: 1")
    assert list(failures()) == ["config"]


def test_the_doctor_names_each_fault_with_its_fix(home, tmp_path):
    data = make_repo(
        home / ".session-handoff" / "data", remote=make_bare(tmp_path / "remote.git"), empty=True
    )
    save(tmp_path)
    git(data, "remote", "set-url", "origin", tmp_path / "gone.git")
    damaged = write(put_checkpoint(data), "'")
    (home / ".claude").mkdir()
    cli("install", "codex")
    config = home / ".codex" / "config.toml"
    write(config, config.read_text().replace(os.path.dirname(SCRIPT), "/gone"))
    found = failures()
    assert list(found) == ["files", "remote", "git", "claude-code", "codex"]
    assert str(damaged) in found["files"]
    assert "gone.git" in found["remote"]
    assert found["git"] == "1 commit unpushed. Run `session-handoff sync`."
    assert found["claude-code"].startswith("the server is not registered")
    assert "no longer exists" in found["codex"]


@posix_only
def test_the_doctor_finds_a_set_up_that_is_switched_off_or_cannot_start(home, tmp_path):
    cli("install", "claude-code")
    cli("install", "codex")
    settings, config = home / ".claude" / "settings.json", home / ".codex" / "config.toml"
    write(settings, json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    stand_in(tmp_path / "bin", "session-handoff", "echo 'No Python here' >&2; exit 1")
    write(config, config.read_text().replace(os.path.dirname(SCRIPT), str(tmp_path / "bin")))
    found = failures()
    assert "disableAllHooks" in found["claude-code"]
    assert "No Python here" in found["server"]
    write(config, config.read_text() + "enabled = false\n")
    assert "enabled = false" in failures()["codex"]
