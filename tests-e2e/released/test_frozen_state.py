"""Each record that release 0.2.0 kept on a machine still has its effect. `data/README.md` lists them.

Every test runs a second time without its kind of record, to show that the effect comes from there.
"""

from pathlib import Path

import pytest

from frozen_machine import FROZEN
from repos import write
from samples import TOKEN
from session_handoff_schema import parse_checkpoint
from session_handoff_server.sync import failed_sends
from session_handoff_store.config import load_config
from transcripts import ClaudeTranscript, CodexTranscript, CopilotTranscript, GeminiTranscript
from use_cases import hear, resume, save

pytestmark = pytest.mark.parametrize("is_kept", [True, False], ids=["kept", "lost"])

LOGIN, VAT = "Repair the login form", "Add VAT to the prices"
CSV_EXPORT = "20261226T071345663Z-r4e222a4a-w0ac3dd-b0d6e40-953ed1"


@pytest.fixture
def restore(machine, is_kept):
    """Restores the state, and returns a clone. The kind under test is left out if it is lost."""

    def restore(kind, folder="shop"):
        machine.restore_state(without=None if is_kept else kind)
        return machine.sender if folder == "sender" else machine.clone(folder)

    return restore


def test_a_dismissed_session_stays_dismissed(machine, restore, is_kept):
    shop = restore("dismissed")
    machine.session(ClaudeTranscript, "dismissed", shop).ask(LOGIN).edit("login.py").hit_limit()
    assert (LOGIN not in resume(shop).briefing) == is_kept


def test_a_windows_clear_gets_its_own_task(machine, restore, is_kept, monkeypatch):
    shop = restore("windows")
    machine.session(ClaudeTranscript, "left", shop).ask(LOGIN).edit("login.py").answer("Begun.")
    machine.session(ClaudeTranscript, "right", shop).ask(VAT).edit("tax.py").answer("Begun.")
    monkeypatch.setenv("CLAUDE_PID", "101")
    lead = hear(ClaudeTranscript(machine.home, shop), "clear").lead
    assert (LOGIN in lead and VAT not in lead) == is_kept


def test_an_owed_briefing_comes_with_the_next_prompt(machine, restore, is_kept):
    session = machine.session(GeminiTranscript, "owed", restore("owed"), minutes_ago=0).answer("Hello.")
    assert ("csv-export" in hear(session, "prompt").context) == is_kept


def test_a_session_that_has_had_its_briefing_gets_no_second(machine, restore, is_kept):
    session = machine.session(GeminiTranscript, "begun", restore("begun"))
    assert (hear(session, "prompt").context == "") == is_kept


def test_the_rules_are_not_restored_twice_for_one_compaction(machine, restore, is_kept):
    session = machine.session(CopilotTranscript, "compacted", restore("compactions"))
    session.ask("Go").save(CSV_EXPORT).compact().answer("Ok")
    assert ("No new dependencies." not in hear(session, "prompt").context) == is_kept


def test_a_scripted_run_does_not_displace_a_persons_work(machine, restore, is_kept):
    shop = restore("scripted")
    machine.session(ClaudeTranscript, "person", shop).ask(LOGIN).edit("login.py").answer("Begun.")
    machine.session(GeminiTranscript, "scripted", shop).ask(VAT).edit("tax.py").answer("Done.")
    assert (VAT not in hear(CodexTranscript(machine.home, shop)).lead) == is_kept


def test_a_continue_means_the_work_that_the_session_was_briefed_on(machine, restore, is_kept):
    shop = restore("briefed")
    first, second = (machine.session(ClaudeTranscript, name, shop) for name in ("first", "second"))
    first.ask(LOGIN).edit("login.py")
    second.ask(VAT).edit("tax.py")
    first.answer("Begun.")
    second.answer("Begun.")
    machine.session(CodexTranscript, "briefed", shop, minutes_ago=30).ask("continue").edit("x.py").hit_limit()
    assert (LOGIN in hear(CodexTranscript(machine.home, shop)).lead) == is_kept


def test_a_session_is_not_told_the_same_news_again(machine, restore, is_kept):
    shop = restore("told")
    stopped = machine.session(ClaudeTranscript, "told", shop).ask(LOGIN).edit("login.py").hit_limit()
    relief = machine.session(CodexTranscript, "relief", shop, minutes_ago=110)
    relief.ask("continue").edit("login.py").answer("Repaired.")
    assert ("Repaired." not in hear(stopped, "prompt").context) == is_kept


def test_a_session_is_not_reminded_twice_at_one_threshold(machine, restore, is_kept):
    session = machine.session(ClaudeTranscript, "reminded", restore("reminders"))
    session.ask("Go").edit("a.py").answer("Ok", 150_000)
    assert (hear(session, "stop").context == "") == is_kept


def test_the_sessions_of_a_folders_earlier_repository_stay_out(machine, restore, is_kept):
    folder = restore("tenants", "tenant")
    machine.session(ClaudeTranscript, "blog", folder).ask(LOGIN).edit("login.py").hit_limit()
    assert (LOGIN not in resume(folder).briefing) == is_kept


def test_the_transcripts_of_a_second_account_are_found(machine, restore, is_kept):
    shop = restore("homes")
    session = machine.session(ClaudeTranscript, "at work", shop, home=machine.home / "work")
    session.ask(LOGIN).edit("login.py").hit_limit()
    assert (LOGIN in resume(shop).briefing) == is_kept


def test_the_machine_keeps_its_digest(restore, is_kept):
    saved = parse_checkpoint(Path(save(restore("machine")).path).read_bytes())
    assert (saved.workspace.machine == (FROZEN / "state" / "machine").read_text("utf-8")[:16]) == is_kept


def test_the_warning_that_code_stays_is_not_repeated(restore, is_kept):
    shop = restore("code-stays")
    write(shop / "cart.py", "changed\n")
    assert ("stays on this machine" not in " ".join(save(shop, thread="cart").warnings)) == is_kept


def test_a_failed_send_is_still_reported(restore, is_kept):
    sender = restore("senders", "sender")
    for warnings in (resume(sender).warnings, failed_sends(load_config())):
        assert (f"The work in {sender} was not sent" in " ".join(warnings)) == is_kept


def test_a_file_that_was_left_behind_is_not_reported_again(restore, is_kept):
    sender = restore("senders", "sender")
    write(sender / "keys.py", f"token = '{TOKEN}'\n")
    assert ("keys.py" not in " ".join(save(sender, thread="cart").warnings)) == is_kept


def test_an_applied_parcel_is_not_offered_again(machine, restore, is_kept):
    folder = restore("receipts", "applied")
    machine.put_parcel()
    assert ("session-handoff apply" not in resume(folder).briefing) == is_kept


def test_an_applied_parcels_sessions_outlast_it(restore, is_kept):
    briefing = resume(restore("receipts", "applied")).briefing
    assert ("Use semicolons in the invoice" in briefing) == is_kept


def test_an_apply_that_was_stopped_after_its_last_file_is_finished(machine, is_kept):
    machine.put_parcel()
    machine.apply(done := machine.clone("done"))
    halfway = done.rename(machine.home / "halfway")
    machine.put_parcel()
    machine.restore_state(without=None if is_kept else "applying")
    assert machine.apply(halfway).startswith("Applied") == is_kept
