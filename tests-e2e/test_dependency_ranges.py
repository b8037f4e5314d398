"""`uv tool install` takes the newest release that a range admits, whatever `exclude-newer` says."""

import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from product import ROOT

LINES = {
    line
    for file in sorted(ROOT.glob("packages/*/pyproject.toml"))
    for line in tomllib.loads(file.read_text("utf-8"))["project"]["dependencies"]
}
REQUIREMENTS = [Requirement(line) for line in sorted(LINES)]


@pytest.mark.parametrize("needed", [each for each in REQUIREMENTS if not each.marker], ids=str)
def test_a_range_admits_only_the_tested_major_or_the_tested_minor_of_0(needed):
    tested = Version(version(needed.name))
    major, minor = tested.major, tested.minor
    untested = [f"{major - 1}.999", f"{major + 1}"] if major else [f"0.{minor - 1}.999", f"0.{minor + 1}"]
    assert tested in needed.specifier
    assert not list(needed.specifier.filter(untested))


@pytest.mark.parametrize(
    ("system", "machine", "is_held"),
    [("darwin", "x86_64", True), ("darwin", "arm64", False), ("linux", "x86_64", False)],
)
def test_only_an_intel_mac_is_held_to_a_cryptography_with_a_wheel(system, machine, is_held):
    [needed] = [each for each in REQUIREMENTS if each.name == "cryptography"]
    assert "49" not in needed.specifier
    assert needed.marker.evaluate({"sys_platform": system, "platform_machine": machine}) == is_held
