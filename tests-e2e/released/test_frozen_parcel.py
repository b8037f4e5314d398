"""Nothing is lost of a parcel that release 0.2.0 packed. `data/README.md` says what it holds."""

import io
import json
import subprocess
import zipfile

import pytest

from frozen_machine import FROZEN, PARCEL_NAME
from machines import PARCELS
from repos import git
from session_handoff_server.sync import exchange_parcels, sync
from session_handoff_store.config import load_config
from transcripts import CodexTranscript
from use_cases import hear, resume

TIP = "2897e48377fd59bc13689651e31f20940eaf018a"


def manifest_in(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return json.loads(archive.read("parcel.json"))


def without_new_keys(now, then):
    """A later release may add a key at any depth."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def parcels_on(remote):
    return git(remote, "for-each-ref", "--format=%(refname)", PARCELS).split()


@pytest.fixture
def shop(machine):
    """A clone for which the parcel waits, and whose own work is sent."""
    machine.put_parcel()
    return machine.sender


def test_its_sessions_and_its_code_are_briefed(shop):
    # Its sessions are on another branch, and came after the thread, so they are a task of their own.
    assert "`0000a1`" in resume(shop).briefing
    result = resume(shop, thread="0000a1", max_tokens=8000)
    assert (result.has_unsaved_work, result.warnings) == (True, [])
    expected = [
        "thread `csv-export`",
        "Never put prices in the invoice",
        "Use semicolons in the receipt",
        "Commas or semicolons in the receipt?",
        "git push origin receipt",
        "Write the receipt rows",
        "Test the receipt",
        "The receipt is half written.",
        "The receipt was begun on Monday.",
        "receipt.py",
        "Begin the receipt",
        "pytest test_receipt.py",
        "FAILED test_receipt_header",
        "The receipt needs a header.",
        "I am mending the receipt header.",
        "session-handoff apply",
        "laptop",
        "~/shop",
        "größe.bin",
        "keys.py",
        "which is too large",
    ]
    assert [words for words in expected if words not in result.briefing] == []


def test_its_commits_and_files_are_applied(machine, shop):
    machine.apply(shop)
    assert (git(shop, "branch", "--show-current"), git(shop, "rev-parse", "HEAD")) == ("größe/export", TIP)
    names = git(shop, "ls-files", "-z", "--cached", "--others").split("\0")
    assert {name: (shop / name).read_bytes() for name in names if (shop / name).is_file()} == {
        "bin/export.sh": b"#!/bin/sh\n",
        "cart.py": b"cart = 2\r\n",
        "größe.bin": bytes(range(256)),
        "writer.py": b"writer = 2\n",
    }
    assert (shop / "bin" / "export.sh").stat().st_mode & 0o100
    assert parcels_on(machine.remote) == []


def test_every_field_of_its_sessions_travels_on_under_the_same_key(machine, shop):
    then = manifest_in((FROZEN / "parcel.zip").read_bytes())
    machine.apply(shop)
    # A task is passed on only once a session here has taken part in it.
    session = CodexTranscript(machine.home, shop, branch="größe/export")
    hear(session)
    session.ask("continue").edit("cart.py").hit_limit()
    exchange_parcels(load_config(), sync(load_config()))
    [ref] = parcels_on(machine.remote)
    now = manifest_in(subprocess.check_output(["git", "-C", machine.remote, "show", f"{ref}:parcel.zip"]))
    [task] = now["tasks"]
    assert task["sessions"].pop()["session_id"] == session.id

    # The release leaves these two empty in a real send, and overwrites them when it reads a parcel.
    for each in then["tasks"][0]["sessions"]:
        del each["extract"]["host"], each["extract"]["transcript"]
    # Both sessions edited cart.py, so the second now belongs to the first's task by the record.
    then["tasks"][0]["sessions"][1]["extract"]["is_guess"] = False
    code = then["code"]
    expected = {
        "format": 1,
        "code": code | {"left_behind": {}, "commits_left_behind": ""},
        "applied": {"parcel": PARCEL_NAME, "tip": TIP, "files": code["files"]},
        "tasks": then["tasks"],
    }
    assert now.keys() >= then.keys()
    assert without_new_keys(now, expected) == expected
