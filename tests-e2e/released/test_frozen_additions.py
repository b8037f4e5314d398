"""What release 0.3.0 added to checkpoints, parcels and the state still opens. `data/README.md` lists it."""

import importlib
import json
import pkgutil
import shutil
from datetime import timedelta

import pytest

import clock
import session_handoff_server
import session_handoff_store
from compatibility import released_fields
from frozen_machine import FROZEN as FROZEN_0_2
from product import cli_json
from session_handoff_server.sync import exchange_parcels, sync
from session_handoff_store.config import load_config
from session_handoff_store.state import State
from use_cases import resume

FROZEN = FROZEN_0_2.with_name("0.3.0")
NAMES = json.loads((FROZEN / "parcel-names.json").read_text("utf-8"))
REQUEST = "Put the totals in the receipt"


def test_a_checkpoint_with_covers_reads_back_as_the_release_read_it(home):
    shutil.copytree(FROZEN / "data", home / ".session-handoff" / "data")
    [then] = json.loads((FROZEN / "shown.json").read_text("utf-8")).values()
    assert then["covers"]
    assert released_fields(cli_json("show", then["id"]), then) == then


def test_a_parcels_steps_line_endings_and_closings_have_their_effect(machine):
    clock.advance(timedelta(days=3))
    shop = machine.sender
    machine.put_parcel(FROZEN / "parcel.zip", NAMES["parcel.zip"])
    briefing = resume(shop).briefing
    assert REQUEST in briefing
    assert "- Changed: receipt.py\n- Ran (failed, exit 1): pytest\n  output: FAILED test_totals" in briefing
    machine.apply(shop)
    assert (shop / "receipt.py").read_bytes() == b"totals = 1\n"

    machine.put_parcel(FROZEN / "closings.zip", NAMES["closings.zip"])
    exchange_parcels(load_config(), sync(load_config()))
    assert REQUEST not in resume(shop).briefing


@pytest.mark.parametrize("folder", sorted((FROZEN / "state").iterdir()), ids=lambda folder: folder.name)
def test_each_new_kind_of_record_still_has_the_shape_that_is_read(folder):
    packages = (session_handoff_store, session_handoff_server)
    modules = (each for one in packages for each in pkgutil.walk_packages(one.__path__, f"{one.__name__}."))
    values = (each for module in modules for each in vars(importlib.import_module(module.name)).values())
    [kind] = {each for each in values if isinstance(each, State) and each._folder == folder.name}
    assert [file for file in folder.iterdir() if kind._read(file) is None] == []
