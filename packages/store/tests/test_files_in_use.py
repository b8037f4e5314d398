"""Windows was not run. Its refusal to replace an open file is played by a stand-in for the rename."""

import os

import pytest

from repos import write
from session_handoff_store.files import overwrite, replace_file


class InUse(PermissionError):
    winerror = 32


def refuse(monkeypatch, *errors):
    rename, left = os.replace, list(errors)

    def replace(source, target):
        if left:
            raise left.pop()
        rename(source, target)

    monkeypatch.setattr(os, "replace", replace)


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path, monkeypatch):
    path = write(tmp_path / "state" / "fact", "old")
    refuse(monkeypatch, InUse(), InUse())
    replace_file(path, b"new")
    assert path.read_text() == "new"


@pytest.mark.parametrize("errors", [[InUse()] * 50, [PermissionError()]], ids=["stays open", "other refusal"])
def test_a_file_that_cannot_be_replaced_stays_whole(tmp_path, monkeypatch, errors):
    path = write(tmp_path / "state" / "fact", "old")
    refuse(monkeypatch, *errors)
    with pytest.raises(PermissionError):
        replace_file(path, b"new")
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def test_a_file_that_cannot_grow_in_place_keeps_its_bytes(tmp_path):
    resource = pytest.importorskip("resource")
    path, limits = write(tmp_path / "settings", "old"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            overwrite(path, b"new and longer")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "old"
