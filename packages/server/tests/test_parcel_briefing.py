"""What a briefing says of another machine's unsaved work."""

from datetime import timedelta

import pytest

from repos import commit
from session_handoff_schema import ResumeArguments
from session_handoff_server.caller import Caller
from session_handoff_server.threads import close, threads
from session_handoff_store.config import load_config
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import hear, save_in

pytestmark = [pytest.mark.slow, pytest.mark.snapshot]

TASK = "Add the reduced VAT rate for books, and never touch the invoices"
OFFER = "`session-handoff apply` brings"


def cut_off_on(machine, **options):
    session = ClaudeTranscript(machine.home, machine.code, **options).ask(TASK).edit("tax.py")
    session.run("pytest", 1, "FAILED test_books - assert 19 == 7").hit_limit()
    machine.write("tax.py")
    machine.sync()
    return session


def start_on(machine, **options):
    session = CodexTranscript(machine.home, machine.code, **options)
    with machine.active():
        return session, hear(session)


@pytest.mark.parametrize("branch", ["main", "vat"])
def test_the_task_leads_on_the_other_machine_with_its_origin_and_the_offer(remotes, a, branch):
    a.git("switch", "-C", branch)
    cut_off_on(a, branch=branch)
    _, heard = start_on(remotes.machine("b", carry_work=False))
    for words in (TASK, "test_books", "cut off by a usage limit", "claude-code transcript on ", OFFER):
        assert words in heard.lead
    assert "Add the reduced VAT" in heard.screen
    assert "session-handoff apply" in heard.screen


def test_the_task_outlives_its_parcel_and_comes_back_with_what_was_added(a, b):
    cut_off_on(a)
    session, _ = start_on(b)
    b.apply()
    session.ask("continue").edit("rates.py").answer("The rates table is half done.").hit_limit()
    b.write("rates.py")

    _, heard = start_on(b)
    assert heard.lead.index(TASK) < heard.lead.index("half done")
    assert OFFER not in heard.context

    b.sync()
    _, heard = start_on(a)
    assert heard.context.count(TASK) == 1
    assert heard.lead.index(TASK) < heard.lead.index("half done")
    assert OFFER in heard.lead
    assert heard.listed == []


def test_a_continue_here_joins_the_carried_task_and_not_older_local_work(a, b):
    CodexTranscript(b.home, b.code, ago=timedelta(hours=3)).ask("Fix the login page").edit(
        "login.py"
    ).hit_limit()
    cut_off_on(a)
    session, _ = start_on(b)
    session.ask("continue").edit("rates.py").hit_limit()
    _, heard = start_on(b)
    assert TASK in heard.lead
    assert "rates.py" in heard.lead
    assert "login" not in heard.lead
    assert "Fix the login page" in heard.listed[0]


def test_unrelated_work_here_is_not_mixed_with_it(a, b):
    cut_off_on(a)
    session, _ = start_on(b)
    session.ask("Rewrite the login page so that it remembers the user's language").edit(
        "login.py"
    ).hit_limit()
    _, heard = start_on(b)
    lead, _, before = heard.context.partition("## Before that")
    assert "Rewrite the login page" in lead
    assert TASK not in lead
    assert TASK in before


def test_unsaved_work_follows_its_checkpoint_until_a_newer_one_exists(a, b):
    with a.active():
        session = ClaudeTranscript(a.home, a.code).ask("Start on VAT")
        save_in(session, thread="vat")
    session.ask(TASK).edit("tax.py").hit_limit()
    a.sync()
    briefing = b.resume().briefing
    assert "thread `vat`" in briefing
    assert TASK in briefing
    b.save(thread="vat")
    assert TASK not in b.resume().briefing


def test_a_save_after_the_apply_settles_the_task(a, b):
    cut_off_on(a)
    b.apply()
    b.save(thread="vat")
    assert TASK not in b.resume().briefing


def test_it_is_listed_and_can_be_closed(a, b):
    cut_off_on(a)
    b.sync()
    with b.active():
        [listed], _ = threads(load_config(), ResumeArguments.parse({}), Caller("cli"))
        assert listed.entry.objective == TASK
        assert close(load_config(), ResumeArguments.parse({}), Caller("cli")).thread == listed.entry.thread
    assert TASK not in b.resume().briefing


def test_this_machines_settings_hold_for_what_arrives(a, b):
    cut_off_on(a)
    b.configure("quote_output: false")
    assert "test_books" not in b.resume().briefing
    b.configure("recover_unsaved: false")
    briefing = b.resume().briefing
    assert TASK not in briefing
    assert OFFER in briefing


def test_another_repository_hears_nothing_of_it(remotes, a, b):
    cut_off_on(a)
    b.git("remote", "set-url", "origin", "git@git.example:team/blog.git")
    commit(b.code, "Another life")
    _, heard = start_on(b)
    assert heard == ("", "")
