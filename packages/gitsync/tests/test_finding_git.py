import os

import pytest

from repos import posix_only, write
from session_handoff_gitsync._runner import find_git


@posix_only
@pytest.mark.parametrize("entry", [".", "", "bin"])
def test_a_git_in_the_projects_folder_is_never_chosen(tmp_path, monkeypatch, entry):
    installed = find_git()
    write(tmp_path / "project" / entry / "git", "").chmod(0o755)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", os.pathsep.join([entry, os.path.dirname(installed)]))
    assert find_git() == installed
    monkeypatch.setenv("PATH", entry)
    assert find_git() is None
