"""What a person sees, and what reaches the model, in the clients' terminal interfaces."""

from dataclasses import replace

import pytest

from product import cli
from samples import EXPORT, LOGIN
from scripted_model import Limit, Say

NOTE = "while this session was idle"
REMINDER = "your edits are in no checkpoint"


@pytest.fixture(autouse=True)
def installed(clients):
    cli("install")


def save(client, task):
    return client.tool("memory_checkpoint", **task)


def next_step_of(task):
    return f"## Next step\\n{task['next_step']}"


def test_each_of_two_windows_on_one_branch_gets_its_own_task_after_a_clear(client):
    windows = [(client.open(), EXPORT, LOGIN), (client.open(), LOGIN, EXPORT)]
    for chat, own, _ in windows:
        chat.ask(own["objective"], save(client, own), Say("Safe to clear."))

    for chat, own, neighbours in windows:
        chat.clear("Safe to clear.")
        [request] = chat.ask("continue", Say("Going on."))
        assert next_step_of(own) in request
        assert next_step_of(neighbours) not in request
        assert f'loaded `{own["thread"]}`: "{own["objective"]}"' in chat.window.screen()


def carry_on_after_a_limit(chat, client, other):
    """The chat begins the export and hits a limit. The other client carries on, and saves."""
    chat.ask("Ship the export", save(client, EXPORT), client.write("export.py"), Limit())
    finished = EXPORT | {"next_step": "Announce the export."}
    requests = other.open().ask("continue", other.write("refunds.py"), save(other, finished), Say("Saved."))
    assert "cut off by a usage limit" in requests[0]


def check_that_it_is_told_once(chat):
    [first] = chat.ask("where are we?", Say("Nearly there."))
    assert first.count(NOTE) == 1
    assert "## Next step\\nAnnounce the export." in first
    assert "told this session what was done elsewhere" in chat.window.screen()
    # A request holds the whole conversation, so a second note would make two.
    [second] = chat.ask("and now?", Say("Still nearly there."))
    assert second.count(NOTE) == 1


def test_the_window_that_hit_a_limit_is_told_once_and_a_window_on_another_task_never(client, other):
    first, bystander = client.open(), client.open()
    bystander.ask("Mend the login", client.write("login.py"), save(client, LOGIN), Say("Saved."))
    carry_on_after_a_limit(first, client, other)

    check_that_it_is_told_once(first)
    [request] = bystander.ask("go on", Say("Going on."))
    assert NOTE not in request


def test_a_resumed_session_is_told_once_what_the_other_client_did(client, other):
    chat = client.open()
    carry_on_after_a_limit(chat, client, other)
    chat.quit()
    check_that_it_is_told_once(client.open(*client.resume_arguments))


def test_the_reminder_fires_once_and_only_past_the_threshold_with_unsaved_edits(client):
    chat = client.open()
    chat.ask("edit", client.write("a.py"), Say("Edited a."))
    chat.ask("save", save(client, EXPORT), Say("Saved.", tokens=160_000))
    answer = client.once_recorded("Files edited: b.py", Say("Edited b.", tokens=160_000))
    edit = [replace(client.write("b.py"), tokens=160_000), answer]
    requests = chat.ask("edit again", *edit, Say("I will not save.", tokens=160_000))
    assert [request.count(REMINDER) for request in requests] == [0, 0, 1]

    # Every step reports the full size, since a context that shrinks looks like a compaction.
    edit = [replace(client.write("c.py"), tokens=160_000), Say("Edited c.", tokens=160_000)]
    chat.ask("edit once more", *edit)
    [request] = chat.ask("anything else?", Say("Nothing else.", tokens=160_000))
    assert request.count(REMINDER) == 1


def test_a_goal_given_with_the_skill_reaches_the_model(client):
    [request] = client.open().ask(f"{client.skill} finish the tax rules", Say("Noted."))
    assert "If the user named a goal along with this skill" in request
    assert "finish the tax rules" in request
