"""What reaches the data repository, and what does not stay there."""

import os
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest

import clock
from repos import commit, files_under, git, write
from samples import TOKEN
from session_handoff_gitsync.shelf import Shelf
from session_handoff_server.caller import Caller
from session_handoff_server.carry.send import send
from session_handoff_server.context import open_context
from session_handoff_store.config import load_config
from transcripts import ClaudeTranscript
from use_cases import save

pytestmark = pytest.mark.slow


def everything_in(remotes):
    """Every object of the data remote, with the parcels unzipped."""
    command = ["git", "-C", remotes.data, "cat-file"]
    found = subprocess.check_output([*command, "--batch-all-objects", "--batch"])
    for ref in remotes.parcels():
        with zipfile.ZipFile(
            BytesIO(subprocess.check_output([*command, "blob", f"{ref}:parcel.zip"]))
        ) as archive:
            found += b"".join(map(archive.read, archive.namelist()))
    return found


def test_outside_carry_work_nothing_travels_and_each_thread_is_told_so_once(remotes):
    machine = remotes.machine("a", carry_work=False)
    assert machine.save(thread="vat").warnings == []
    commit(machine.code, "Add rates", rates="the code itself")
    machine.write("cart.py", "the code itself")
    ClaudeTranscript(machine.home, machine.code).ask("the user's words").edit("cart.py").hit_limit()

    [warning] = machine.save(thread="vat").warnings
    assert "stays on this machine: 1 unpushed commit and 1 uncommitted file" in warning
    assert machine.save(thread="vat").warnings == []
    assert warning in machine.save(thread="login").warnings
    machine.sync()
    assert remotes.parcels() == []
    assert b"the code itself" not in everything_in(remotes)
    assert b"the user's words" not in everything_in(remotes)


def test_sending_writes_nothing_in_the_code_repository(remotes, a):
    commit(a.code, "Add rates", rates="1")
    a.write("cart.py")
    a.write("new.py")
    before = {path: path.stat().st_mtime_ns for path in a.code.rglob("*")}
    a.save()
    assert len(remotes.parcels()) == 1
    assert {path: path.stat().st_mtime_ns for path in a.code.rglob("*")} == before


def test_a_summary_is_masked_and_names_no_transcript(remotes, a):
    session = ClaudeTranscript(a.home, a.code).ask(f"Log in with {TOKEN}").edit("cart.py").hit_limit()
    a.sync()
    assert b"Log in with" in everything_in(remotes)
    assert TOKEN.encode() not in everything_in(remotes)
    assert session.path.name.encode() not in everything_in(remotes)


def test_without_recovery_only_the_code_travels(remotes, a):
    a.configure("recover_unsaved: false")
    ClaudeTranscript(a.home, a.code).ask("the user's words").edit("cart.py").hit_limit()
    a.write("cart.py", "the code itself")
    a.sync()
    assert b"the code itself" in everything_in(remotes)
    assert b"the user's words" not in everything_in(remotes)


def test_an_ignored_folder_sends_nothing_even_under_carry_work(remotes, a):
    a.configure("ignore_folders: [~/shop/private]")
    a.write("private/plan.txt", "a client's plan")
    a.write("cart.py", "the code itself")
    a.sync()
    assert b"the code itself" in everything_in(remotes)
    assert b"plan" not in everything_in(remotes)


def test_a_save_in_an_ignored_folder_starts_no_send(remotes, a):
    a.configure("ignore_folders: [~/shop/private]")
    a.write("cart.py")
    with a.active():
        assert save(a.write("private/plan.txt").parent).git_status == "pushed"
    assert remotes.parcels() == []


def test_many_sends_leave_one_parcel_and_nothing_in_the_local_repository(remotes, a):
    """`nox -s bench_size` makes 200."""
    a.sync()
    before = files_under(a.data / ".git" / "objects")
    for _ in range(5):
        a.write("noise.bin", os.urandom(1000).hex("\n"))
        a.sync()
    [ref] = remotes.parcels()
    assert git(remotes.data, "rev-list", "--count", ref) == "1"
    assert files_under(a.data / ".git" / "objects") == before


def test_unchanged_work_is_not_sent_again_even_after_it_was_applied(remotes, a, b):
    a.write("cart.py")
    a.sync()
    b.apply()
    assert a.sync().news == []
    assert remotes.parcels() == []


@pytest.mark.parametrize("then_switch", [False, True])
def test_a_pushed_parcel_is_no_longer_offered_and_its_sender_removes_it(remotes, a, b, then_switch):
    a.git("switch", "-c", "vat")
    a.write("cart.py")
    a.sync()
    assert "session-handoff apply" in b.resume().briefing
    commit(a.code, "Change the cart")
    a.git("push", "origin", "vat")
    b.git("fetch")
    assert "session-handoff apply" not in b.resume().briefing
    if then_switch:
        a.git("switch", "main")
    a.sync()
    assert remotes.parcels() == []


def test_changes_that_move_to_a_new_branch_leave_no_parcel_behind(remotes, a):
    a.write("cart.py")
    a.sync()
    a.git("switch", "-c", "vat")
    a.write("cart.py", "more\n")
    a.sync()
    assert len(remotes.parcels()) == 1


def test_a_failed_send_is_reported_until_one_succeeds(remotes, a):
    a.write("cart.py")
    away = remotes.data.rename(remotes.folder / "away")
    assert any("was not sent" in each for each in a.save().warnings)
    with a.active():
        assert send(open_context(load_config(), Caller("cli"))).failure.count("session-handoff sync") == 1
    away.rename(remotes.data)
    assert any("was not sent" in each for each in a.resume().warnings)
    assert not a.sync().has_failed
    assert a.resume().warnings == []
    assert len(remotes.parcels()) == 1


def test_a_file_that_is_no_longer_tracked_counts_as_ignored_or_untracked(remotes, a):
    commit(a.code, "Add settings", **{"local.cfg": "", ".env": ""})
    a.git("rm", "--cached", "local.cfg", ".env")
    a.write(".gitignore", "local.cfg\n")
    for name in ("local.cfg", ".env"):
        a.write(name, "for this machine only")
    assert ".env (an untracked dotfile)" in a.sync().warnings[0]
    assert b"for this machine only" not in everything_in(remotes)


def test_the_parcel_of_a_removed_worktree_goes_with_its_branch(remotes, a):
    a.git("worktree", "add", "-b", "vat", "vat")
    a.write("vat/cart.py")
    assert a.sync().warnings == []
    a.git("worktree", "remove", "--force", "vat")
    a.sync()
    assert len(remotes.parcels()) == 1
    a.git("branch", "-D", "vat")
    a.sync()
    assert remotes.parcels() == []


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("shop/.git/index", "its repository could not be read"),
        ("shop/.git/config", "its repository could not be read"),
        (".session-handoff/sent", "cannot write in"),
    ],
)
def test_a_send_that_meets_a_damaged_file_says_so(remotes, a, file, words):
    a.write("cart.py")
    write(a.home / file, "[damaged")
    assert words in " ".join(a.sync().warnings)
    assert remotes.parcels() == []


def test_a_save_warns_when_a_send_fails_and_when_more_stays_behind(a):
    index = (a.code / ".git/index").read_bytes()
    a.write(".git/index", "damaged")
    assert any("was not sent" in each for each in a.save().warnings)
    a.write(".git/index", index)
    keys = a.write("keys.py", TOKEN)
    assert "keys.py" in a.save().warnings[0]
    keys.unlink()
    assert a.save().warnings == []


def test_another_branchs_parcel_stays_for_its_sessions_until_it_is_a_month_old(remotes, a):
    a.git("switch", "-c", "vat")
    ClaudeTranscript(a.home, a.code, branch="vat").ask("Add VAT").edit("tax.py").hit_limit()
    a.send()
    [parcel] = remotes.parcels()
    a.git("switch", "main")
    a.send()
    assert parcel in remotes.parcels()
    with clock.stopped(datetime.now(UTC) + timedelta(days=31)):
        a.send()
    assert parcel not in remotes.parcels()


def test_a_damaged_parcel_under_this_machines_name_is_removed(remotes, a):
    a.git("switch", "-c", "vat")
    a.write("cart.py")
    a.send()
    [ref] = remotes.parcels()
    Shelf(a.data, timeout=60).put(ref.rpartition("/")[2], b"damaged")
    a.git("stash")
    a.git("switch", "main")
    a.send()
    assert remotes.parcels() == []
