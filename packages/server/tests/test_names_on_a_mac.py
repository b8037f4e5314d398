"""A Mac's disk takes several spellings of a name. Off a Mac, a stand-in for its look-up plays that."""

import os
import sys
from types import SimpleNamespace

import pytest

from repos import posix_only
from session_handoff_clients import disk
from session_handoff_clients.search import Search
from session_handoff_server.carry.senders import is_listed

pytestmark = posix_only


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    folder = tmp_path.resolve() / "Code" / "Cafe\u0301"
    folder.mkdir(parents=True)
    return folder


def test_any_spelling_of_a_folder_is_that_folder(root, monkeypatch):
    on_disk = {disk.folded(str(each)) for each in (root, *root.parents)}
    if sys.platform != "darwin":
        monkeypatch.setattr(os.path, "lexists", lambda path: disk.folded(str(path)) in on_disk)
    typed = root.parents[1] / "code" / "caf\u00e9"
    assert disk.real_path(typed / "Gone") == root / "Gone"
    assert is_listed(SimpleNamespace(carry_work=[typed.parent]), root)
    assert Search(root.parent, root).is_inside(str(typed))


def test_a_disk_that_tells_letter_case_apart_keeps_the_names_apart(root):
    other = root.parents[1] / "code"
    if other.exists():
        pytest.skip("This disk ignores letter case.")
    assert disk.real_path(other) == other
    other.mkdir()
    assert disk.real_path(other) == other
    assert disk.real_path(root) == root
