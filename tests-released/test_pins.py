"""Whatever a release offered is still there."""

import json
from pathlib import Path

import pytest

from compatibility import breaks
from current import PARTS

RELEASES = sorted((Path(__file__).parent / "pins").glob("[0-9]*"))


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_nothing_released_is_removed_or_narrowed(release, part):
    released = json.loads((release / f"{part}.json").read_text("utf-8"))
    found = breaks(released, PARTS[part]())
    assert not found, "\n".join(found)


def test_the_first_release_is_pinned():
    assert "0.1.0" in [release.name for release in RELEASES]
