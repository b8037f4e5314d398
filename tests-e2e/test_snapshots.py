"""No snapshot outlives its test unnoticed."""

import pytest

import snapshots
from product import ROOT


@pytest.mark.parametrize("file", sorted(snapshots.FOLDER.iterdir()), ids=lambda file: file.stem)
def test_every_snapshot_belongs_to_a_test_that_is_compared_with_it(file):
    modules = [*ROOT.glob(f"packages/*/tests/**/{file.stem}.py"), *ROOT.glob(f"tests-e2e/{file.stem}.py")]
    [module] = [each for each in modules if "pytest.mark.snapshot" in each.read_text("utf-8")]
    assert [case for case in snapshots.read(file) if not snapshots.is_defined(case, module)] == []
