import os
from datetime import UTC, datetime, timedelta

import pytest

from repos import git, write
from session_handoff_clients.registry import CLIENTS
from session_handoff_server.caller import Caller
from session_handoff_server.hooks.answer import answer
from session_handoff_server.hooks.reminder import remind as remind_client
from session_handoff_server.reminder import forget_reminders, remind
from session_handoff_server.session_start import after_compaction, on_start
from session_handoff_store.config import load_config
from snapshots import record
from transcripts import LINE_WRITERS, WRITERS, ClaudeTranscript, CodexTranscript, LegacyCodexTranscript
from use_cases import backdate, hear, hook_input, save, section

pytestmark = pytest.mark.snapshot


def start(folder, **settings):
    injection = on_start(load_config()._replace(**settings), Caller("hook", folder))
    record("start", injection.context, screen=injection.message)
    return injection


def asks(work, window=0, **settings):
    reply = reminder_for(work, window, settings)
    record("end of a turn", reply=reply)
    return reply


def reminder_for(work, window, settings):
    config = load_config()._replace(**settings)
    if work.client in ("claude-code", "codex"):
        return remind(config, session_id=work.id, transcript=str(work.path), window=window)
    client = CLIENTS[work.client]
    reply = remind_client(config, client, client.dialect.read(work.hook_input("stop")))
    return client.dialect.write("turn_ended", reply) if any(reply) else None


def test_with_nothing_to_say_nothing_is_said(repo, home):
    assert start(repo) == start(home) == ("", "")


def test_the_hook_finds_a_keyed_project(repo):
    save(repo, project_key="shop")
    assert start(repo).context.startswith("Handoff for `shop`")


def test_the_hook_stays_under_10000_bytes(repo):
    save(repo, completed=["é" * 100] * 150)
    assert 9000 < len(start(repo, max_tokens=8000).context.encode()) < 10_000


def test_auto_resume_can_be_one_line_or_nothing(repo):
    save(repo)
    [line] = start(repo, auto_resume="pointer").context.split("\n")
    assert "memory_resume" in line
    assert start(repo, auto_resume="none") == ("", "")


@pytest.mark.parametrize("why", ["old", "checked out elsewhere"])
def test_a_doubtful_checkpoint_is_only_listed_but_unsaved_work_is_shown(repo, home, tmp_path, why):
    saved = save(repo)
    if why == "old":
        backdate(saved, datetime.now(UTC) - timedelta(days=15))
    else:
        git(repo, "worktree", "add", repo := tmp_path / "linked")
    assert "Ship the export" in section(start(repo).context, "Other threads")
    ClaudeTranscript(home, repo, branch=git(repo, "branch", "--show-current")).ask("Add VAT").edit("tax.py")
    context = start(repo).context
    assert "## Objective" not in context
    assert "Add VAT" in context


@pytest.mark.parametrize("writer", WRITERS)
def test_an_edit_through_the_shell_is_worth_a_reminder(writer, repo, home):
    assert asks(writer(home, repo).ask("Go").run("sed -i s/a/b/ tax.py").answer("Done.", tokens=150_000))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_save_through_the_shell_leaves_nothing_to_remind_of(writer, repo, home):
    work = writer(home, repo).ask("Go").edit("tax.py").run("session-handoff checkpoint < notes.json")
    assert not asks(work.answer("Saved.", tokens=150_000))


@pytest.mark.parametrize("writer", WRITERS)
def test_after_a_compaction_only_the_sessions_own_rules_come_back(writer, repo, home):
    def injected():
        transcript = CLIENTS[work.client].dialect.read(work.hook_input("stop")).transcript
        injection = after_compaction(load_config(), Caller(work.client, repo, work.id), transcript)
        record("compaction", injection.context, screen=injection.message)
        return injection.context.partition("Session Handoff: a summary")[0].strip()

    work = writer(home, repo).ask("Go")
    own = save(repo, constraints=["No new dependencies."], dead_ends=["Redis."])
    save(repo, constraints=["Another session's."])
    assert injected() == ""
    work.save(own.checkpoint_id)
    assert injected().endswith("\n\n## Constraints\n- No new dependencies.\n\n## Dead ends\n- Redis.")
    assert "Next step" not in injected()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("earlier_turns", "tokens", "is_asked"),
    [
        pytest.param([], 149_000, False, id="below the threshold"),
        pytest.param([149_000], 150_000, True, id="at the threshold"),
        pytest.param([150_000], 160_000, False, id="already asked"),
        pytest.param([150_000, 160_000], 300_000, True, id="at the next multiple"),
        pytest.param([150_000, 300_000], 310_000, False, id="already asked at that multiple"),
        pytest.param([300_000], 20_000, False, id="just compacted"),
        pytest.param([300_000, 20_000], 150_000, True, id="grown again after a compaction"),
    ],
)
def test_the_reminder_asks_once_for_each_threshold_passed(
    writer, repo, home, earlier_turns, tokens, is_asked
):
    work = writer(home, repo).ask("Go").edit("a.py")
    for earlier in earlier_turns:
        asks(work.answer("Ok", earlier))
    assert bool(asks(work.answer("Ok", tokens))) == is_asked


@pytest.fixture(params=WRITERS)
def long_session(request, repo, home):
    """A session that is due a reminder."""
    return request.param(home, repo).ask("Go").edit("a.py").answer("Ok", 150_000)


def test_a_forgotten_reminder_is_given_again(long_session):
    assert asks(long_session)
    forget_reminders(long_session.id)
    assert asks(long_session)


def test_the_reminder_can_be_switched_off(long_session):
    assert not asks(long_session, remind_at_tokens=0)


def test_the_reminder_is_in_the_clients_own_dialect(long_session):
    keys = {"opencode": {"for_model", "for_user"}, "claude-code": {"hookSpecificOutput"}}
    assert set(asks(long_session)) == keys.get(long_session.client, {"decision", "reason"})


@pytest.mark.parametrize("writer", WRITERS)
def test_the_reminder_needs_edits_since_the_sessions_own_last_save(writer, repo, home):
    work = writer(home, repo).ask("Go")
    assert not asks(work.edit(home / "scratch.py").answer("Ok", 200_000))
    assert not asks(work.edit("a.py").save().answer("Ok", 200_000))
    writer(home, repo, parent=work).edit("b.py")
    assert asks(work.save(failed=True).answer("Ok", 200_000))


def test_a_window_that_is_80_percent_full_asks_once(repo, home):
    work = ClaudeTranscript(home, repo).edit("a.py").answer("Ok", 80_000)
    assert not asks(work, window=100_001)
    assert asks(work, window=100_000)
    assert not asks(work, window=100_000)


def test_a_near_usage_limit_asks_once(repo, home):
    work = CodexTranscript(home, repo).edit("a.py")
    assert "usage limit" in asks(work.ask("Go").answer("Ok", used_percent=90))["reason"]
    assert not asks(work.event("token_count", rate_limits={"primary": None}))
    assert not asks(work.answer("Ok", used_percent=95))


def test_the_reminder_waits_until_plan_mode_ends(repo, home):
    work = CodexTranscript(home, repo).edit("a.py")
    assert not asks(work.ask("Plan", mode="plan").answer("Ok", used_percent=90))
    assert asks(work.ask("Go").answer("Ok", used_percent=90))


def test_a_context_that_was_just_compacted_is_not_called_large(long_session):
    assert not asks(long_session.compact())


@pytest.mark.parametrize("long_session", LINE_WRITERS, indirect=True)
def test_one_huge_last_record_does_not_hide_a_large_context(long_session):
    assert asks(long_session.raw(b'{"type":"huge","x":"' + b"x" * 1_000_000 + b'"}\n'))


def test_a_reminder_clears_away_the_state_of_old_sessions(long_session, home):
    folder = home / ".session-handoff" / "reminders"
    old, recent = write(folder / "old.json", "{}"), write(folder / "recent.json", "{}")
    for each in (old, folder):
        os.utime(each, (0, 0))
    assert asks(long_session)
    assert (old.exists(), recent.exists()) == (False, True)


def test_the_hooks_input_may_give_the_windows_size(repo, home):
    work = ClaudeTranscript(home, repo).edit("a.py").answer("Ok", 80_000)
    reply = answer(hook_input("Stop", work, context_window={"context_window_size": 100_000}))
    assert "window is over 80% full" in reply["hookSpecificOutput"]["additionalContext"]


def test_a_prompt_gets_no_answer(long_session, repo):
    save(repo)
    assert hear(long_session, "prompt") == ("", "")


def test_a_bad_config_is_not_reported_at_every_turn(long_session, home):
    write(home / ".session-handoff" / "config.yaml", "max_tokens: 1")
    assert hear(long_session, "stop") == ("", "")


def test_a_reminder_that_cannot_be_remembered_is_not_given(long_session, home):
    write(home / ".session-handoff" / "reminders", "A file is in the folder's place.")
    assert hear(long_session, "stop") == ("", "")


@pytest.mark.parametrize(
    "long_session", [ClaudeTranscript, CodexTranscript, LegacyCodexTranscript], indirect=True
)
def test_without_auto_resume_a_compaction_restores_nothing(long_session, repo, home):
    long_session.save(save(repo, constraints=["No new dependencies."]).checkpoint_id)
    compacted = hook_input("SessionStart", long_session, source="compact")
    assert "No new dependencies." in answer(compacted)["hookSpecificOutput"]["additionalContext"]
    write(home / ".session-handoff" / "config.yaml", "auto_resume: none")
    assert answer(compacted) is None
