"""Work passes between two machines, with the real clients on both."""

import os
import re
import zipfile
from datetime import datetime, timedelta
from io import BytesIO
from subprocess import check_output
from unittest.mock import patch

import pytest

from machines import Machine, Remotes
from product import SCRIPT, cli
from repos import eventually
from scripted_model import Limit, Say

TASK = "Add the reduced VAT rate for books"
OFFER = "`session-handoff apply` brings"


@pytest.fixture
def remotes(tmp_path):
    return Remotes(tmp_path)


@pytest.fixture
def a(remotes, home):
    return Machine(home, remotes.code)


@pytest.fixture
def project(a):
    return a.code


def set_up(remotes, machine):
    cli("install")
    cli("connect", remotes.data, "--carry-work", cwd=machine.code)


def test_a_limit_on_one_machine_hands_task_and_code_to_another_and_back(remotes, a, claude, codex):
    set_up(remotes, a)
    steps = [
        claude.shell(
            "echo 7 > rates.py; git add .; git -c user.name=Dev -c user.email=d@example.com commit -m Rates"
        ),
        claude.shell("echo 2 >> cart.py; echo 2 >> tax.py"),
        claude.write("books.py"),
    ]
    chat = claude.open()
    chat.ask(TASK, *steps, Limit())
    eventually(remotes.parcels, seconds=60)  # The window stays open, so only the limit can have sent it.

    b = Machine(remotes.folder / "b", remotes.code)
    codex.project = b.code
    with patch.dict(os.environ, b.env):
        codex.configure(b.home)
        set_up(remotes, b)
        first, *_ = codex.run("continue", codex.shell(f"{SCRIPT} apply"), Say("It is here."))
        assert TASK in first
        assert OFFER in first
        assert "1 unpushed commit and 3 uncommitted files" in first
        assert b.work() == a.work()
        assert b.git("status", "--short") == a.git("status", "--short")
        codex.run("go on", codex.write("invoices.py"), Limit())
    eventually(lambda: "invoices.py" in "".join(a.sync().news), seconds=60)

    chat.quit()
    [first] = claude.run("continue", Say("I will."))
    assert TASK in first
    assert OFFER in first
    cli("apply", cwd=a.code)
    assert a.work() == b.work()


def files_on_remote(remotes):
    """The text of each parcel's list of contents."""
    command = ["git", "-C", remotes.data, "cat-file", "blob"]
    archives = (BytesIO(check_output([*command, f"{ref}:parcel.zip"])) for ref in remotes.parcels())
    return "".join(zipfile.ZipFile(each).read("parcel.json").decode() for each in archives)


def put_back_by(pause, transcript):
    """A real client keeps the real time, so a pause is made by dating its transcript earlier."""

    def earlier(found):
        return (datetime.fromisoformat(found[0]) - pause).isoformat(timespec="seconds")

    transcript.write_text(re.sub(r'(?<="timestamp":")[\dT:-]{19}', earlier, transcript.read_text()))


def test_two_quick_turns_arrive_and_the_window_left_open_hears_of_the_other_machine(
    remotes, a, claude, codex
):
    set_up(remotes, a)
    b = Machine(remotes.folder / "b", remotes.code)
    codex.project = b.code
    with patch.dict(os.environ, b.env):
        codex.configure(b.home)
        set_up(remotes, b)

    chat = claude.open()
    chat.ask(TASK, claude.write("books.py"), Say("Books are done."))
    eventually(lambda: "books.py" in files_on_remote(remotes), seconds=60)
    chat.ask("Now the magazines", claude.write("magazines.py"), Say("Magazines are done."))
    eventually(lambda: "magazines.py" in files_on_remote(remotes), seconds=60)

    saved = {"objective": TASK, "state_summary": "All three are done.", "next_step": "Announce the rates."}
    steps = [codex.shell(f"{SCRIPT} apply"), codex.write("maps.py"), codex.tool("memory_checkpoint", **saved)]
    with patch.dict(os.environ, b.env):
        first, *_ = codex.run("continue", *steps, Say("Saved."))
    assert "Now the magazines" in first
    assert {"books.py", "magazines.py", "maps.py"} <= b.work()[2].keys()

    [transcript] = a.home.glob(".claude/projects/*/*.jsonl")
    put_back_by(timedelta(minutes=20), transcript)
    [told] = chat.ask("where are we?", Say("Nearly there."))
    assert "Announce the rates." in told
    assert OFFER in told
    [later] = chat.ask("and now?", Say("Still nearly there."))
    assert later.count("Announce the rates.") == later.count(OFFER) == 1
    cli("apply", cwd=a.code)
    assert a.work() == b.work()


@pytest.mark.parametrize("program", ["gemini", "opencode", "copilot"])
def test_each_other_client_sends_its_work_at_a_limit(remotes, a, clients, program):
    set_up(remotes, a)
    client = clients[program]
    client.run(TASK, client.write("books.py"), Limit())
    eventually(remotes.parcels, seconds=60)
    briefing = remotes.machine("b").resume().briefing
    assert TASK in briefing
    assert OFFER in briefing
