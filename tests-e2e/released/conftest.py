import pytest

import clock
from frozen_machine import NOW, FrozenMachine


@pytest.fixture
def machine(home):
    """A machine for the parcel and the state of release 0.2.0, at a time when they are fresh."""
    with clock.stopped(NOW):
        yield FrozenMachine(home)
