"""What a worktree took from parcels. It outlasts them, since an applied parcel is removed."""

from pathlib import Path

from pydantic import BaseModel

from session_handoff_schema.parcel import Applied, SentTask

from .._state import read_state, write_state

_RECEIPTS = "receipts"


class Receipt(BaseModel):
    """The last parcel that was applied on a branch."""

    applied: Applied
    tasks: tuple[SentTask, ...]


def receipts_of(root: Path) -> dict[str, Receipt]:
    """By branch, with "" for a detached HEAD. The latest is last."""
    stored = read_state(_RECEIPTS, str(root))
    try:
        return {branch: Receipt.model_validate(each) for branch, each in stored.items()} if stored else {}
    except ValueError:
        return {}


def keep_receipt(root: Path, branch: str | None, receipt: Receipt) -> None:
    receipts = receipts_of(root)
    receipts.pop(branch or "", None)
    receipts[branch or ""] = receipt
    write_state(_RECEIPTS, str(root), {name: each.model_dump(mode="json") for name, each in receipts.items()})
