"""Whatever a release offered is still there."""

import json
from pathlib import Path

import pytest

from compatibility import breaks
from current import PARTS

RELEASES = sorted((Path(__file__).parent / "pins").glob("[0-9]*"))


@pytest.mark.parametrize("part", PARTS)
def test_nothing_released_is_removed_or_narrowed(part):
    now = PARTS[part]()
    found = [
        f"{release.name}: {each}"
        for release in RELEASES
        for each in breaks(json.loads((release / f"{part}.json").read_text("utf-8")), now)
    ]
    assert not found, "\n".join(found)


def test_the_first_release_is_pinned():
    assert "0.1.0" in [release.name for release in RELEASES]
