from datetime import UTC, datetime, timedelta

import pytest

from repos import git
from session_handoff_server.caller import Caller
from session_handoff_server.reminder import forget_reminders, remind
from session_handoff_server.session_start import after_compaction, on_start
from session_handoff_store.config import load_config
from transcripts import WRITERS, ClaudeTranscript, CodexTranscript
from use_cases import backdate, save


def start(folder, **settings):
    return on_start(load_config()._replace(**settings), Caller("hook", folder))


def asks(work, window=0, **settings):
    config = load_config()._replace(**settings)
    return remind(config, session_id=work.id, transcript=str(work.path), window=window)


def test_with_nothing_to_say_nothing_is_said(repo, home):
    assert start(repo) == start(home) == ("", "")


def test_the_hook_finds_a_keyed_project_and_stays_under_10000_bytes(repo):
    save(repo, project_key="shop", completed=["é" * 100] * 150)
    context = start(repo, max_tokens=8000).context
    assert context.startswith("Handoff for `shop`")
    assert 9000 < len(context.encode()) < 10_000


def test_auto_resume_can_be_one_line_or_nothing(repo):
    save(repo)
    [line] = start(repo, auto_resume="pointer").context.split("\n")
    assert "memory_resume" in line
    assert start(repo, auto_resume="none") == ("", "")


@pytest.mark.parametrize("why", ["old", "checked out elsewhere"])
def test_a_doubtful_checkpoint_gets_a_pointer_but_unsaved_work_is_shown(repo, home, tmp_path, why):
    saved = save(repo)
    if why == "old":
        backdate(saved, datetime.now(UTC) - timedelta(days=15))
    else:
        git(repo, "worktree", "add", repo := tmp_path / "linked")
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    context = start(repo).context
    assert "memory_resume" in context
    assert "Ship the export" not in context
    assert "Add VAT" in context


@pytest.mark.parametrize("writer", WRITERS)
def test_after_a_compaction_only_the_sessions_own_rules_come_back(writer, repo, home):
    def injected():
        return after_compaction(load_config(), Caller("hook", repo, work.id), str(work.path)).context

    work = writer(home, repo).ask("Go")
    own = save(repo, constraints=["No new dependencies."], dead_ends=["Redis."])
    save(repo, constraints=["Another session's."])
    assert injected() == ""
    work.save(own.checkpoint_id)
    assert injected().endswith("\n\n## Constraints\n- No new dependencies.\n\n## Dead ends\n- Redis.")
    assert "Next step" not in injected()


@pytest.mark.parametrize("writer", WRITERS)
def test_the_reminder_asks_once_for_each_multiple_and_afresh_after_a_compaction(writer, repo, home):
    work = writer(home, repo).ask("Go").edit("a.py")
    assert [bool(asks(work.answer("Ok", k * 1000))) for k in (149, 150, 160, 300, 310, 20, 150)] == [
        *(False, True, False, True, False),
        *(False, True),
    ]
    forget_reminders(work.id)
    assert not asks(work, remind_at_tokens=0)
    assert set(asks(work)) == ({"decision", "reason"} if work.client == "codex" else {"hookSpecificOutput"})


@pytest.mark.parametrize("writer", WRITERS)
def test_the_reminder_needs_edits_since_the_sessions_own_last_save(writer, repo, home):
    work = writer(home, repo).ask("Go")
    assert not asks(work.edit(home / "scratch.py").answer("Ok", 200_000))
    assert not asks(work.edit("a.py").save().answer("Ok", 200_000))
    writer(home, repo, parent=work).edit("b.py")
    assert asks(work.save(failed=True).answer("Ok", 200_000))


def test_a_full_window_and_a_near_usage_limit_each_ask_once_but_not_in_plan_mode(repo, home):
    claude = ClaudeTranscript(home, repo).edit("a.py").answer("Ok", 80_000)
    assert [bool(asks(claude, window)) for window in (100_001, 100_000, 100_000)] == [False, True, False]
    codex = CodexTranscript(home, repo).edit("a.py")
    assert not asks(codex.ask("Plan", mode="plan").answer("Ok", used_percent=90))
    assert "usage limit" in asks(codex.ask("Go").answer("Ok", used_percent=90))["reason"]
    assert not asks(codex.event("token_count", rate_limits={"primary": None}))
    assert not asks(codex.answer("Ok", used_percent=95))
