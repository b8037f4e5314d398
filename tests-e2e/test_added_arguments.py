import pytest

from product import Wire
from samples import SNAPSHOT


@pytest.mark.parametrize("value", [True, False])
def test_every_tool_drops_an_argument_that_the_client_added_but_refuses_a_misspelt_one(repo, value):
    added = {"wait_for_previous": value}
    with Wire(repo) as wire:
        saved = wire.ok("memory_checkpoint", SNAPSHOT | added)["checkpoint_id"]
        assert wire.ok("memory_resume", added)["checkpoint_id"] == saved
        assert saved in str(wire.ok("memory_history", added))
        assert "Nothing was saved" in wire.error("memory_checkpoint", SNAPSHOT | added | {"don": True})
