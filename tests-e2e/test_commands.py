"""The commands, the hook and the doctor, as a user runs them."""

import json
import os
import subprocess

import pytest

import use_cases
from product import SCRIPT, cli, cli_json, context_of, hook, in_a_terminal
from repos import git, make_bare, make_repo, posix_only, stand_in, write
from samples import SNAPSHOT, put_checkpoint
from transcripts import ClaudeTranscript, CodexTranscript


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


@pytest.fixture
def first_of_three(repo, home):
    """The first one's id, of two checkpoints in the repository and one in another project."""
    first = use_cases.save(repo, client="cli", dead_ends=["Café cache"])
    use_cases.save(repo, client="cli", objective="Second\x1b[31m goal")
    use_cases.save(home, client="cli", project_key="notes", pending=["cafe"])
    return first.checkpoint_id


def test_history_gives_a_pipe_plain_columns(first_of_three, repo):
    listed = cli("history", "--limit", "1", cwd=repo)
    assert listed.stdout.split("\t")[2:] == ["cli", "main", "Second goal\n"]
    assert "raise --limit" in listed.stderr


def test_history_searches_one_project_or_all(first_of_three, repo, home):
    assert cli("history", "CAFE", "cache", cwd=repo).stdout.endswith("\tdead_ends: Café cache\n")
    assert len(cli_json("history", "cafe", "--all", cwd=home)["checkpoints"]) == 2


@pytest.mark.slow
def test_history_says_when_it_found_only_some_words_or_none(first_of_three, repo):
    partly = cli("history", "cache", "heron", cwd=repo)
    assert partly.stdout.startswith(first_of_three)
    assert "No checkpoint has all the words" in partly.stderr
    nothing = cli("history", "heron", "--since", "7d", cwd=repo)
    assert nothing.stdout == ""
    assert nothing.stderr.endswith("` since 7d.\nNo session was found either.\n")
    assert cli("history", "heron", "--all", cwd=repo).stderr == "No checkpoint matches in any project.\n"


@posix_only
@pytest.mark.slow
def test_history_wraps_a_sessions_words_to_the_terminal(home, repo):
    CodexTranscript(home, repo).ask("Fix the VAT, " + "and round each line " * 9)
    screen = in_a_terminal("history", "vat", answers=[], cwd=repo, env={"COLUMNS": "60"})
    assert "user #1: Fix the VAT" in screen
    assert max(map(len, screen.splitlines())) <= 60


def test_projects_lists_the_latest_first(first_of_three):
    assert [each["branch"] for each in cli_json("projects")["projects"]] == [None, "main"]


@pytest.mark.slow
def test_projects_gives_a_pipe_only_rows(repo):
    empty = cli("projects")
    assert (empty.stdout, empty.stderr) == ("", "No checkpoint is saved yet.\n")
    saved = use_cases.save(repo)
    assert cli("projects").stdout.split("\t")[:2] == [saved.project_id, saved.checkpoint_id]


def test_show_opens_the_newest_or_the_one_named(first_of_three, repo, home):
    assert "## Objective\nSecond goal\n" in cli("show", cwd=repo).stdout
    assert cli_json("show", first_of_three[-6:], cwd=home)["dead_ends"] == ["Café cache"]


def test_checkpoint_saves_to_the_named_project_as_the_cli(home):
    save(home, "--project-key", "notes")
    resumed = use_cases.resume(home, project_key="notes")
    assert (resumed.found, resumed.source_client) == (True, "cli")


@posix_only
@pytest.mark.slow
def test_checkpoint_tells_a_terminal_what_it_waits_for(repo):
    screen = in_a_terminal("checkpoint", answers=[json.dumps(SNAPSHOT), "\x04\x04"], cwd=repo)
    assert "Type a JSON or YAML snapshot" in screen
    assert use_cases.resume(repo).found


@posix_only
def test_init_asks_a_terminal_for_the_folder(home):
    assert "Folder for checkpoints" in at_a_terminal("init", typed=b"~/my data\n")
    assert (home / "my data" / "projects").is_dir()


@posix_only
def test_a_terminal_gets_rendered_output_with_the_text_intact(tmp_path):
    use_cases.save(tmp_path, objective="Return [bold]Vec<String> in __init__.py")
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
        (["history", "--all", "--project-key", "shop"], 2, "--all cannot go with"),
        (["remember"], 2, "No such command"),
    ],
)
def test_a_failure_is_one_message_on_stderr_with_its_exit_status(arguments, status, message):
    done = cli(*arguments, status=status)
    assert done.stdout == ""
    assert message in done.stderr


def test_the_version_is_printed():
    assert cli("--version").stdout.startswith("session-handoff 0.")


def test_a_shell_can_complete_a_command():
    words = {
        "_SESSION_HANDOFF_COMPLETE": "complete_bash",
        "COMP_WORDS": "session-handoff res",
        "COMP_CWORD": "1",
    }
    assert cli(env=words).stdout == "resume\n"


def test_init_only_reports_what_it_found_of_git(repo):
    report = cli_json("init", "--data-dir", "handoff", cwd=repo)
    assert report["data_repo_path"] == str(repo / "handoff")
    assert "only lies inside the repository" in report["git"]
    assert not (repo / "handoff" / ".git").exists()


def test_a_second_init_changes_nothing(repo):
    cli("init", "--data-dir", "handoff", cwd=repo)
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
def test_the_hook_succeeds_silently_on_any_input(stdin):
    done = cli("hook", "--stray", stdin=stdin)
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("source", ["startup", "clear"])
def test_the_hook_briefs_a_fresh_session(repo, source):
    use_cases.save(repo, client="cli", project_key="shop")
    answer = hook("SessionStart", repo, source=source)
    assert context_of(answer) + "\n" == cli("resume", cwd=repo).stdout
    loaded = '"Ship the export.", a checkpoint saved just now by cli on `main`'
    assert answer["systemMessage"] == f"Session Handoff: loaded {loaded}."


def test_the_hook_does_not_brief_a_resumed_session(repo):
    use_cases.save(repo)
    assert hook("SessionStart", repo, source="resume") == {}


def test_the_hook_can_be_switched_off(repo):
    use_cases.save(repo)
    assert hook("SessionStart", repo, env={"SESSION_HANDOFF_HOOKS": "off"}) == {}


def test_the_hook_tells_the_user_of_a_bad_config(repo, home):
    write(home / ".session-handoff" / "config.yaml", "max_tokens: 1")
    assert "`max_tokens` must be" in hook("SessionStart", repo)["systemMessage"]


@pytest.fixture
def long_session(repo, home):
    """The hook's fields for a session that is due a reminder."""
    work = ClaudeTranscript(home, repo).edit("a.py").answer("Done.", tokens=200_000)
    return {"transcript_path": str(work.path), "session_id": work.id}


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param({"stop_hook_active": True}, id="a hook already continued the turn"),
        pytest.param({"permission_mode": "plan"}, id="plan mode"),
    ],
)
def test_the_stop_hook_keeps_its_reminder_for_a_turn_that_may_go_on(repo, long_session, fields):
    assert hook("Stop", repo, **fields, **long_session) == {}
    assert "memory_checkpoint" in context_of(hook("Stop", repo, **long_session))


def test_the_stop_hook_asks_again_only_after_a_compaction(repo, long_session):
    assert hook("Stop", repo, **long_session) != {}
    assert hook("Stop", repo, **long_session) == {}
    hook("SessionStart", repo, source="compact", **long_session)
    assert hook("Stop", repo, **long_session) != {}


def stop_hook(repo, session, *options):
    return cli("hook", *options, stdin=json.dumps({"hook_event_name": "Stop", "cwd": str(repo)} | session))


@pytest.mark.parametrize(
    ("writer", "options", "keys"),
    [
        pytest.param(ClaudeTranscript, ["--client", "claude-code"], {"hookSpecificOutput"}, id="claude-code"),
        pytest.param(CodexTranscript, ["--client", "codex"], {"decision", "reason"}, id="codex"),
        pytest.param(CodexTranscript, ["--client=Codex"], {"decision", "reason"}, id="joined, in any case"),
        pytest.param(CodexTranscript, [], {"decision", "reason"}, id="told by the transcript"),
        pytest.param(ClaudeTranscript, ["--client", "codex"], set(), id="the name outranks the transcript"),
    ],
)
def test_the_hook_answers_as_the_client_that_runs_it(repo, home, writer, options, keys):
    work = writer(home, repo).edit("a.py").answer("Done.", tokens=200_000)
    done = stop_hook(repo, {"transcript_path": str(work.path), "session_id": work.id}, *options)
    assert (set(json.loads(done.stdout or "{}")), done.stderr) == (keys, "")


@pytest.mark.parametrize("name", [["vim"], []], ids=["unknown", "missing"])
def test_a_bad_client_name_is_reported_without_failing_the_turn(repo, long_session, name):
    done = stop_hook(repo, long_session, "--client", *name)
    assert done.stdout == ""
    assert done.stderr.startswith(f"Error: unknown client {''.join(name)!r}. Use one of claude-code, codex")


def failures():
    return {
        check["name"]: check["detail"] for check in cli_json("doctor", status=1)["checks"] if not check["ok"]
    }


@pytest.fixture
def installed(home):
    cli("install", "claude-code")
    cli("install", "codex")


@pytest.mark.slow
def test_the_doctor_passes_a_sound_installation(installed):
    assert "starts, and answers a tool call" in cli("doctor").stdout


@pytest.mark.parametrize("writer", [ClaudeTranscript, CodexTranscript])
@pytest.mark.slow
def test_the_doctor_says_when_most_transcripts_are_not_understood(installed, home, repo, writer):
    writer(home, repo).ask("Add VAT").answer("Done.")
    assert "1 transcript understood" in cli("doctor").stdout
    for _ in range(2):
        writer(home, repo).record("new-prompt").record("new-answer").record("new-ending")
    assert failures()["transcripts"].startswith("2 of ")


def test_a_limit_under_another_installed_account_is_recovered(repo, tmp_path):
    cli("install", "claude-code", env={"CLAUDE_CONFIG_DIR": str(tmp_path / "work" / ".claude")})
    cli("install", "claude-code")
    ClaudeTranscript(tmp_path / "work", repo).ask("Add VAT").edit("tax.py").hit_limit()
    assert "Add VAT" in cli("resume", cwd=repo).stdout


@pytest.mark.slow
def test_the_doctor_finds_a_bad_config(installed, home):
    write(home / ".session-handoff" / "config.yaml", "nope: 1")
    assert list(failures()) == ["config"]


@pytest.mark.slow
def test_the_doctor_names_each_fault_with_its_fix(home, tmp_path):
    data = make_repo(
        home / ".session-handoff" / "data", remote=make_bare(tmp_path / "remote.git"), empty=True
    )
    save(tmp_path)
    write(data.parent / "config.yaml", "auto_push: true")
    git(data, "remote", "set-url", "origin", tmp_path / "gone.git")
    damaged = write(put_checkpoint(data), "'")
    cli("install", "codex")
    config = home / ".codex" / "config.toml"
    write(config, config.read_text().replace(os.path.dirname(SCRIPT), "/gone"))
    found = failures()
    assert list(found) == ["files", "remote", "git", "codex"]
    assert str(damaged) in found["files"]
    assert "gone.git" in found["remote"]
    assert found["git"] == "1 commit unpushed. Run `session-handoff sync`."
    assert "no longer exists" in found["codex"]


@posix_only
@pytest.mark.slow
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


def test_install_names_the_encoding_that_a_file_needs(home):
    write(home / ".codex" / "AGENTS.md", "My rules".encode("utf-16"))
    assert "not saved as UTF-8" in cli("install", "codex", status=1).stderr
