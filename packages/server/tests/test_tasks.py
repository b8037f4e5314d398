"""Which task a session belongs to, what a save covers, and what the lists then show."""

import pytest

import task_scenes
from repos import commit, git, write
from session_handoff_server import save as saving
from session_handoff_store.errors import HandoffError
from task_scenes import CSV, LOGIN, WRITER_CASES, edit, handle, merge, names, titles
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import close, hear, resume, save, save_in

begin = task_scenes.begin
RULE = "Never touch db.py."
every_writer = pytest.mark.parametrize("writer", WRITER_CASES)


@every_writer
def test_a_different_job_after_a_clear_is_a_task_of_its_own(begin, repo, writer):
    first, _ = begin(writer)
    save_in(edit(first, CSV, "export.py"), thread="csv-export", objective=CSV, constraints=[RULE])
    second, _ = begin(writer, "clear")
    edit(second, LOGIN, "login.py").answer("Begun.")
    third, heard = begin(writer, "clear")
    assert heard.screen.index(LOGIN) < heard.screen.index("came after `csv-export`")
    assert heard.context.index(LOGIN) < heard.context.index("## Before that") < heard.context.index(RULE)
    assert "If this continues `csv-export`, save under that name." in heard.context
    assert f"`{handle(second)}`" in heard.context
    assert titles(repo) == [LOGIN, CSV]

    third.ask("Finish the login fix")
    assert save_in(third, thread="login", covers=[handle(second)]).carried == []
    assert names(repo) == ["login", "csv-export"]


@every_writer
def test_nothing_is_open_after_a_limit_a_relief_and_a_last_save(begin, repo, writer):
    first, _ = begin(ClaudeTranscript if writer.client == "codex" else writer)
    save_in(edit(first, CSV, "export.py"), thread="csv-export", objective=CSV)
    first.ask("Now quote the commas").hit_limit()
    relief, _ = begin(writer if writer.client == "codex" else CodexTranscript, window="102")
    edit(relief, "continue", "quoting.py").answer("Commas are quoted.")
    assert names(repo) == ["csv-export"]
    assert "Commas are quoted." in hear(first, "prompt").context
    save_in(first.ask("Wrap it up"), thread="csv-export", objective=CSV, done=True)
    assert names(repo) == []
    assert begin(writer)[1] == ("", "")


@every_writer
@pytest.mark.parametrize("has_draft", [False, True])
def test_a_merged_task_gets_one_line_after_a_clear_unless_it_has_a_draft(begin, repo, writer, has_draft):
    git(repo, "switch", "-c", "csv")
    session, _ = begin(writer)
    edit(session, CSV, "export.py")
    commit(repo, "Export")
    if has_draft:
        write(repo / "draft.md", "A draft")
    save_in(session, thread="csv-export", objective=CSV, next_step="Open a PR")
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "-m", "Merge", "csv")
    heard = begin(writer, "clear")[1]
    assert ("Open a PR" in heard.context) == has_draft
    assert ["since merged" in line for line in heard.listed] == ([] if has_draft else [True])


@every_writer
def test_a_task_is_called_by_its_first_real_request(begin, repo, writer):
    edit(begin(writer)[0].ask("hi").answer("Hello."), CSV, "export.py").answer("Begun.")
    assert titles(repo) == [CSV]
    assert f'"{CSV}"' in begin()[1].screen


@pytest.mark.parametrize("is_named", [False, True])
def test_after_a_merge_close_closes_what_resume_shows(repo, is_named):
    save(repo, objective="Work on main", **({"thread": "old"} if is_named else {}))
    git(repo, "switch", "-c", "feat")
    commit(repo, "Begin", **{"feat.py": "1\n"})
    save(repo, objective="Work on feat", **({"thread": "new"} if is_named else {}))
    merge(repo, "feat")
    assert "## Objective\nWork on feat" in resume(repo).briefing
    assert close(repo).objective == "Work on feat"
    assert titles(repo) == ["Work on main"]


def test_a_bare_close_leaves_another_branchs_task_and_names_it(repo):
    git(repo, "switch", "-c", "feat")
    commit(repo, "Begin", **{"feat.py": "1\n"})
    save(repo, thread="search")
    git(repo, "switch", "main")
    assert resume(repo).thread == "search"
    with pytest.raises(HandoffError, match="Name the one to close: `search`"):
        close(repo)
    assert close(repo, thread="search").thread == "search"


def test_scripted_pings_that_hit_the_same_limit_are_not_the_users_words(begin, repo):
    session, _ = begin()
    edit(session, CSV, "export.py").hit_limit()
    for request in ("Summarise this ping", "Rate this ping", "ok"):
        begin(window="102", scripted=True)[0].ask(request).hit_limit()
    assert hear(session, "prompt").context == ""
    heard = begin(window="103")[1]
    assert CSV in heard.screen
    assert "this ping" not in heard.lead
    assert len(heard.listed) <= 1
    assert titles(repo) == [CSV]


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_an_sdk_job_leads_only_if_it_was_cut_off_after_editing(begin, home, repo, is_cut_off):
    edit(begin()[0], CSV, "export.py").answer("Begun.")
    job = ClaudeTranscript(home, repo, scripted=True)
    edit(job, "Update the changelog", "CHANGES.md")
    job.hit_limit() if is_cut_off else job.answer("Updated.")
    job.path.write_text(job.path.read_text().replace("sdk-cli", "sdk-py"))
    assert ("changelog" if is_cut_off else CSV) in begin()[1].screen
    assert sorted(titles(repo)) == [CSV, "Update the changelog"]


@every_writer
@pytest.mark.parametrize("is_taken_along", [False, True])
def test_a_new_branch_lists_the_old_task_unless_its_files_came_along(begin, repo, writer, is_taken_along):
    git(repo, "switch", "-c", "csv")
    save_in(edit(begin(writer)[0], CSV, "export.py"), thread="csv-export", objective=CSV)
    if not is_taken_along:
        commit(repo, "Export")
    git(repo, "switch", "-c", "login", "main")
    heard = begin(writer)[1]
    assert (CSV in heard.lead) == is_taken_along
    assert [CSV in line for line in heard.listed] == ([] if is_taken_along else [True])


def test_what_a_save_covers_is_covered_on_the_machine_where_it_was_done(a, b):
    export = edit(ClaudeTranscript(a.home, a.code), CSV, "export.py").hit_limit()
    login = edit(ClaudeTranscript(a.home, a.code), LOGIN, "login.py").hit_limit()
    a.sync()
    assert f"`{handle(export)}`" in b.resume().briefing
    assert b.save(thread="csv", covers=[handle(export)], done=True).warnings == []
    a.sync()
    for machine in (a, b):
        with machine.active():
            assert names(machine.code) == [handle(login)]


def test_a_save_covers_another_machines_session_only_as_far_as_it_was_sent(a, b):
    export = edit(ClaudeTranscript(a.home, a.code), CSV, "export.py").answer("Done.")
    a.sync()
    b.resume()
    edit(export, "Refunds must be negative in the export", "refunds.py").hit_limit()
    b.save(thread="csv", covers=[handle(export)])
    a.sync()
    for machine in (a, b):
        unsaved = machine.resume().briefing.partition("## Unsaved work")[2]
        assert "Refunds must be negative" in unsaved
    assert CSV not in a.resume().briefing.partition("## Unsaved work")[2]


@pytest.mark.parametrize("step", ["gather", "covered_sessions"])
def test_a_fault_in_the_look_at_sessions_does_not_fail_a_save(repo, monkeypatch, step):
    save(repo, thread="csv", constraints=[RULE])
    monkeypatch.setattr(saving, step, lambda *_, **__: 1 / 0)
    saved = save(repo, thread="csv", covers=["abc123"])
    assert saved.carried == [RULE]
    assert ["ZeroDivisionError" in each for each in saved.warnings] == [True]
    assert resume(repo).checkpoint_id == saved.checkpoint_id


@pytest.mark.parametrize("rules", [[], [RULE]])
def test_a_save_that_closes_a_thread_says_where_lasting_rules_belong(repo, rules):
    assert "AGENTS.md" not in str(save(repo, thread="csv", constraints=rules).warnings)
    warnings = save(repo, thread="csv", done=True).warnings
    assert ["AGENTS.md" in each and "CLAUDE.md" in each for each in warnings] == [True] * len(rules)


def test_a_greeting_and_its_answer_are_no_question(home, repo):
    ClaudeTranscript(home, repo).ask("hello there").answer("Hello.")
    assert hear(ClaudeTranscript(home, repo)).screen == ""
