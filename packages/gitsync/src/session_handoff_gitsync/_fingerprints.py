"""A short stand-in for a file's content, which tells later whether the file changed."""

import hashlib
import os
import stat
from pathlib import Path

DELETED = "deleted"
UNREAD = "unread"
MAX_BYTES = 2_000_000

_LENGTH = 16


def of_file(root: Path, name: str) -> str:
    """The start of the file's Git blob id. The name may come from a checkpoint, so it is not trusted."""
    path = root / name
    try:
        if _leads_outside(path, root):
            return UNREAD
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return _of_content(os.fsencode(os.readlink(path)))
        if not stat.S_ISREG(status.st_mode):
            return UNREAD
        if status.st_size > MAX_BYTES:
            return f"{UNREAD}:{status.st_size}"
        return _of_content(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return DELETED
    except (OSError, ValueError):
        return UNREAD


def of_blob(blob_id: str) -> str:
    """The fingerprint of content that Git holds. Git gives an absent file an id of zeros."""
    is_absent = not blob_id.strip("0")
    return DELETED if is_absent else blob_id[:_LENGTH]


def with_either_line_ending(content: bytes) -> set[str]:
    """The fingerprints that the content may have in a checkout, since Git converts the endings of text."""
    is_binary = b"\0" in content
    if is_binary:
        return {_of_content(content)}
    with_lf = content.replace(b"\r\n", b"\n")
    return {_of_content(each) for each in (content, with_lf, with_lf.replace(b"\n", b"\r\n"))}


def file_matches(root: Path, name: str, fingerprint: str) -> bool:
    """Whether the file has the fingerprint with either line ending."""
    if of_file(root, name).startswith((UNREAD, DELETED)) or (root / name).is_symlink():
        return False
    try:
        return fingerprint in with_either_line_ending((root / name).read_bytes())
    except OSError:
        return False


def _leads_outside(path: Path, root: Path) -> bool:
    folder = Path(os.path.realpath(path.parent))
    return not folder.is_relative_to(root) or path.name == ".."


def _of_content(content: bytes) -> str:
    blob = b"blob %d\0%b" % (len(content), content)
    return of_blob(hashlib.sha1(blob, usedforsecurity=False).hexdigest())
