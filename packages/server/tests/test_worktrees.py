"""Work in another worktree, in one that is gone, or in a project below the session's folder."""

import json

import pytest

from repos import commit, git, make_repo
from session_handoff_clients.registry import CLIENTS
from session_handoff_gitsync.checkout import Checkout
from session_handoff_server import session_start
from session_handoff_server.caller import Caller
from session_handoff_store.config import load_config
from task_scenes import WRITER_CASES
from transcripts import ClaudeTranscript, CodexTranscript
from use_cases import close, hear, resume, save, save_in, section, threads

EVERY_CLIENT = pytest.mark.parametrize("writer", WRITER_CASES)


def add_worktree(repo, path, *options):
    git(repo, "worktree", "add", *options, path)
    return path


@pytest.fixture
def search(repo, tmp_path):
    return add_worktree(repo, tmp_path / "search")


@EVERY_CLIENT
@pytest.mark.parametrize("place", [".claude/worktrees/tax", "../tax"])
def test_a_limit_in_another_worktree_is_listed_and_opens_and_closes_by_its_handle(writer, place, home, repo):
    tax = add_worktree(repo, (repo / place).resolve())
    writer(home, tax).ask("Add VAT to invoices").edit("tax.py").hit_limit()
    heard, asked, [listed] = hear(ClaudeTranscript(home, repo)), resume(repo), threads(repo)
    assert "Add VAT" not in heard.lead
    assert f"in the worktree {tax}, unsaved" in heard.listed[0]
    assert "## Unsaved work" not in asked.briefing
    assert asked.threads == [listed.entry]
    assert (listed.entry.worktree, listed.entry.objective) == (str(tax), "Add VAT to invoices")
    assert threads(tax)[0].entry == listed.entry.model_copy(update={"worktree": None})

    opened = resume(repo, thread=listed.entry.thread)
    assert f"files are in the worktree {tax}." in opened.briefing
    assert "Files edited: tax.py" in opened.briefing.split("\n")
    assert opened.threads == []
    close(repo, thread=listed.entry.thread)
    assert threads(repo) == threads(tax) == []


def test_a_save_covers_a_task_of_another_worktree_only_if_it_says_so(home, repo, search):
    CodexTranscript(home, search).ask("Index the titles").edit("index.py").hit_limit()
    save(repo, client="cli", thread="export")
    [handle] = [each.entry.thread for each in threads(repo) if each.entry.worktree]
    save(repo, thread="search", covers=[handle])
    assert [each.entry.thread for each in threads(search)] == ["search", "export"]


def test_a_thread_is_compared_with_its_own_worktree(repo, search):
    (search / "index.py").write_text("draft\n")
    saved = save(search, thread="search")
    commit(repo, "Work on main", other="1")
    assert threads(repo)[0].entry.worktree == str(search)
    for how in ({"thread": "search"}, {"checkpoint_id": saved.checkpoint_id}, {}):
        briefing = resume(repo, **how).briefing
        assert f"files are in the worktree {search}." in briefing
        assert "The code is unchanged" in section(briefing, "Since this checkpoint")
    commit(search, "Index the titles", **{"index.py": "done\n"})
    assert "1 commit since, newest first: Index the titles" in resume(repo, thread="search").briefing


def test_a_thread_that_went_on_unsaved_in_another_worktree_is_one_task(home, repo, search):
    save(repo, thread="search")
    work = ClaudeTranscript(home, search, branch="search").ask("Index the titles").open_thread("search")
    work.edit("index.py").hit_limit()
    assert [(each.entry.thread, each.entry.worktree) for each in threads(repo)] == [("search", str(search))]
    assert "Then asked: Index the titles" in hear(ClaudeTranscript(home, repo)).listed[0]
    assert "Index the titles" in section(resume(repo, thread="search").briefing, "Unsaved work")
    close(repo)
    assert threads(repo) == []


def test_a_session_that_worked_in_two_worktrees_is_listed_once(home, repo, search):
    ClaudeTranscript(home, repo).ask("Index the titles").edit(search / "index.py").hit_limit()
    assert len(threads(repo)) == len(threads(search)) == 1


def test_worktrees_without_a_branch_do_not_lead_in_each_other(home, repo, tmp_path):
    one, other = (add_worktree(repo, tmp_path / name, "--detach") for name in ("one", "other"))
    save(one, thread="export")
    for folder in (repo, other):
        assert f"in the worktree {one}" in hear(ClaudeTranscript(home, folder)).listed[0]
    assert "thread `export`" in hear(ClaudeTranscript(home, one)).lead


def test_a_start_opens_no_idle_worktree_and_bounds_what_it_reads_elsewhere(home, repo, search, monkeypatch):
    idle, opened, real_init = add_worktree(repo, repo.parent / "idle"), [], Checkout.__init__

    def init(self, root, **options):
        opened.append(root)
        real_init(self, root, **options)

    monkeypatch.setattr(Checkout, "__init__", init)
    monkeypatch.setattr(session_start, "_READING_SECONDS", 1e-9)
    for request in ("Index the titles", "Rank the results"):
        ClaudeTranscript(home, search).ask(request).edit(f"{request}.py").hit_limit()
    first, second = (hear(ClaudeTranscript(home, repo)).context for _ in range(2))
    assert "Rank the results" in first
    assert "Index the titles" not in first
    assert "older work may be missing" in first
    assert "Index the titles" in second
    assert repo in opened
    assert idle not in opened


@EVERY_CLIENT
def test_a_window_that_saved_to_a_project_below_its_folder_gets_that_task(writer, home, tmp_path):
    (code := tmp_path / "code").mkdir()
    billing = make_repo(code / "billing")
    work = writer(home, code).ask("Add VAT").edit("billing/tax.py")
    save_in(work, thread="vat", project_path=str(billing))
    save(billing, thread="vat", next_step="Round each line.")

    def after_clear():
        caller = Caller(work.client, code)
        config = load_config()
        return session_start.on_start(config, caller, after_clear=True, window=[work.id]).context

    briefing = after_clear()
    assert "Round each line." in section(briefing, "Next step")
    assert f"files are in the worktree {billing}." in briefing
    assert "The code is unchanged" in briefing
    work.ask("Now the rates").edit("billing/rates.py").hit_limit()
    assert "Now the rates" in hear(ClaudeTranscript(home, code)).lead
    close(billing, thread="vat")
    assert "Round each line." not in after_clear()


@EVERY_CLIENT
@pytest.mark.parametrize("moves_there", [False, True])
def test_a_session_that_edited_only_in_a_removed_worktree_is_told_where_it_began(
    writer, moves_there, home, repo, search
):
    work = writer(home, repo).ask("Index the titles").run("ls")
    work.cwd = search if moves_there else repo
    work.edit(search / "index.py").answer("Done.")
    git(repo, "worktree", "remove", search)
    told = section(hear(ClaudeTranscript(home, repo)).context, "Unsaved work")
    assert f"Files edited: index.py (in the removed folder {search})" in told


def test_a_session_that_began_in_a_removed_worktree_is_not_told_in_the_main_one(home, repo):
    nested = add_worktree(repo, repo / ".claude" / "worktrees" / "tax")
    ClaudeTranscript(home, nested).ask("Add VAT").edit("tax.py").answer("Done.")
    git(repo, "worktree", "remove", nested)
    assert threads(repo) == []


@EVERY_CLIENT
@pytest.mark.parametrize("odd", ["a\0b", "a" * 5000], ids=["null", "too long"])
def test_a_folder_with_an_impossible_name_costs_only_its_transcript(writer, odd, home, repo, search):
    for folder in (repo, search):
        work = writer(home, folder).ask("Go")
        work.cwd = folder / odd
        work.ask("Go on").edit("a.py").run("touch b.py").hit_limit()
        if work.path.suffix == ".jsonl":
            began = writer(home, folder).ask("Go").edit("a.py").hit_limit()
            text = began.path.read_text().replace(folder.name, folder.name + json.dumps(f"/{odd}")[1:-1])
            began.path.write_text(text)
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    assert "Add VAT" in hear(ClaudeTranscript(home, repo)).lead
    assert "Add VAT" in [each.entry.objective for each in threads(search)]


def test_a_transcript_that_breaks_its_reader_is_skipped_and_owned_up_to(home, repo, monkeypatch):
    monkeypatch.setattr(CLIENTS["codex"].reader, "read", lambda _: 1 / 0)
    CodexTranscript(home, repo).ask("Index the titles").edit("index.py")
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    heard = hear(ClaudeTranscript(home, repo))
    assert "Add VAT" in heard.lead
    assert "left unread" in heard.context
