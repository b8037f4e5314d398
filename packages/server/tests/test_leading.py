"""Which work a new session is briefed on, and which only gets a line."""

from datetime import UTC, datetime, timedelta

import pytest

from repos import commit, git, make_bare
from session_handoff_server.hooks.answer import answer
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import backdate, hear, hook_input, resume, save

pytestmark = pytest.mark.snapshot

BOTH_CLIENTS = pytest.mark.parametrize("writer", [ClaudeTranscript, CodexTranscript])
MERGES = {
    "merge": [("merge", "--no-ff", "perf", "-m", "Merge")],
    "fast-forward": [("merge", "--ff-only", "perf")],
    "squash": [("merge", "--squash", "perf"), ("commit", "-m", "Squash")],
    "rebase": [("commit", "--allow-empty", "-m", "Other"), ("cherry-pick", "main..perf")],
}


@pytest.fixture
def start(home, repo):
    return lambda folder=repo: hear(ClaudeTranscript(home, folder))


@pytest.fixture
def perf(repo):
    """A branch with two commits and a checkpoint."""
    git(repo, "switch", "-c", "perf")
    commit(repo, "One", **{"cache.py": "one\n"})
    commit(repo, "Two", **{"cache.py": "one\ntwo\n"})
    saved = save(repo, thread="perf", next_step="Force-push and merge.")
    backdate(saved, datetime.now(UTC) - timedelta(minutes=1))


def merge(repo, how):
    git(repo, "switch", "main")
    for command in MERGES[how]:
        git(repo, *command)


@BOTH_CLIENTS
def test_a_task_that_was_cut_off_on_a_new_branch_leads(writer, home, repo, start):
    save(repo, thread="export")
    git(repo, "switch", "-c", "vat")
    writer(home, repo, branch="vat").ask("Add VAT to invoices").edit("tax.py").hit_limit()
    heard, result = start(), resume(repo)
    assert "Add VAT" in heard.screen
    assert "Ship the export" not in heard.lead
    assert "`export`" in heard.listed[0]
    assert result.found
    assert result.briefing.index("Add VAT") < result.briefing.index("Ship the export")


@pytest.mark.parametrize("how", MERGES)
@pytest.mark.parametrize(
    "then",
    [("switch", "-c", "next"), ("branch", "-D", "perf"), ("switch", "perf")],
    ids=["kept", "deleted", "still on it"],
)
def test_merged_work_gets_one_line_that_says_so(perf, repo, start, how, then):
    merge(repo, how)
    git(repo, *then)
    heard, briefing = start(), resume(repo).briefing
    assert "Force-push" not in heard.context
    assert "merged" in heard.listed[0]
    assert "open task" not in heard.screen
    assert "merged" in briefing
    assert "lacks" not in briefing


def test_a_branch_that_was_deleted_unmerged_does_not_lead(perf, repo, start):
    git(repo, "switch", "main")
    git(repo, "branch", "-D", "perf")
    assert "deleted" in start().listed[0]


def test_a_branch_with_a_commit_since_its_merge_still_leads(perf, repo, start):
    merge(repo, "squash")
    git(repo, "switch", "perf")
    commit(repo, "Three", **{"more.py": "three\n"})
    assert "Force-push" in start().lead


def test_a_renamed_branch_is_not_called_deleted(perf, repo, start):
    git(repo, "branch", "-m", "faster")
    lead = start().lead
    assert "Force-push" in lead
    assert "deleted" not in lead


def test_a_default_branch_of_any_name_is_never_called_merged(perf, repo, start, tmp_path):
    git(repo, "remote", "add", "origin", make_bare(tmp_path / "origin"))
    save(repo, thread="perf", next_step="Measure it.")
    commit(repo, "Three")
    git(repo, "push", "origin", "perf")
    git(repo, "remote", "set-head", "origin", "perf")
    git(repo, "switch", "main")
    assert "Measure it." in start().lead


def test_a_branch_without_commits_is_not_called_merged(repo, start):
    git(repo, "switch", "-c", "idea")
    save(repo, thread="idea")
    git(repo, "switch", "main")
    commit(repo, "Other")
    assert "## Next step" in start().lead


def test_a_branch_that_never_reached_this_clone_is_not_called_deleted(repo, start, tmp_path):
    git(tmp_path, "clone", repo, clone := tmp_path / "laptop")
    for each in (repo, clone):
        git(each, "config", "remote.origin.url", "https://example.com/acme/shop.git")
    git(repo, "switch", "-c", "perf")
    commit(repo, "One", **{"cache.py": "one\n"})
    save(repo, thread="perf")
    lead = start(clone).lead
    assert "## Next step" in lead
    assert "deleted" not in lead


@pytest.mark.parametrize("has_keys", [False, True], ids=["one project", "own keys"])
@pytest.mark.parametrize("is_named", [False, True], ids=["unnamed", "named"])
def test_each_folder_of_a_monorepo_keeps_its_own_work(repo, start, has_keys, is_named):
    saved = {}
    for app in ("web", "api"):
        (folder := repo / "apps" / app).mkdir(parents=True)
        names = {"project_key": app if has_keys else None, "thread": app if is_named else None}
        saved[app] = save(folder, objective=f"Ship {app}", **names)
    web = repo / "apps" / "web"
    assert "Ship web" in start(web).screen
    assert resume(web).checkpoint_id == saved["web"].checkpoint_id
    assert save(web).project_id == saved["web"].project_id


def test_a_thread_is_listed_once_however_its_objective_is_worded(repo, start):
    for objective in ("Export", "Export as CSV", "Export orders"):
        save(repo, thread="export", objective=objective)
    assert not start().listed
    save(repo, thread="login")
    [line] = start().listed
    assert line.endswith("Export orders")


def test_closed_work_is_silent_in_the_hook_but_resume_still_finds_it(repo, start):
    save(repo, thread="export")
    save(repo, thread="export", done=True)
    assert start() == ("", "")
    assert "closed" in resume(repo).briefing
    assert save(repo, thread="export").warnings
    assert "`export`" in start().screen


def test_resume_prefers_open_work_to_a_newer_closed_thread(repo):
    save(repo, thread="login")
    save(repo, thread="export", done=True)
    assert resume(repo).thread == "login"


@BOTH_CLIENTS
def test_after_a_holiday_the_last_two_weeks_of_work_are_listed(writer, home, repo, start):
    for name, days in (("ancient", 60), ("export", 40)):
        backdate(save(repo, thread=name), datetime.now(UTC) - timedelta(days=days))
    writer(home, repo, ago=timedelta(days=42)).ask("Add VAT to invoices").edit("tax.py").hit_limit()
    heard = start()
    assert "loaded no task" in heard.screen
    assert ["`export`" in heard.listed[0], "Add VAT" in heard.listed[1]] == [True, True]
    assert "ancient" not in heard.context


@BOTH_CLIENTS
@pytest.mark.parametrize("is_saved", [False, True], ids=["unsaved", "saved"])
def test_a_finished_script_never_displaces_a_persons_work(writer, home, repo, start, is_saved):
    if is_saved:
        save(repo, thread="export")
    else:
        writer(home, repo).ask("Ship the export.").edit("export.py").hit_limit()
    script = writer(home, repo, scripted=True)
    assert "Ship the export" in hear(script).lead
    script.ask("Fix the lint errors").edit("lint.py").answer('{"fixed": 3}')
    assert "lint" not in start().lead
    assert "lint" not in resume(repo).briefing.partition("## Other threads")[0]


@BOTH_CLIENTS
def test_only_a_person_is_reminded_and_their_question_is_not_buried(writer, home, repo):
    def at_turns_end(**kind):
        session = writer(home, repo, **kind).ask("Fix it").edit("a.py").answer("Which one?", 200_000)
        return answer(hook_input("Stop", session))

    assert at_turns_end(scripted=True) is None
    assert "repeat it last" in str(at_turns_end())


@BOTH_CLIENTS
def test_a_session_does_not_carry_on_from_another_folder_of_a_monorepo(writer, home, repo, start):
    for app in ("web", "api"):
        (repo / app).mkdir()
    save(repo / "web", thread="web", objective="Ship web")
    writer(home, repo / "api").ask("Add paging to the orders").edit("x.py").hit_limit()
    lead = start(repo / "api").lead
    assert ("Add paging" in lead, "Ship web" in lead) == (True, False)
