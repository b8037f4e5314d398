"""Turns a Git failure into its cause and what to do next, without credentials."""

import os
import re
from pathlib import Path

from ._lock import LockTimeout
from ._remote import NoRemote
from ._repository import Busy, Conflict
from ._runner import GitMissing, GitTimeout
from .version import installed_version, version_problem

_URL_SECRETS = re.compile(r"(?<=://)\S*@|\?[^\s'\"]+")
_REFUSED = re.compile(r"Authentication failed|could not read (Username|Password)|error: 40[13]|Access denied")


def explain(error: Exception, root: Path) -> str:
    """A clause with the cause, then a sentence with the fix."""
    said = _URL_SECRETS.sub("", str(error))
    lines = [line.strip() for line in said.splitlines() if line.strip() and not line.startswith("hint:")]
    cause = " ".join(lines[:3])[:300].rstrip(".")
    match error:
        case GitMissing():
            return f"{cause}. Install it, or set `git_enabled: false`."
        case NoRemote():
            return f"the data repository has no remote. Run `git remote add origin <url>` in {root}."
        case Busy():
            return f"{cause} in {root}. Finish there and get on a branch; the next save or sync catches up."
        case LockTimeout():
            return "another Session Handoff process held the lock. The next save or sync catches up."
        case Conflict():
            return f"the remote conflicts with local changes in {cause} in {root}."
        case GitTimeout():
            return (
                "Git timed out. Check the network or raise `git_timeout_seconds`; the next sync catches up."
            )
    # The version is asked for only after a failure, so that a save does not pay for it.
    return version_problem(installed_version()) or f"{cause}. {_fix(said, root)}"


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
    if ".lock'" in said and "File exists" in said:
        return "If no Git command is running there, delete that lock file."
    if "would be overwritten" in said:
        return f"Commit or move those files in {root}, then run `session-handoff sync`."
    return f"Check the repository and its remote in {root}, then run `session-handoff sync`."
