"""Scenes for the snapshots of what no other scene shows whole: lists, exports, offers and ages."""

from datetime import timedelta

import pytest

import clock
from frozen_machine import NOW, FrozenMachine
from repos import commit, git, write
from samples import TOKEN
from transcripts import WRITERS, ClaudeTranscript, CodexTranscript
from use_cases import close, export, hear, resume, save, save_in, section, threads

pytestmark = pytest.mark.snapshot

EVERY_FIELD = {
    "thread": "csv-export",
    "objective": "Export the orders as CSV.",
    "state_summary": "The writer is done, and the route is not.",
    "next_step": "Add the route.",
    "constraints": ["No new dependencies."],
    "dead_ends": ["Streaming holds the table lock."],
    "notes": ["Test with: make check"],
    "decisions": ["Semicolons, for Excel."],
    "completed": ["The writer"],
    "pending": ["The route", "The button"],
    "validation": ["make check: 12 passed"],
    "files_touched": ["export.py"],
}


def work_until_the_limit(session):
    session.ask("Add the route, and never touch the invoices").plan("Add the route", "pending")
    session.edit("routes.py").run("git commit -m Route", output="[main 1a2b3c4] Route")
    session.answer("The route is in. Shall I add the button too?").ask("yes").edit("button.js")
    return session.run("pytest", 1, f"FAILED test_button - bad token {TOKEN}").hit_limit()


@pytest.fixture
def busy(home, repo):
    """Days of work: a closed thread, a merged one, an unnamed save, an open thread, and an unsaved task."""
    save(repo, thread="typo", objective="Mend the typo.", done=True)
    git(repo, "switch", "-c", "perf")
    commit(repo, "Cache", **{"cache.py": "cache\n"})
    save(repo, thread="perf", objective="Cache the prices.")
    clock.advance(timedelta(days=1))
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "perf", "-m", "Merge")
    git(repo, "switch", "-c", "docs")
    save(repo, objective="Write the manual.", client="cli")
    clock.advance(timedelta(days=1))
    git(repo, "switch", "-c", "login")
    CodexTranscript(home, repo, branch="login").ask("Repair the login form").edit("login.py").hit_limit()
    clock.advance(timedelta(hours=3))
    git(repo, "switch", "main")
    write(repo / "export.py", "export\n")
    session = ClaudeTranscript(home, repo).ask("Export the orders").edit("export.py")
    save_in(session, **EVERY_FIELD)
    clock.advance(timedelta(minutes=20))
    work_until_the_limit(session)
    clock.advance(timedelta(hours=2))


def test_the_list_has_closed_work_only_when_asked(busy, repo):
    names = [each.entry.thread for each in threads(repo)]
    assert (names[0], len(names)) == ("csv-export", 4)
    assert [each.entry.thread for each in threads(repo, closed_too=True)] == [*names, "typo"]


def test_each_listed_piece_of_work_can_be_opened_exported_and_closed(busy, repo):
    for listed in threads(repo):
        name, objective = listed.entry.thread, listed.entry.objective
        assert objective in resume(repo, thread=name).briefing
        assert objective in export(repo, thread=name)
        assert close(repo, thread=name).objective == objective
    assert threads(repo) == []


@pytest.mark.parametrize("max_tokens", [200, 300, 400, 8000])
def test_a_briefing_keeps_to_its_budget(busy, repo, max_tokens):
    assert resume(repo, max_tokens=max_tokens).estimated_tokens <= max_tokens


@pytest.mark.parametrize("auto_resume", ["full", "pointer"])
def test_a_start_names_the_latest_thread_and_its_age(busy, home, repo, auto_resume):
    if auto_resume == "pointer":
        write(home / ".session-handoff" / "config.yaml", "auto_resume: pointer")
    screen = hear(CodexTranscript(home, repo)).screen
    assert "`csv-export`" in screen
    assert "2 hours ago" in screen


@pytest.mark.parametrize("writer", WRITERS)
def test_each_clients_unsaved_work_is_briefed_and_exported_without_its_token(home, repo, writer):
    work_until_the_limit(writer(home, repo))
    clock.advance(timedelta(minutes=5))
    for text in (hear(writer(home, repo)).context, export(repo)):
        assert "never touch the invoices" in text
        assert TOKEN not in text


@pytest.mark.slow
def test_code_on_two_branches_is_offered_until_it_is_applied(a, b):
    a.git("switch", "-c", "vat")
    commit(a.code, "Rates", **{"rates.py": "rates\n"})
    a.sync()
    clock.advance(timedelta(days=1))
    a.git("switch", "main")
    a.write("cart.py")
    a.write("keys.py", f"token = '{TOKEN}'\n")
    a.save(**EVERY_FIELD)
    clock.advance(timedelta(hours=2))
    assert len(b.sync().news) == 2
    assert "`session-handoff apply vat` brings" in b.resume().briefing
    assert b.apply(dry_run=True).startswith("Would apply 1 uncommitted file")
    b.apply()
    b.git("stash")
    b.apply(branch="vat")
    assert "brings" not in b.resume().briefing


@pytest.mark.slow
def test_code_that_could_not_travel_is_mentioned(a, b):
    a.write("keys.py", f"token = '{TOKEN}'\n")
    a.sync()
    with b.active():
        assert "could not travel" in hear(ClaudeTranscript(b.home, b.code)).context


@pytest.mark.slow
def test_a_parcel_with_every_field_is_briefed_the_same_once_it_is_applied(home):
    with clock.stopped(NOW):
        machine = FrozenMachine(home)
        machine.put_parcel()
        shop = machine.clone("shop")
        before = resume(shop, thread="0000a1", max_tokens=8000).briefing
        assert "Use semicolons in the invoice" in section(before, "Unsaved")
        assert "code from another machine" in hear(CodexTranscript(home, shop)).screen
        machine.apply(shop)
        assert section(resume(shop, max_tokens=8000).briefing, "Unsaved") == section(before, "Unsaved")
