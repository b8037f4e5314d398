"""The real clients, in a throwaway home, talking to the scripted model. Run with `nox -s clients`."""

import os
import shutil
import socket

import pytest

from drivers import BIN, DRIVERS
from scripted_model import ScriptedModel
from terminal import Terminal


@pytest.fixture
def project(repo):
    return repo


@pytest.fixture
def model():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `nox -s clients`"
    scripted = ScriptedModel()
    yield scripted
    scripted.close()


@pytest.fixture
def terminal(tmp_path):
    private = Terminal(tmp_path)
    yield private
    private.close()


@pytest.fixture(scope="session")
def copilot_cache(tmp_path_factory):
    """Copilot CLI unpacks 235 MB at its first start, so the tests share them."""
    folder = tmp_path_factory.mktemp("copilot-cache")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def clients(home, model, project, terminal, copilot_cache, tmp_path, monkeypatch):
    """Every client's driver, by its program's name. Session Handoff is not installed yet."""
    (tmp_path / "tmp").mkdir()
    (home / ".cache").mkdir()
    (home / ".cache" / "copilot").symlink_to(copilot_cache)
    drivers = {program: driver(model, project, terminal) for program, driver in DRIVERS.items()}
    environment = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": str(tmp_path / "tmp"),
        "SHELL": "/bin/bash",
    }
    for driver in drivers.values():
        environment |= driver.configure(home)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return drivers


@pytest.fixture
def claude(clients):
    return clients["claude"]


@pytest.fixture
def codex(clients):
    return clients["codex"]


@pytest.fixture(params=["claude", "codex"])
def client(request, clients):
    return clients[request.param]


@pytest.fixture
def other(client, claude, codex):
    """Claude Code or Codex, but never the same as `client`."""
    return codex if client.name in ("claude-code", "opencode") else claude
