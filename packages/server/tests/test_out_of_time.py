"""A start that has no time for old sessions still has the same lead. Each scene begins after old jobs."""

from datetime import timedelta

import pytest

import clock
from repos import commit, git, write
from task_scenes import edit, start_reading_for
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import hear, save, save_in

WANTED, OLD, UNREAD = "Round each line of the invoice", "Write the first page of the manual", "left unread"


@pytest.fixture
def new(home, repo):
    """Begins a session, two hours after the last."""

    def new(writer=ClaudeTranscript, folder=repo, **options):
        clock.advance(timedelta(hours=2))
        return writer(home, folder, **options)

    return new


@pytest.fixture(autouse=True)
def _stopped_clock(home):
    with clock.stopped():
        yield


def wanted(session):
    return edit(session, WANTED, "tax.py").answer("Half of it is done.")


def other(session, name="login.py"):
    return edit(session, f"Something else, which goes into {name}", name).answer("Done.")


def it_is_the_latest(new, repo):
    wanted(new())


def a_question_is_later(new, repo):
    wanted(new())
    new().ask("What does this regex mean?").answer("Digits.")


def a_script_is_later(new, repo):
    wanted(new())
    other(new(scripted=True))


def another_branch_is_later(new, repo):
    wanted(new())
    git(repo, "branch", "login")
    other(new(branch="login"))


def another_folder_is_later(new, repo):
    wanted(new(folder=write(repo / "api" / "tax.py", "").parent))
    other(new(folder=write(repo / "web" / "login.py", "").parent))
    return {"folder": repo / "api"}


def it_is_the_cleared_window(new, repo):
    window = [wanted(new()).id]
    other(new())
    return {"after_clear": True, "window": window}


def it_is_the_only_window(new, repo):
    other(new())
    wanted(new())
    return {"after_clear": True}


def it_left_a_file_that_a_commit_passed_over(new, repo):
    wanted(new(CodexTranscript))
    other(new())
    git(repo, "add", "login.py")
    git(repo, "commit", "-m", "Log in")
    edit(new(), "Make the totals add up too", "tax.py")


def its_subagent_left_a_file(new, repo):
    session = new().ask(WANTED)
    ClaudeTranscript(session.path.parents[3], repo, parent=session).edit("größe.py")
    other(new())
    edit(new(), "Make the totals add up too", "größe.py")


def it_is_continued_with_no_briefing_on_record(new, repo):
    wanted(new())
    new().ask("What does this regex mean?").answer("Digits.")
    edit(new(), "continue", "totals.py")


def it_led_the_briefing_of_a_later_job(new, repo):
    wanted(new()).hit_limit()
    hear(later := new())
    other(later)


def it_went_on_with_the_thread_before_a_later_job(new, repo):
    save(repo, thread="vat")
    wanted(new().open_thread("vat"))
    hear(later := new())
    other(later)


def its_plan_is_carried_out(new, repo):
    new().ask(WANTED).tool("ExitPlanMode", {"plan": "# Rounding"}, None)
    other(new())
    edit(new(), "Implement the following plan:\n# Rounding", "tax.py")


def it_worked_beside_a_save_of_its_thread(new, repo):
    save(repo, thread="vat")
    saver = new().open_thread("vat")
    wanted(new().open_thread("vat"))
    clock.advance(timedelta(hours=2))
    save_in(saver, thread="vat")


def its_thread_was_saved_in_another_worktree(new, repo):
    save(repo, thread="vat")
    wanted(new().open_thread("vat"))
    clock.advance(timedelta(hours=2))
    git(repo, "worktree", "add", "--force", repo.parent / "second", "main")
    save(repo.parent / "second", thread="vat")


@pytest.mark.parametrize(
    "scene",
    [
        it_is_the_latest,
        a_question_is_later,
        a_script_is_later,
        another_branch_is_later,
        another_folder_is_later,
        it_is_the_cleared_window,
        it_is_the_only_window,
        it_left_a_file_that_a_commit_passed_over,
        its_subagent_left_a_file,
        it_is_continued_with_no_briefing_on_record,
        it_led_the_briefing_of_a_later_job,
        it_went_on_with_the_thread_before_a_later_job,
        its_plan_is_carried_out,
        it_worked_beside_a_save_of_its_thread,
        its_thread_was_saved_in_another_worktree,
    ],
)
def test_the_lead_is_the_same(new, repo, scene):
    for number in range(9):
        edit(new(), OLD, f"page{number}.md").answer("Done.")
    commit(repo, "Write the manual")
    options = {"folder": repo} | (scene(new, repo) or {})
    in_a_hurry, at_leisure = (start_reading_for(seconds, **options) for seconds in (0, 600))
    assert in_a_hurry.lead == at_leisure.lead
    assert WANTED in in_a_hurry.lead
    assert UNREAD not in at_leisure.context
    # In these two, nothing tells how far back to look.
    is_unbounded = scene in (its_plan_is_carried_out, its_thread_was_saved_in_another_worktree)
    assert UNREAD in in_a_hurry.context or is_unbounded


def test_each_start_goes_on_where_the_last_stopped(new, repo):
    for name in ("a.py", "b.py", "c.py"):
        other(new(), name)
    start_reading_for(0, repo)
    starts = [start_reading_for(1e-9, repo, at_first_sight=False).context for _ in range(2)]
    assert [("b.py" in each, "a.py" in each, UNREAD in each) for each in starts] == [
        (True, False, True),
        (True, True, False),
    ]


def test_sessions_from_weeks_before_the_latest_are_neither_read_nor_missed(new, repo):
    other(new())
    clock.advance(timedelta(days=20))
    wanted(new())
    assert "login.py" not in start_reading_for(600, repo).context
    assert UNREAD not in start_reading_for(1e-9, repo).context


def test_after_a_clear_in_one_of_two_hidden_windows_no_task_leads(home, repo):
    first = ClaudeTranscript(home, repo).ask("Add VAT")
    second = wanted(ClaudeTranscript(home, repo))
    other(first)
    second.answer("The rest is done too.")
    clock.advance(timedelta(minutes=5))
    assert "loaded no task" in start_reading_for(0, repo, after_clear=True).screen


def test_an_older_session_that_was_read_does_not_pass_for_the_one_before_the_lead(new, repo):
    edit(new(), OLD, "page.md").answer("Done.")
    start_reading_for(0, repo)
    wanted(new()).hit_limit()
    other(new())
    assert WANTED in start_reading_for(1e-9, repo, at_first_sight=False).lead
