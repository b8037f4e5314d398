"""What the doctor reports."""

from typing import NamedTuple


class Check(NamedTuple):
    """One finding."""

    name: str
    ok: bool
    detail: str
