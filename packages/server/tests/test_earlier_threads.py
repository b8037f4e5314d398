"""What a session is told of the thread that it joined, or of the tasks that it came after."""

from task_scenes import edit
from transcript_copilot import CopilotTranscript
from transcripts import ClaudeTranscript
from use_cases import hear, save, save_in, section


def test_of_many_tasks_that_were_cut_off_the_first_and_the_latest_are_told(home, repo):
    save(repo, thread="vat", constraints=["Never touch the ledger"], next_step="Round each line.")
    for number in range(5):
        hear(session := ClaudeTranscript(home, repo))
        edit(session, f"Please build part {number}", f"part{number}.py").hit_limit()
    lead = hear(ClaudeTranscript(home, repo)).lead
    assert [number for number in range(5) if f"part {number}" in lead] == [0, 2, 3, 4]
    assert "Never touch the ledger" in section(lead, "Constraints")
    assert "Round each line." not in lead


def test_after_a_compaction_a_session_gets_the_rules_of_the_thread_that_it_came_after(home, repo):
    save(repo, thread="vat", constraints=["Never touch the ledger"])
    hear(session := ClaudeTranscript(home, repo))
    edit(session, "Now the download button, for admins", "ui.py").compact()
    restored = hear(session, "compact").context
    assert "This session came after the thread `vat`" in restored
    assert "Never touch the ledger" in restored


def test_a_client_that_drops_the_briefing_on_a_resume_gets_the_rules_again(home, repo):
    session = CopilotTranscript(home, repo).ask("Add VAT")
    save_in(session, thread="vat", constraints=["Never touch the ledger"])
    restored = hear(session, "resume").context
    assert "Never touch the ledger" in restored
    assert "Add VAT" not in restored
    session.compact()
    assert hear(session, "resume").context == ""
    assert "Never touch the ledger" in hear(session, "prompt").context


def test_a_session_that_opens_a_thread_from_its_shell_joins_it(home, repo):
    save(repo, thread="vat")
    edit(ClaudeTranscript(home, repo).run("session-handoff resume vat"), "Now round each line", "tax.py")
    lead = hear(ClaudeTranscript(home, repo)).lead
    assert "thread `vat`" in lead
    assert "Before that" not in lead
