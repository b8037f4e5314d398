"""Which project a key or a folder means."""

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from session_handoff_schema import Workspace, checkpoint_id_tags

from ._folding import fold
from .checkpoints import Entry, Store
from .identity import digest, machine_digest, worktree_digest
from .redaction import redact

__all__ = ["Place", "last_save", "project_id_for_key"]

_PLAIN_KEY = re.compile(r"[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9_-])?")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\..*)?")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:.*@)?(?P<host>\[.*?\]|[^/:]*)(?::[0-9]*)?(?P<path>[^?#]*)", re.I)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/\\:]{2,}):(?P<path>.*)")


class Place(NamedTuple):
    """A worktree, or a folder outside Git."""

    root: Path
    main_root: Path
    """The main worktree, which is `root` unless that is a linked one."""
    remote: str | None = None

    def workspace(self) -> Workspace:
        """The digests that identify this place, and reveal no path, address or name."""
        return Workspace(
            repository=digest(self._address()), worktree=worktree_digest(self.root), machine=machine_digest()
        )

    def new_project_id(self) -> str:
        """The project of a place that has never saved."""
        address = self._address()
        return _derived_id(re.split(r"[/\\]", address)[-1], address)

    def _address(self) -> str:
        if self.remote is None:
            return str(self.main_root)
        if self.remote.startswith("file://"):
            return self._local(unquote(self.remote.removeprefix("file://")))
        url = _URL.match(self.remote) or _SCP.match(self.remote)
        if url is None:
            return self._local(self.remote)
        # Some hosts spell a repository differently for ssh and https: GitHub on port 443, Azure, Bitbucket.
        host = url["host"].lower().removeprefix("ssh.")
        path = unquote(url["path"]).lower().strip("/").removesuffix(".git").replace("/_git/", "/")
        return f"{host}/{path.removeprefix('v3/').removeprefix('scm/')}"

    def _local(self, remote: str) -> str:
        return os.path.realpath(self.main_root / remote).removesuffix(f"{os.sep}.git")


def project_id_for_key(key: str) -> str:
    """The folder name for a key. A project's id is a plain key, and so names that project."""
    # Case folding can undo the normal form, so the key is normalised again after it.
    canonical = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", key).casefold()).strip()
    label = redact(key.strip()).text
    holds_a_secret = label != key.strip()
    if _is_safe_folder_name(canonical) and not holds_a_secret:
        return canonical
    return _derived_id(label, f"key:{canonical}")


def last_save(store: Store, place: Place, has_commit: Callable[[str], bool]) -> Entry | None:
    """The newest checkpoint that this repository saved, to any project, from any clone."""
    tags = checkpoint_id_tags(place.workspace())
    newest = next(store.entries(tag=tags.repository), None)

    # Adding, changing or removing a remote changes the repository's tag. Saves from before that are
    # found by the tags that depend only on the folder.
    without_remote = checkpoint_id_tags(place._replace(remote=None).workspace()).repository
    main_worktree = checkpoint_id_tags(place._replace(root=place.main_root).workspace()).worktree

    def is_this_repository(entry: Entry) -> bool:
        # An unrelated repository may once have stood in the same folder. Its commits are not here.
        saved = store.load(entry)
        if saved is None:
            return False
        if saved.workspace.commit:
            return has_commit(saved.workspace.commit)
        return without_remote in entry.id

    for tag in {tags.worktree, main_worktree, without_remote} - {tags.repository}:
        entry = next(store.entries(tag=tag), None)
        if entry is None:
            continue
        is_newer = newest is None or entry > newest
        if is_newer and is_this_repository(entry):
            newest = entry
    return newest


def _is_safe_folder_name(name: str) -> bool:
    return bool(_PLAIN_KEY.fullmatch(name)) and not _RESERVED_ON_WINDOWS.fullmatch(name)


def _derived_id(label: str, identity: str) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", fold(label))[:40].strip("-")
    return f"{slug or 'project'}-{digest(identity)[:12]}"
