"""What a worktree took from parcels. It outlasts them, since an applied parcel is removed."""

from pathlib import Path

from pydantic import BaseModel

from session_handoff_schema.parcel import Applied, SentTask
from session_handoff_store import state


class Receipt(BaseModel):
    """The last parcel that was applied on a branch."""

    applied: Applied
    tasks: tuple[SentTask, ...]


_RECEIPTS = state.State("receipts", dict[str, Receipt], "record")


def receipts_of(root: Path) -> dict[str, Receipt]:
    """By branch, with "" for a detached HEAD. The latest is last."""
    return _RECEIPTS.read(str(root)) or {}


def keep_receipt(root: Path, branch: str | None, receipt: Receipt) -> None:
    receipts = receipts_of(root)
    receipts.pop(branch or "", None)
    _RECEIPTS.write(str(root), receipts | {branch or "": receipt})
