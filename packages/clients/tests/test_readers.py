"""Every client's reader makes the same session of the same steps."""

import time

import pytest

from session_handoff_clients.registry import CLIENTS
from session_handoff_clients.search import Search
from session_handoff_clients.session import Command, Edit, Message, Opening, Request, Save, Todo, Todos
from transcripts import WRITERS

CHECKPOINT_ID = "20260102T030405678Z-r0123abcd-w012345-b012345-abcdef"


@pytest.fixture(params=WRITERS)
def work(request, home, repo):
    return request.param(home, repo).ask("Add VAT")


def find(work, root, since=0):
    client = CLIENTS[work.client]
    return list(client.reader.find(Search(client.home(), root, since=since)))


def read(work):
    [source] = find(work, work.cwd)
    return CLIENTS[work.client].reader.read(source)


def texts(work, kind):
    return [event.text for event in read(work).of(kind)]


def test_a_session_is_found_only_in_its_worktree_and_its_time(work, repo, tmp_path):
    assert [source.session_id for source in find(work, repo)] == [work.id]
    assert find(work, tmp_path / "blog") == []
    assert find(work, repo, since=time.time() + 60) == []


def test_only_what_was_said_counts_as_words(work):
    work.inject("A hook's text.").answer("Done.")
    assert texts(work, Request) == ["Add VAT"]
    assert texts(work, Message) == ["Done."]


def test_a_turn_that_was_taken_back_is_left_out(work):
    work.answer("Done.").ask("Drop the table").take_back().ask("Round each line")
    assert texts(work, Request) == ["Add VAT", "Round each line"]


def test_the_edits_are_those_that_succeeded_with_a_subagents(work, home, repo):
    work.edit("tax.py").edit("locked.py", failed=True)
    type(work)(home, repo, parent=work).edit("rates.py")
    assert {edit.path for edit in read(work).of(Edit)} == {str(repo / "tax.py"), str(repo / "rates.py")}


@pytest.mark.parametrize("code", [0, 2])
def test_a_command_has_its_exit_status_and_output(work, code):
    [command] = read(work.run("make", code, "3 targets")).of(Command)
    assert (command.text, command.state, command.exit_code) == ("make", "ended", code)
    assert command.output.strip() == "3 targets"


def test_the_to_do_list_is_read(work):
    work.plan("Write the test", "pending")
    assert read(work).of(Todos)[-1].items == (Todo("Write the test", "pending"),)


def test_calls_of_our_tools_count_unless_they_failed(work):
    session = read(work.open_thread("vat").save(failed=True).save(CHECKPOINT_ID))
    assert [opening.name for opening in session.of(Opening)] == ["vat"]
    assert [save.checkpoint_id for save in session.of(Save)] == [CHECKPOINT_ID]


@pytest.mark.parametrize(
    ("step", "ending"), [("interrupt", "interrupted"), ("fail", "error"), ("hit_limit", "limit")]
)
def test_a_turn_that_was_cut_short_says_how(work, step, ending):
    getattr(work, step)()
    assert read(work).ending == ending


def test_a_hooks_input_leads_to_its_session_and_its_latest_usage(work):
    client = CLIENTS[work.client]
    event = client.dialect.read(work.answer("Done.", tokens=5000).hook_input("stop"))
    assert (event.kind, event.session_id) == ("turn_ended", work.id)
    assert client.reader.read(client.reader.locate(event.transcript)) == read(work)
    assert client.reader.glance(event.transcript).usage.context_tokens == 5000


@pytest.mark.parametrize("name", CLIENTS)
def test_a_missing_transcript_has_no_events(name, tmp_path):
    reader, missing = CLIENTS[name].reader, str(tmp_path / "missing.jsonl")
    assert reader.read(reader.locate(missing)).events == ()
    assert reader.glance(missing).events == ()
