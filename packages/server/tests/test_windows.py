"""What a window is given after a clear, and a session after a compaction."""

import pytest

from repos import commit
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import hear, save, save_in

pytestmark = pytest.mark.snapshot

LEFT, RIGHT = "101", "102"
EXPORT, LOGIN = "Build the CSV export", "Repair the login form"
BOTH_CLIENTS = pytest.mark.parametrize("writer", [ClaudeTranscript, CodexTranscript])


@pytest.fixture
def begin(home, repo, monkeypatch):
    """Starts a session in a window, and returns it with what it was told."""

    def begin(window, source="startup", writer=ClaudeTranscript):
        monkeypatch.setenv("CLAUDE_PID", window)
        session = writer(home, repo)
        return session, hear(session, source)

    return begin


def work_on(session, task, kept="unsaved"):
    name = task.split()[-1]
    session.ask(task).edit(f"{name}.py").answer("That is the first part.")
    if kept != "unsaved":
        save_in(session, objective=task, **({"thread": name} if kept == "named" else {}))


@pytest.mark.parametrize("left_kept", ["unsaved", "unnamed", "named"])
@pytest.mark.parametrize("right_kept", ["unsaved", "unnamed", "named"])
def test_each_of_two_windows_gets_its_own_task_at_every_clear(begin, left_kept, right_kept):
    (left, _), (right, _) = begin(LEFT), begin(RIGHT)
    work_on(left, EXPORT, left_kept)
    work_on(right, LOGIN, right_kept)
    for window, own, other in [(LEFT, EXPORT, LOGIN), (RIGHT, LOGIN, EXPORT)] * 2:
        _, heard = begin(window, "clear")
        assert own in heard.lead
        assert own in heard.screen
        assert other not in heard.lead


@pytest.mark.parametrize("right_kept", ["unsaved", "named"])
def test_a_window_that_opened_after_anothers_limit_does_not_lend_it_its_task(begin, right_kept):
    begin(LEFT)[0].ask(EXPORT).edit("export.py").hit_limit()
    work_on(begin(RIGHT)[0], LOGIN, right_kept)
    heard = begin(LEFT, "clear")[1]
    assert EXPORT in heard.screen
    assert LOGIN not in heard.screen


def test_a_clear_gives_the_newest_state_of_the_windows_thread(begin, repo):
    work_on(begin(LEFT)[0], EXPORT, "named")
    save(repo, thread="export", next_step="Quote the commas.")
    save(repo, thread="login", objective=LOGIN)
    assert "Quote the commas." in begin(LEFT, "clear")[1].lead


def test_a_new_window_with_an_old_process_id_has_no_past(begin):
    work_on(begin(LEFT)[0], EXPORT, "named")
    work_on(begin(RIGHT)[0], LOGIN, "named")
    begin(LEFT)
    assert LOGIN in begin(LEFT, "clear")[1].screen


@BOTH_CLIENTS
def test_after_a_windows_task_is_closed_nothing_leads_and_it_is_never_named(begin, repo, writer):
    save(repo, thread="login", objective=LOGIN)
    session, _ = begin(LEFT, writer=writer)
    work_on(session, EXPORT, "named")
    save_in(session.ask("Wrap it up").edit("export.py"), thread="export", objective=EXPORT, done=True)
    heard = begin(LEFT, "clear", writer)[1]
    assert "loaded no task" in heard.screen
    assert LOGIN in heard.listed[0]
    assert "export" not in heard.context + begin(RIGHT, writer=writer)[1].context


@pytest.mark.parametrize("kept", ["unsaved", "named"])
def test_hidden_windows_that_worked_side_by_side_get_only_the_list(begin, kept):
    left, right = (begin("", writer=CodexTranscript)[0] for _ in range(2))
    left.ask(EXPORT)
    work_on(right, LOGIN, kept)
    work_on(left, EXPORT, kept)
    heard = begin("", "clear", CodexTranscript)[1]
    assert "open it with memory_resume" in heard.lead
    assert [EXPORT in heard.listed[0], LOGIN in heard.listed[1]] == [True, True]


@BOTH_CLIENTS
def test_five_unsaved_tasks_in_a_row_neither_mix_nor_pile_up(begin, repo, writer):
    session, _ = begin(LEFT, writer=writer)
    for number in range(5):
        session.ask(f"Please do task {number}").edit("app.py").answer("Done.")
        commit(repo, "Work", **{"app.py": str(number)})
        session, heard = begin(LEFT, "clear", writer)
        assert [n for n in range(5) if f"task {n}" in heard.context] == [number]


def test_finished_tasks_that_were_not_committed_are_listed_apart(begin):
    session, _ = begin(LEFT)
    for number in range(3):
        work_on(session, f"Please do task {number}")
        session, heard = begin(LEFT, "clear")
        assert [n for n in range(3) if f"task {n}" in heard.lead] == [number]
        assert len(heard.listed) == number


@BOTH_CLIENTS
@pytest.mark.parametrize("tie", ["saved", "opened", "edited", "continued", "opened after another save"])
def test_a_compaction_restores_the_rules_of_the_sessions_thread(begin, repo, writer, tie):
    save(repo, thread="export", constraints=["Never touch db.py."], files_touched=["export.py"])
    session, _ = begin(LEFT, writer=writer)
    session.ask("continue" if tie == "continued" else "Now for the next part")
    if tie == "saved":
        save_in(session, thread="export")
    if tie == "opened after another save":
        save_in(session, thread="docs", constraints=["Another task's rule."])
    if tie.startswith("opened"):
        session.open_thread("Export")
    session.edit("export.py" if tie == "edited" else "other.py").compact()
    save(repo, thread="login", constraints=["Another task's rule."])
    context = hear(session, "compact").context
    assert "`export`" in context
    assert "Never touch db.py." in context
    assert "Another task's rule." not in context
    assert "This session carries on" in context
