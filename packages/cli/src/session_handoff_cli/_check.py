"""What the doctor reports."""

from typing import NamedTuple


class Check(NamedTuple):
    """One finding."""

    name: str
    ok: bool
    detail: str
    notice: bool = False
    """Nothing is broken, but the user has something to do."""
