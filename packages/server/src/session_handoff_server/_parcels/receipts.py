"""What a worktree took from parcels. It outlasts them, since an applied parcel is removed."""

from pathlib import Path
from typing import NamedTuple

from .._state import read_state, write_state
from .parcel import Applied, Task, from_json, to_json

_RECEIPTS = "receipts"


class Receipt(NamedTuple):
    """The last parcel that was applied on a branch."""

    applied: Applied
    tasks: tuple[Task, ...]


def receipts_of(root: Path) -> dict[str, Receipt]:
    """By branch, with "" for a detached HEAD. The latest is last."""
    stored = read_state(_RECEIPTS, str(root))
    try:
        return from_json(dict[str, Receipt], stored) if stored else {}
    except ValueError:
        return {}


def keep_receipt(root: Path, branch: str | None, receipt: Receipt) -> None:
    receipts = receipts_of(root)
    receipts.pop(branch or "", None)
    receipts[branch or ""] = receipt
    write_state(_RECEIPTS, str(root), {name: to_json(each) for name, each in receipts.items()})
