"""Some clients run a hook too early or too late, and one writes parts of its transcript twice."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from session_handoff_server.hooks.answer import _claim_briefing
from transcripts import CopilotTranscript, GeminiTranscript, OpenCodeTranscript
from use_cases import hear, save, told


def test_a_gemini_prompt_that_overtakes_the_start_hook_takes_the_briefing(home, repo):
    save(repo)
    session = GeminiTranscript(home, repo)
    assert "Ship the export" in hear(session, "prompt").context
    assert hear(session, "startup") == ("", "")
    assert hear(session, "prompt") == ("", "")


def test_a_gemini_prompt_after_the_start_hook_is_not_briefed_again(home, repo):
    save(repo)
    session = GeminiTranscript(home, repo)
    assert "Ship the export" in hear(session, "startup").context
    assert hear(session, "prompt") == ("", "")


@pytest.mark.parametrize(("seconds_later", "waits"), [(0.25, [0.75]), (5, []), (-3600, [])])
def test_a_gemini_prompt_waits_only_for_a_briefing_that_is_still_on_its_way(
    home, repo, monkeypatch, seconds_later, waits
):
    save(repo)
    session, started, slept = GeminiTranscript(home, repo), round(time.time()), []
    monkeypatch.setattr(time, "time", lambda: started)
    assert "Ship the export" in hear(session, "startup").context
    monkeypatch.setattr(time, "time", lambda: started + seconds_later)
    monkeypatch.setattr(time, "sleep", slept.append)
    assert hear(session, "prompt") == ("", "")
    assert slept == waits


def test_of_hooks_that_claim_a_briefing_at_once_only_one_wins(home):
    with ThreadPoolExecutor(8) as pool:
        for session_id in map(str, range(20)):
            assert sum(pool.map(_claim_briefing, [session_id] * 8)) == 1


def test_the_turns_that_a_gemini_compaction_keeps_are_told_once(home, repo):
    session = GeminiTranscript(home, repo).ask("Add VAT").edit("tax.py").answer("Added.")
    session.ask("<state_snapshot>A summary.</state_snapshot>")
    session.record("gemini", [{"text": "Got it. Thanks for the additional context!"}])
    session.ask("Add VAT").record("gemini", [{"text": "Added."}])
    session.raw(json.dumps({"$patch": {"removeIds": []}}).encode() + b"\n").ask("Add the rates")
    lines = told(repo)
    assert [lines.count(line) for line in ("Add VAT", "Agent: Added.", "Add the rates")] == [1, 1, 1]


def test_a_reminder_that_gemini_shows_as_the_turns_prompt_does_not_repeat_it(home, repo):
    session = GeminiTranscript(home, repo).ask("Add VAT").edit("tax.py").answer("Added.")
    reminder = "Session Handoff: your edits are in no checkpoint."
    session.record("user", [{"text": reminder}], displayContent=[{"text": "Add VAT"}])
    assert told(repo).count("Add VAT") == 1


def test_the_reminder_waits_for_copilot_to_write_the_end_of_its_turn(home, repo, monkeypatch):
    session = CopilotTranscript(home, repo).ask("Add VAT").edit("tax.py")
    a_minute_ago = time.time() - 60
    os.utime(session.path, (a_minute_ago, a_minute_ago))
    turn_ended = datetime.fromtimestamp(a_minute_ago + 30, UTC).isoformat()
    monkeypatch.setattr(time, "sleep", lambda _: session.answer("Added.", tokens=160_000))
    assert "your edits are in no checkpoint" in hear(session, "stop", timestamp=turn_ended).context


@pytest.mark.parametrize("writer", [GeminiTranscript, OpenCodeTranscript])
@pytest.mark.parametrize("ending", ["hit_limit", "interrupt"])
def test_the_reminder_skips_a_turn_that_was_cut_off_and_comes_after_the_next(home, repo, writer, ending):
    session = writer(home, repo).ask("Add VAT").edit("tax.py").answer("Added.", tokens=160_000).ask("Go on")
    getattr(session, ending)()
    assert hear(session, "stop").context == ""
    session.ask("Try again").answer("Done.", tokens=160_000)
    assert "your edits are in no checkpoint" in hear(session, "stop").context
