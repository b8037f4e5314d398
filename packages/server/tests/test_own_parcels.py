"""A machine replaces or removes only the parcels that it sent, and can send a lost one again."""

import platform
import shutil
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from product import cli
from repos import git
from session_handoff_gitsync.shelf import Shelf, ShelfError
from session_handoff_server.connect import become_new_machine
from session_handoff_server.sync import identity_problem
from session_handoff_store.config import load_config

FIX = "`session-handoff sync --new-machine`"


def refs(remotes):
    return git(remotes.data, "for-each-ref", "refs/session-handoff")


def copy_home(machine):
    shutil.copytree(machine.home, machine.home.with_name("other"), symlinks=True)


@contextmanager
def on_the_copy(machine, host):
    """The other computer has its home at the same path, so the two folders change places."""

    def swap():
        parked = machine.home.rename(machine.home.with_name("parked"))
        machine.home.with_name("other").rename(machine.home)
        parked.rename(machine.home.with_name("other"))

    swap()
    with patch.object(platform, "node", return_value=host):
        yield
    swap()


@pytest.mark.parametrize(
    ("host", "is_copied_first"),
    [("desktop", False), pytest.param(platform.node(), True, marks=pytest.mark.slow, id="same-host")],
)
def test_two_computers_with_one_home_folder_lose_nothing_and_can_be_parted(remotes, a, host, is_copied_first):
    a.save()
    if is_copied_first:
        copy_home(a)
    a.write("cart.py", "the laptop's\n")
    a.sync()
    if not is_copied_first:
        copy_home(a)
    sent = refs(remotes)

    with on_the_copy(a, host):
        a.git("restore", ".")
        assert FIX in a.sync().warnings[0]
        a.write("tax.py", "the desktop's\n")
        delivery = a.sync()
        assert delivery.has_failed
        assert FIX in delivery.warnings[0]
        assert refs(remotes) == sent

        with a.active():
            become_new_machine()
        assert "Sent the work" in a.sync().news[0]
        assert sent in refs(remotes)
        with a.active():
            assert identity_problem(load_config()) is None
        a.git("stash")
        a.apply()
        assert (a.code / "cart.py").read_text() == "the laptop's\n"


@pytest.mark.slow
def test_doctor_says_how_to_part_them(a):
    a.save()
    copy_home(a)
    with on_the_copy(a, "desktop"):
        a.write("cart.py")
        a.sync()
    [line] = [each for each in cli("doctor", env=a.env, status=1).stdout.split("\n") if FIX in each]
    assert line.startswith("FAIL  machine")


@pytest.mark.slow
def test_a_new_host_name_or_identity_still_replaces_the_earlier_parcel(remotes, a, monkeypatch):
    a.write("cart.py")
    a.sync()
    a.write("tax.py")
    with monkeypatch.context() as renamed:
        renamed.setattr(platform, "node", lambda: "on-another-network")
        assert a.sync() == (["Sent the work in ~/shop: 2 uncommitted files."], [], False)
    before = remotes.parcels()
    cli("sync", "--new-machine", cwd=a.code, env=a.env)
    [after] = remotes.parcels()
    assert [after] != before


def test_sync_sends_a_parcel_again_only_if_nobody_applied_it(remotes, a, b):
    a.write("cart.py")
    a.sync()
    assert a.sync().news == []
    git(remotes.data, "update-ref", "-d", *remotes.parcels())
    assert "Sent the work" in a.sync().news[0]
    b.apply()
    assert b.work() == a.work()
    assert a.sync().news == []

    a.git("restore", ".")
    a.sync()
    assert refs(remotes) == ""


@pytest.mark.slow
def test_a_put_succeeds_if_the_earlier_parcel_was_just_applied_but_not_if_it_was_replaced(a):
    shelf = Shelf(a.data, timeout=60)
    first = shelf.put("a", b"first", over="")
    shelf.remove_applied("a", first)
    second = shelf.put("a", b"second", over=first)
    with pytest.raises(ShelfError, match="another computer"):
        shelf.put("a", b"third", over=first)
    assert shelf.listing() == ({"a": second}, [("a", first)])
