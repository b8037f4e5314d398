"""Finds a file's saved content among the versions of it that Git holds."""

import re

from . import _fingerprints
from .checkout import Checkout

# Reading a version costs two Git commands, so only this many are read for one comparison.
_MAX_READS = 100


def blob_matches(checkout: Checkout, blob_id: str, fingerprint: str) -> bool:
    """Whether the blob has the fingerprint, with either line ending and whatever the repository's hash."""
    if _fingerprints.of_blob(blob_id) == fingerprint:
        return True
    content = checkout.blob(blob_id, _fingerprints.MAX_BYTES)
    return bool(content) and fingerprint in _fingerprints.with_either_line_ending(content)


def committed_since(checkout: Checkout, commit: str | None, fingerprints: dict[str, str]) -> set[str]:
    """The paths that had their fingerprint in some commit after that one. Raises GitError."""
    if not fingerprints:
        return set()
    every_version = ("--raw", "--no-abbrev", "--no-renames", "--full-history", "--root", "-m", "--reverse")
    nothing_else = ("-z", "--format=", "--no-show-signature")
    revisions = f"{commit}..HEAD" if commit else "HEAD"
    log = checkout.git("log", *every_version, *nothing_else, revisions, "--", *fingerprints).checked()
    changes = re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)\0", log)
    versions = [(blob_id, path) for blob_id, path in dict.fromkeys(changes) if path in fingerprints]
    found = {path for blob_id, path in versions if _fingerprints.of_blob(blob_id) == fingerprints[path]}
    unread = [(blob_id, path) for blob_id, path in versions if path not in found]
    for blob_id, path in unread[:_MAX_READS]:
        if path not in found and blob_matches(checkout, blob_id, fingerprints[path]):
            found.add(path)
    return found
