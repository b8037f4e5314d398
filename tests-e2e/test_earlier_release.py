"""Release 0.2.0 and this version work together: on two machines, and in turn on one."""

import json
import os
import platform
import subprocess
import sys

import pytest

from machines import Machine, Remotes
from package_index import FOR_UV, UV, unpack_release_0_2
from product import SCRIPT, cli
from repos import commit, git, posix_only, write
from samples import SNAPSHOT
from transcripts import ClaudeTranscript, CodexTranscript

pytestmark = [pytest.mark.packaging, posix_only]

VAT, LOGIN = "Add the reduced VAT rate for books", "Repair the login form"
OFFER = "`session-handoff apply` brings"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The program of release 0.2.0, built from this repository's history."""
    folder = unpack_release_0_2(tmp_path_factory.mktemp("release"))
    # This runs before the fixture that empties the environment.
    env = FOR_UV | {"HOME": str(folder), "PATH": os.environ["PATH"]}
    install = [UV, "sync", "--quiet", "--no-default-groups", "--no-editable", "--compile-bytecode"]
    subprocess.run([*install, "--python", os.path.realpath(sys.executable)], cwd=folder, env=env, check=True)
    return folder / ".venv" / "bin" / "session-handoff"


@pytest.fixture(params=["0.2.0 first", "this version first"])
def programs(request, released):
    return (released, SCRIPT) if request.param == "0.2.0 first" else (SCRIPT, released)


@pytest.fixture
def remotes(tmp_path):
    return Remotes(tmp_path)


def run(program, machine, *arguments, stdin="", **env):
    """What the command printed. It must succeed."""
    done = subprocess.run(
        [program, *arguments],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=machine.code,
        env=os.environ | machine.env | env,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def connected(program, remotes, name):
    machine = Machine(remotes.folder / name, remotes.code)
    run(program, machine, "connect", "--carry-work", str(remotes.data))
    return machine


def hook(program, machine, session, occasion, **env):
    payload = json.dumps(session.hook_input(occasion))
    return run(program, machine, "hook", "--client", session.client, stdin=payload, **env)


def work_until_the_limit(machine):
    """A commit, every kind of uncommitted file, and a session that nobody saved."""
    machine.git("switch", "-C", "vat")
    commit(machine.code, "Add the rates", **{"rates.py": "rates = 1\n"})
    machine.write("tax.py")
    machine.write("bin/rates.sh", "#!/bin/sh\n").chmod(0o755)
    (machine.code / "cart.py").unlink()
    session = ClaudeTranscript(machine.home, machine.code, branch="vat").ask(VAT).edit("tax.py")
    session.plan("Test the rates", "pending").answer("Shall I round down?").ask("yes")
    session.run("pytest", 1, "FAILED test_books").hit_limit()


def test_code_and_unsaved_sessions_travel_to_the_other_version_and_back(programs, remotes):
    one, other = programs
    a, b = connected(one, remotes, "a"), connected(other, remotes, "b")
    a.git("switch", "-c", "vat")
    run(one, a, "checkpoint", stdin=json.dumps(SNAPSHOT | {"thread": "shop", "notes": ["Run make."]}))
    work_until_the_limit(a)
    run(one, a, "sync")

    briefing = run(other, b, "resume")
    for words in (VAT, "Test the rates", "round down", "FAILED test_books", "usage limit", "`shop`", OFFER):
        assert words in briefing
    run(other, b, "apply")
    assert b.work() == a.work()

    commit(b.code, "Round down", **{"rates.py": "rates = 2\n"})
    b.write("tax.py", "rounded\n")
    session = CodexTranscript(b.home, b.code, branch="vat").ask("continue").edit("tax.py")
    session.answer("The rounding is half done.").hit_limit()
    run(other, b, "sync")

    briefing = run(one, a, "resume")
    assert briefing.index(VAT) < briefing.index("half done")
    run(one, a, "apply")
    assert a.work() == b.work()
    assert remotes.parcels() == []


def test_a_parcel_from_0_2_drops_nothing_and_apply_names_what_it_kept(released, remotes):
    a, b = connected(released, remotes, "a"), connected(SCRIPT, remotes, "b")
    draft = a.write("draft.py")
    run(released, a, "sync")
    run(SCRIPT, b, "apply")
    draft.unlink()
    for content in ("one\n", "two\n"):
        a.write("cart.py", content)
        run(released, a, "sync")
        assert "Kept as it is here: draft.py" in run(SCRIPT, b, "apply")
        assert (b.code / "cart.py").read_text() == content
    assert "Undid" in run(SCRIPT, b, "apply", "--undo")
    assert [(b.code / name).read_text() for name in ("cart.py", "draft.py")] == ["one\n", "changed\n"]


def test_after_a_change_of_version_an_applied_parcel_is_resent_once_and_not_offered(programs, remotes):
    before, after = programs
    a, b = connected(before, remotes, "a"), connected(before, remotes, "b")
    work_until_the_limit(a)
    run(before, a, "sync")
    run(before, b, "apply")

    # The two versions pick other words from a session, so its parcel counts as changed.
    assert "Sent" in run(after, a, "sync")
    assert "Sent" not in run(after, a, "sync")
    briefing = run(after, b, "resume")
    assert VAT in briefing
    assert OFFER not in briefing

    # Only the receipt tells that the changes in the way are the earlier parcel's, and may be replaced.
    a.write("tax.py", "rounded\n")
    assert "Sent" in run(after, a, "sync")
    run(after, b, "apply")
    assert b.work() == a.work()


def test_a_change_of_version_does_not_resend_a_reply(programs, remotes):
    """A reply also holds the code that its sender applied, and the sessions that came with that."""
    before, after = programs
    a, b = connected(before, remotes, "a"), connected(before, remotes, "b")
    work_until_the_limit(a)
    run(before, a, "sync")
    run(before, b, "apply")
    b.write("tax.py", "rounded\n")
    run(before, b, "sync")
    run(before, a, "apply")
    assert "Sent" not in run(after, b, "sync")
    assert remotes.parcels() == []


def test_a_failed_send_is_reported_after_a_change_of_version(programs, remotes):
    before, after = programs
    a = connected(before, remotes, "a")
    a.write("tax.py")
    away = remotes.data.rename(remotes.folder / "away")
    assert subprocess.run(
        [before, "sync"], cwd=a.code, env=os.environ | a.env, capture_output=True
    ).returncode
    away.rename(remotes.data)
    [warning] = json.loads(run(after, a, "resume", "--json"))["warnings"]
    assert "was not sent" in warning


def test_windows_reminders_and_dismissals_outlast_a_change_of_version(programs, remotes):
    before, after = programs
    a = Machine(remotes.folder / "a", remotes.code)
    left, right, closed = (ClaudeTranscript(a.home, a.code) for _ in range(3))
    hook(before, a, left, "startup", CLAUDE_PID="101")
    hook(before, a, right, "startup", CLAUDE_PID="102")
    left.ask(VAT).edit("vat.py").answer("Begun. " * 50_000, tokens=150_000)  # Large enough for a cache.
    right.ask(LOGIN).edit("login.py").answer("Begun.")
    closed.ask("Write the landing page").edit("index.html").answer("Begun.")
    assert "memory_checkpoint" in hook(before, a, left, "stop")
    run(before, a, "close", closed.id[-6:])

    assert "memory_checkpoint" not in hook(after, a, left, "stop")
    reply = json.loads(hook(after, a, ClaudeTranscript(a.home, a.code), "clear", CLAUDE_PID="101"))
    assert VAT in reply["systemMessage"]
    listed = json.loads(run(after, a, "threads", "--json"))["threads"]
    assert [each["objective"] for each in listed] == [LOGIN, VAT]


def test_an_upgrade_alone_starts_no_upload(released, remotes):
    a = connected(released, remotes, "a")
    a.git("worktree", "add", "../shop-search")
    search = write(a.home / "shop-search" / "cart.py", "changed\n").parent
    session = ClaudeTranscript(a.home, a.code).ask(VAT).edit("tax.py").hit_limit()
    run(released, a, "close", session.id[-6:])
    a.write(".env", "DEBUG=1\n")
    a.write(".notes", "for this machine only\n")
    run(released, a, "sync")
    assert remotes.parcels() == []

    run(SCRIPT, a, "sync")
    for command in ("checkpoint", "sync"):
        cli(command, stdin=json.dumps(SNAPSHOT), cwd=search, env=a.env)
    assert git(remotes.data, "for-each-ref", "refs/session-handoff") == ""


def test_the_parcels_of_0_2_are_replaced_and_cleaned_up_even_under_a_new_host_name(
    released, remotes, monkeypatch
):
    a = connected(released, remotes, "a")
    run(released, a, "checkpoint", stdin=json.dumps(SNAPSHOT))  # A save fixes the machine's digest.
    for branch in ("vat", "login"):
        a.git("switch", "-c", branch, "main")
        commit(a.code, branch, **{branch: "1"})
        run(released, a, "sync")
    monkeypatch.setattr(platform, "node", lambda: "on-another-network")
    a.write("cart.py")
    assert a.sync() == (["Sent the work in ~/shop: 1 unpushed commit and 1 uncommitted file."], [], False)
    assert len(remotes.parcels()) == 2
    a.git("branch", "-D", "vat")
    a.sync()
    assert len(remotes.parcels()) == 1

    # A session that was open during the upgrade still sends with 0.2.0.
    a.write("tax.py")
    run(released, a, "sync")
    a.write("rates.py")
    assert not a.sync().has_failed


def test_release_0_2_passes_over_the_parcel_that_tells_of_a_closed_task(released, remotes):
    a, b = connected(SCRIPT, remotes, "a"), connected(released, remotes, "b")
    work_until_the_limit(a)
    run(SCRIPT, a, "close")
    run(SCRIPT, a, "sync")
    assert len(remotes.parcels()) == 2
    assert json.loads(run(released, b, "resume", "--json"))["warnings"] == []
    run(released, b, "apply")
    assert b.work() == a.work()


def test_release_0_2_reads_a_checkpoint_that_covers_sessions(released, remotes):
    a = Machine(remotes.folder / "a", remotes.code)
    session = ClaudeTranscript(a.home, a.code).ask(VAT).edit("tax.py").hit_limit()
    saved = a.save(thread="vat", constraints=["Round down."], covers=[session.id[-6:]])
    assert json.loads(run(SCRIPT, a, "show", "--json"))["covers"] == [session.id]

    resumed = json.loads(run(released, a, "resume", "vat", "--json"))
    assert (resumed["checkpoint_id"], resumed["warnings"]) == (saved.checkpoint_id, [])
    snapshot = json.dumps(SNAPSHOT | {"thread": "vat"})
    assert json.loads(run(released, a, "checkpoint", "--json", stdin=snapshot))["carried"] == ["Round down."]
