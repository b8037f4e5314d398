"""The oldest Git that works, and which Git this machine has."""

import re
from pathlib import Path

from ._runner import GitError, run, start_directly

__all__ = ["OLDEST", "installed_version", "version_problem"]

OLDEST = "2.25"
"""It brought `--pathspec-from-file` to `add`, `commit` and `reset`."""

_SECONDS = 10


def installed_version() -> str | None:
    """Git's version, or None if there is no Git that tells it."""
    try:
        said = run(Path(__file__).parent, ["version"], start=start_directly, timeout=_SECONDS).checked()
    except (GitError, OSError):
        return None
    found = re.search(r"\d+(\.\d+)+", said)
    return found[0] if found else None


def version_problem(version: str | None) -> str | None:
    """The cause and the fix, if this version is known to be too old."""
    if version is None or _numbers(version) >= _numbers(OLDEST):
        return None
    return f"Git {version} is too old. Install Git {OLDEST} or later."


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
