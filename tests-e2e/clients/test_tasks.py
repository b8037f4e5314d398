"""Which task the screen names, and which tasks `threads` lists, as a day goes by in a terminal interface."""

import re

import pytest

from product import cli, cli_json
from repos import git
from samples import EXPORT, LOGIN
from scripted_model import Limit, Say

UNSAVED = "unsaved work from an earlier session"


@pytest.fixture(autouse=True)
def installed(clients):
    cli("install")


def save(client, task, **changes):
    return client.tool("memory_checkpoint", **task | changes)


def listed(project, field, *options):
    return [each[field] for each in cli_json("threads", *options, cwd=project)["threads"]]


def test_a_different_job_stays_apart_and_a_follow_up_joins_its_thread_when_it_is_saved(client, project):
    job, follow_up = "Different job: the login page returns 500", "Now the download button, for admins only"
    chat = client.open()
    chat.ask("Ship the export", client.write("export.py"), save(client, EXPORT), Say("Safe to clear."))

    chat.clear("Safe to clear.")
    chat.ask(follow_up, client.write("button.py"), Say("The button is there."))
    assert 'loaded `csv-export`: "Ship the export."' in chat.shown()
    assert listed(project, "objective") == [follow_up, EXPORT["objective"]]
    handle = listed(project, "thread")[0]

    chat.clear("The button is there.")
    told, _ = chat.ask("Save where we are", save(client, EXPORT, covers=[handle]), Say("Safe to clear."))
    assert f'loaded "{follow_up}", {UNSAVED}, which came after `csv-export`' in chat.shown()
    assert "If this continues `csv-export`, save under that name." in told
    assert f"that your save accounts for: this one is `{handle}`" in told
    assert listed(project, "thread") == ["csv-export"]

    chat.clear("Safe to clear.")
    chat.ask(job, client.write("login.py"), Say("It is the cookie."))
    assert 'loaded `csv-export`: "Ship the export."' in chat.shown()
    assert "unsaved work" not in chat.shown()
    assert listed(project, "objective") == [job, EXPORT["objective"]]

    chat.clear("It is the cookie.")
    chat.ask("continue", save(client, LOGIN), Say("Saved."))
    assert f'loaded "{job}", {UNSAVED}, which came after `csv-export`' in chat.shown()
    assert listed(project, "thread") == ["login-bug", "csv-export"]
    assert "Unsaved work" not in cli("resume", "csv-export", cwd=project).stdout


def test_a_task_that_passes_through_a_limit_and_back_is_one_task_and_is_gone_when_done(
    client, other, project
):
    task = "Add the reduced VAT rate"
    first = client.open()
    first.ask(task, client.write("tax.py"), Limit())

    second = other.open()
    second.ask("continue", other.write("rates.py"), Say("The rates are there."))
    assert f'loaded "{task}", {UNSAVED}' in second.shown()
    assert listed(project, "objective") == [task]
    assert listed(project, "source_client") == [other.name]

    done = {"thread": "vat", "objective": task, "state_summary": "It works.", "next_step": "None."}
    told, _ = first.ask("Wrap it up", save(client, done, done=True), Say("All done."))
    assert "told this session what was done elsewhere" in first.shown()
    assert "Files edited: rates.py" in told
    assert listed(project, "thread") == []
    assert listed(project, "thread", "--all") == ["vat"]

    second.clear("The rates are there.")
    [request] = second.ask("hello there", Say("Hello."))
    assert task not in request
    assert "Session Handoff" not in second.shown()
    assert listed(project, "thread") == []


def test_a_merged_task_does_not_come_back_after_a_clear(client, project):
    git(project, "checkout", "-b", "export")
    chat = client.open()
    chat.ask("Ship the export", client.write("export.py"), save(client, EXPORT), Say("Safe to clear."))
    git(project, "add", "export.py")
    git(project, "commit", "-m", "Add the export")
    git(project, "checkout", "main")
    git(project, "merge", "export")

    chat.clear("Safe to clear.")
    [request] = chat.ask("hello there", Say("Hello."))
    assert "loaded no task, but found 1 earlier task" in chat.shown()
    assert EXPORT["next_step"] not in request
    assert "since merged" in request
    assert listed(project, "state") == ["merged"]


def test_a_codex_fork_is_one_task_with_its_parent(codex, project):
    chat = codex.open()
    chat.ask("Add a cache. Never touch the schema.", codex.write("cache.py"), Say("Which kind?"))
    chat.window.enter("/fork")
    chat.window.wait_for("Use current Git worktree")
    chat.window.press("Enter")
    chat.window.wait_until(lambda screen: re.search("(?i)forked from|fork created", screen))
    chat.ask("Try Redis for it", codex.write("redis.py"), Say("Redis is in."))

    chat.clear("Redis is in.")
    [request] = chat.ask("hello there", Say("Hello."))
    assert "Never touch the schema" in request
    assert "Try Redis for it" in request
    assert listed(project, "objective") == ["Add a cache. Never touch the schema."]
