"""Makes the data folder a repository with a remote, once that remote has been seen to work."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ._data_advice import OTHER_HASH, cause_of
from ._runner import GitError, GitTimeout, Output, run, start_directly
from ._temporary import temporary_folder
from .roots import find_root

__all__ = ["ConnectError", "Probe", "attached", "probe"]

_LOCAL_SECONDS = 60
_CHECK_ACCESS = (
    "Check the address, and that `git push` to it works with no prompt, "
    "through an ssh agent or a credential helper."
)
_SETTINGS = (
    "user.name=Session Handoff",
    "user.email=session-handoff@localhost",
    "push.gpgsign=false",
    "protocol.ext.allow=never",
)


class ConnectError(Exception):
    """The remote cannot serve. The message gives the cause and the fix."""


class Probe(NamedTuple):
    """What a remote holds."""

    branch: str = "main"
    """The one to sync."""
    commit: str | None = None
    top_level: tuple[str, ...] = ()
    """The names in that commit's root folder."""
    hash_name: str = "sha1"


def probe(url: str, *, timeout: float) -> Probe:
    """Read from the remote, and rehearse a push, all from a throwaway repository. Raises ConnectError."""
    try:
        try:
            return _probe_with("sha1", url, timeout)
        except GitError as error:
            # An empty remote shows its hash only by refusing the other.
            if not OTHER_HASH.search(str(error)):
                raise
            return _probe_with("sha256", url, timeout)
    except GitTimeout:
        raise ConnectError("the remote did not answer in time. Check the address and the network.") from None
    except GitError as error:
        raise ConnectError(f"{cause_of(error)}. {_CHECK_ACCESS}") from None


def _probe_with(hash_name: str, url: str, timeout: float) -> Probe:
    with temporary_folder() as folder:

        def git(*arguments: str) -> str:
            return _git(folder, arguments, hash_name, timeout).checked()

        git("init", "--quiet", "--template=")
        listing = git("ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*")
        commit = git("commit-tree", "--no-gpg-sign", "-m", "Probe", git("write-tree"))
        git("push", "--dry-run", "--no-verify", "--", url, f"+{commit}:refs/session-handoff/probe")
        heads = re.findall(r"(?m)^\w+\trefs/heads/(.+)", listing)
        if not heads:
            return Probe(hash_name=hash_name)
        likely = (*re.findall(r"ref: refs/heads/(.+)\tHEAD", listing), "main", "master", *heads)
        branch = next(each for each in likely if each in heads)
        git("fetch", "--quiet", "--no-tags", "--depth=1", "--", url, f"refs/heads/{branch}")
        names = git("ls-tree", "-z", "--name-only", "FETCH_HEAD").split("\0")[:-1]
        return Probe(branch, git("rev-parse", "FETCH_HEAD"), tuple(names), hash_name)


def _git(folder: Path, arguments: tuple[str, ...], hash_name: str, timeout: float) -> Output:
    # The variable wins over `init.defaultObjectFormat`, and a Git too old to know it ignores it.
    hash_choice = {"GIT_DEFAULT_HASH": hash_name}
    return run(
        folder, arguments, start=start_directly, timeout=timeout, settings=_SETTINGS, environment=hash_choice
    )


@contextmanager
def attached(folder: Path, url: str, branch: str, *, hash_name: str = "sha1") -> Iterator[None]:
    """Make it a repository with that remote, and undo that if the block fails. Raises ConnectError."""

    def git(*arguments: str) -> Output:
        return _git(folder, arguments, hash_name, _LOCAL_SECONDS)

    is_new = find_root(folder.resolve()) != folder.resolve()
    remotes = (
        {}
        if is_new
        else dict(re.findall(r"remote\.(.+)\.url\n([^\0]*)", git("config", "--local", "-z", "--list").stdout))
    )
    if remotes and url not in remotes.values():
        raise ConnectError(
            f"{folder} syncs with another remote. To move, first run `session-handoff disconnect`, "
            f"or `git remote remove {next(iter(remotes))}` there."
        )
    try:
        if is_new:
            git("init", "--quiet").checked()
            git("symbolic-ref", "HEAD", f"refs/heads/{branch}").checked()
        if not remotes:
            git("remote", "add", "--", "origin", url).checked()
        yield
    except BaseException as error:
        if is_new:
            shutil.rmtree(folder / ".git", ignore_errors=True)
        elif not remotes:
            git("remote", "remove", "origin")
        if isinstance(error, GitError):
            raise ConnectError(f"{cause_of(error)}. Check {folder}.") from None
        if isinstance(error, ConnectError) and not (is_new or remotes):
            # The cause may advise a Git command that needs the remote.
            add = shlex.join(["git", "remote", "add", "origin", url])
            raise ConnectError(f"{error} To work on that by hand, first run `{add}` there.") from None
        raise
