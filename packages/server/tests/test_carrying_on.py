"""Which sessions are told together, which are found at all, and what a save covers."""

from datetime import UTC, datetime, timedelta

import pytest

from repos import commit, git, make_repo
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import backdate, resume, save

pytestmark = pytest.mark.snapshot

BEFORE = "## Before that"


@pytest.fixture(params=[ClaudeTranscript, CodexTranscript])
def session(request, home, repo):
    return lambda cwd=repo, **options: request.param(home, cwd, **options)


def briefing(folder):
    return resume(folder).briefing


def in_full(folder):
    """The sessions that are told in full, without the list of other work."""
    parts = briefing(folder).split("\n## ")
    return "\n".join(part for part in parts if part.startswith("Unsaved work"))


def test_a_session_that_edits_what_another_left_uncommitted_surely_carries_on(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").answer("Done.")
    session().ask("Round each line down").edit("tax.py").hit_limit()
    assert "Add VAT to invoices" in in_full(repo)
    assert BEFORE not in briefing(repo)


def test_the_next_job_after_a_cut_off_leads_and_the_first_follows_it(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    session().ask("Write the rates table").edit("rates.py").hit_limit()
    lead, _, before = briefing(repo).partition(BEFORE)
    assert "Write the rates table" in lead
    assert "Add VAT to invoices" not in lead
    assert "Add VAT to invoices" in before


def test_a_task_survives_a_chain_of_limits_across_clients(home, repo):
    work = ClaudeTranscript(home, repo).ask("Add VAT to invoices").ask("Never change the schema")
    work.edit("tax.py").run("pytest | tail", output="FAILED t.py::test_rounding").hit_limit()
    for writer in (CodexTranscript, ClaudeTranscript) * 6:
        writer(home, repo).ask("continue").hit_limit()
    for fact in ("Add VAT to invoices", "Never change the schema", "test_rounding"):
        assert fact in in_full(repo)


def test_task_one_never_heads_task_five(session, repo):
    for number in range(1, 6):
        session().ask(f"Build the page {number}").edit(f"page{number}.py").answer("Done.")
    assert [number for number in range(1, 6) if f"page {number}" in in_full(repo)] == [5]


def test_a_save_covers_the_work_from_which_it_surely_carried_on(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    save(repo, session_id=session().ask("continue").edit("tax.py").id)
    assert not resume(repo).has_unsaved_work


def test_the_files_that_a_save_names_count_as_its_edits(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    save(repo, files_touched=["tax.py"])
    assert not resume(repo).has_unsaved_work


def test_a_save_of_another_task_hides_nothing(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    save(repo, session_id=session().ask("Fix the logo size").edit("logo.css").id)
    assert "Add VAT to invoices" in briefing(repo)
    assert "Fix the logo size" not in briefing(repo)


def test_a_save_typed_outside_any_agent_covers_the_worktree(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    save(repo, client="cli")
    assert not resume(repo).has_unsaved_work


def test_a_next_step_is_marked_as_older_than_the_work_after_it(session, repo):
    save(repo)
    session().ask("continue").edit("tax.py").hit_limit()
    assert "## Next step (older than the unsaved work)" in briefing(repo)


def test_committed_work_leaves_once_later_work_exists(session, repo):
    session(ago=timedelta(minutes=5)).ask("Add VAT to invoices").edit("tax.py").answer("Done.")
    commit(repo, "Tax", **{"tax.py": "vat"})
    assert "Add VAT to invoices" in briefing(repo)
    session(ago=timedelta(seconds=-2)).ask("Rename the tax module").edit("tax.py").hit_limit()
    assert "Add VAT to invoices" not in briefing(repo)


def test_scripted_runs_do_not_push_out_a_cut_off(session, repo):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    for number in range(8):
        session(scripted=True).ask("Write the daily report").edit(f"report{number}.md").answer("Done.")
    assert "Add VAT to invoices" in in_full(repo)


@pytest.mark.parametrize(
    "turns",
    [
        pytest.param(1, id="questions"),
        pytest.param(3, id="discussions"),
    ],
)
def test_sessions_that_only_talk_do_not_push_out_a_cut_off(session, repo, turns):
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    for _ in range(25):
        talk = session()
        for _ in range(turns):
            talk.ask("How does the cart work?").answer("Like so.")
    assert "Add VAT to invoices" in briefing(repo)


def test_a_checkpoint_dated_tomorrow_hides_no_work(session, repo):
    backdate(save(repo, client="cli"), datetime.now(UTC) + timedelta(days=1))
    session().ask("Add VAT to invoices").edit("tax.py").hit_limit()
    assert "Add VAT to invoices" in in_full(repo)
    assert "a clock is wrong" in briefing(repo)


def test_work_from_a_parent_folder_is_found_from_both(session, tmp_path):
    billing = make_repo(tmp_path / "code" / "billing")
    session(billing.parent).ask("Add VAT to invoices").edit("billing/tax.py").hit_limit()
    assert "Files edited: tax.py" in in_full(billing)
    assert "Files edited: billing/tax.py" in in_full(billing.parent)


def test_an_edit_in_another_worktree_is_found_from_both(session, repo, tmp_path):
    git(repo, "worktree", "add", linked := tmp_path / "linked")
    session().ask("Add VAT to invoices").edit(linked / "tax.py").hit_limit()
    assert f"Files edited: tax.py (in the worktree {linked})" in in_full(repo)
    assert "Files edited: tax.py" in in_full(linked).split("\n")


def test_an_archived_codex_thread_is_found(home, repo):
    CodexTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py").hit_limit()
    (home / ".codex" / "sessions" / "2026" / "01" / "02").rename(home / ".codex" / "archived_sessions")
    assert "Add VAT to invoices" in in_full(repo)
