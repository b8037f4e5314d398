"""Two connected machines, for the tests of work that travels."""

import pytest

from machines import Remotes


@pytest.fixture
def remotes(tmp_path):
    return Remotes(tmp_path)


@pytest.fixture
def a(remotes):
    return remotes.machine("a")


@pytest.fixture
def b(remotes):
    return remotes.machine("b")
