"""Pins the installed release. It is run by `nox -s pin`, and by pytest so that it gets a throwaway home."""

import json
from importlib.metadata import version
from pathlib import Path

import pytest

from current import PARTS


@pytest.mark.parametrize("part", PARTS)
def test_the_release_is_pinned_for_the_first_time(part: str) -> None:
    pin = Path(__file__).parent / "pins" / version("session-handoff") / f"{part}.json"
    assert not pin.exists(), "A release's pins are never renewed. Set the new version first."
    lines = []
    for subject, facts in sorted(PARTS[part]().items()):
        stated = {name: fact for name, fact in facts.items() if fact != []}
        lines.append(f"  {json.dumps(subject)}: {json.dumps(stated)}")
    pin.parent.mkdir(exist_ok=True)
    pin.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
