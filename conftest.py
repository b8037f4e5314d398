"""Every test runs with a throwaway home and an emptied environment."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import clock
from repos import make_repo

pytest_plugins = ["snapshots"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Coverage.py measures a subprocess only if its variables reach that process.
_KEPT_PREFIXES = ("PYTEST_", "COVERAGE_")
_TOOL_FOLDERS = [Path(found).parent for tool in ("git", "node") if (found := shutil.which(tool))]


@pytest.fixture
def tmp_path(tmp_path, scene_folder):
    return scene_folder or tmp_path


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if not name.startswith(_KEPT_PREFIXES) and name != "SYSTEMROOT":
            monkeypatch.delenv(name)
    path = [Path(sys.executable).parent, *_TOOL_FOLDERS, os.defpath]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, path)))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path)
    clock.tick()  # A stopped clock sets Git's dates again.
    return folder


@pytest.fixture
def repo(home, tmp_path):
    """A code repository with one commit on `main`."""
    return make_repo(tmp_path / "shop")
