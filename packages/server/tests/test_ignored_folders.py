from datetime import timedelta

import pytest

from repos import files_under, posix_only, write
from session_handoff_clients.registry import CLIENTS
from session_handoff_server.hooks.answer import answer
from session_handoff_server.quick_config import load_config_quickly
from session_handoff_server.readability import readability
from session_handoff_store.config import config_path
from task_scenes import WRITER_CASES
from use_cases import hear, resume, save


@pytest.fixture(params=WRITER_CASES)
def session(request, home, repo):
    return lambda cwd=repo, **options: request.param(home, cwd, **options)


@pytest.fixture
def private(repo):
    (repo / "acme").mkdir()
    return repo / "acme"


def ignore(folder):
    write(config_path(), f"ignore_folders: ['{folder}']")


@pytest.mark.parametrize("event", ["startup", "stop"])
def test_no_hook_acts_under_an_ignored_folder(session, repo, private, home, event):
    save(repo)
    work = session(private).ask("Go").edit("tax.py").answer("Done.", tokens=150_000)
    payload = work.hook_input(event)
    ignore(repo)
    load_config_quickly()  # Any hook keeps a parsed copy of the config.
    before = files_under(home)
    assert answer(payload, CLIENTS[work.client]) is None
    assert files_under(home) == before
    ignore(repo.with_name("sho"))
    assert answer(payload, CLIENTS[work.client])


def test_a_resume_there_gets_the_checkpoint_and_no_transcript(session, repo, private):
    save(repo)
    session().ask("Add VAT").edit("tax.py")
    ignore(private)
    assert resume(repo).has_unsaved_work
    result = resume(private)
    assert (result.found, result.has_unsaved_work) == (True, False)


@pytest.mark.parametrize("padding", [0, 300_000], ids=["small", "with a stored outline"])
@pytest.mark.parametrize(("began", "edited"), [("acme", "../tax.py"), (".", "acme/tax.py")])
def test_a_neighbour_gets_no_session_that_worked_there(session, repo, private, began, edited, padding):
    session(repo / began).ask("Add VAT").edit(edited).answer("Done." + " " * padding)
    assert resume(repo).has_unsaved_work
    ignore(private)
    assert "Add VAT" not in resume(repo).briefing
    config_path().unlink()
    assert resume(repo).has_unsaved_work


def test_a_session_that_comes_back_is_not_told_of_work_there(session, private):
    idle = session(ago=timedelta(minutes=30)).ask("Add VAT").edit("tax.py").hit_limit()
    session(ago=timedelta(minutes=10)).ask("continue").edit("tax.py").edit("acme/a.py").answer("Done.")
    ignore(private)
    assert not hear(idle, "prompt").context
    config_path().unlink()
    assert hear(idle, "prompt").context


@posix_only
def test_a_folder_may_be_named_through_a_link(session, repo, tmp_path):
    session().ask("Add VAT").edit("tax.py")
    (tmp_path / "link").symlink_to(repo)
    ignore(tmp_path / "link")
    assert not resume(repo).has_unsaved_work


def test_doctor_counts_no_transcript_from_there(session, private):
    work = session().ask("Add VAT")
    session(private).ask("Secret")
    ignore(private)
    assert readability(CLIENTS[work.client]).tried == 1
