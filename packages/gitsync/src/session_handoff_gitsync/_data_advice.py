"""Turns a Git failure into its cause and what to do next, without credentials."""

import errno
import os
import re
import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path

from ._data_remote import NoRemote
from ._data_repository import Busy, Conflict, LockTimeout
from ._runner import GitMissing, GitTimeout, stale_lock_files
from .version import installed_version, version_problem

_URL_SECRETS = re.compile(r"(?<=://)\S*@|\?[^\s'\"]+")
_REFUSED = re.compile(r"Authentication failed|could not read (Username|Password)|error: 40[13]|Access denied")
OTHER_HASH = re.compile("repository's hash algorithm|mismatched algorithms|unexpected capabilities")
# Only what we quote is ever shortened, so that the fix is always whole.
_MAX_QUOTED_CHARACTERS = 600
_MAX_NAMED_FILES = 5


def explain(error: Exception, root: Path) -> str:
    """A clause with the cause, then a sentence with the fix."""
    said, cause = _URL_SECRETS.sub("", str(error)), cause_of(error)
    match error:
        case GitMissing():
            return f"{cause}. Install it, or set `git_enabled: false`."
        case NoRemote():
            fix = f"Run `session-handoff connect <url>`, or `git remote add origin <url>` in {root}."
            return f"the data repository has no remote. {fix}"
        case Busy():
            return f"{cause} in {root}. Finish there and get on a branch; the next save or sync catches up."
        case LockTimeout():
            return "another Session Handoff process held the lock. The next save or sync catches up."
        case OSError(errno=errno.ENOLCK | errno.ENOSYS | errno.EOPNOTSUPP):
            return (
                f"the disk that holds {root} cannot lock files, as with some NFS mounts. Move the data "
                "folder to a local disk with `session-handoff init --data-dir PATH --force`, and run "
                "`session-handoff connect URL` again."
            )
        case Conflict():
            return (
                f"the remote conflicts with local changes in {_named(error.files)}. "
                f"Run `git pull --rebase {error.upstream}` in {root}, resolve the conflicts, "
                "then run `git rebase --continue` and `session-handoff sync`."
            )
        case GitTimeout():
            return (
                "Git timed out. Check the network or raise `git_timeout_seconds`; the next sync catches up."
            )
    # The version is asked for only after a failure, so that a save does not pay for it.
    return version_problem(installed_version()) or f"{cause}. {_fix(said, root)}"


def cause_of(error: Exception) -> str:
    """The start of what Git said, on one line."""
    said = _URL_SECRETS.sub("", str(error))
    lines = [line.strip() for line in said.splitlines() if line.strip() and not line.startswith("hint:")]
    return textwrap.shorten(" ".join(lines[:3]), _MAX_QUOTED_CHARACTERS, placeholder=" …").rstrip(".")


def about_hand_changes(files: list[str], root: Path, projects: str) -> str:
    """Says which committed files differ on disk, and how to keep or undo that."""
    folder = shlex.quote(projects)
    return (
        f"Edited or deleted by hand, and not committed: {_named(files)}. In {root}, keep the changes with "
        f'`git commit -m "Edit checkpoints" -- {folder}`, or undo them with `git checkout HEAD -- {folder}`. '
        "Then run `session-handoff sync`."
    )


def about_lock_file(file: Path) -> str:
    return f"Git's lock file {file} is in the way. If no Git command is running there, delete that lock file."


def _named(files: Sequence[str]) -> str:
    named = ", ".join(files[:_MAX_NAMED_FILES])
    others = len(files) - _MAX_NAMED_FILES
    return f"{named} and {others} more" if others > 0 else named


def _fix(said: str, root: Path) -> str:
    if "Permission denied (" in said:
        if not os.environ.get("SSH_AUTH_SOCK"):
            return (
                "SSH_AUTH_SOCK is not set here, so ssh cannot reach your agent: forward that variable "
                "to the server (`session-handoff install` does so where it is needed)."
            )
        return "Add a key that the remote accepts to your ssh agent."
    if _REFUSED.search(said):
        return f"Authentication was refused: set up a credential helper, and try `git fetch` in {root}."
    if OTHER_HASH.search(said):
        return (
            f"One side uses SHA-1 and the other SHA-256. Move {root / '.git'} away, which keeps the "
            "checkpoints, and run `session-handoff connect URL`."
        )
    # Under reftable, Git does not say which file it could not lock.
    if "lock" in said and (lock_files := stale_lock_files(root / ".git")):
        return about_lock_file(lock_files[0])
    if ".lock'" in said and "File exists" in said:
        return "If no Git command is running there, delete that lock file."
    if "would be overwritten" in said:
        return f"Commit or move those files in {root}, then run `session-handoff sync`."
    return f"Check the repository and its remote in {root}, then run `session-handoff sync`."
