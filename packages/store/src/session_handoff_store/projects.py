"""Which project a key or a folder means."""

import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from session_handoff_schema import (
    Checkpoint,
    InvalidCheckpoint,
    Workspace,
    checkpoint_id_tags,
    parse_checkpoint,
)

from ._folding import fold
from .checkpoints import Entry, Store
from .identity import Clone, Sighting, digest, is_same_repository, machine_digest, worktree_digest

__all__ = ["Place", "conflicted_copies", "last_save", "last_saves", "project_id_for_key", "project_of_key"]

_PLAIN_KEY = re.compile(r"[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9_-])?")
# A key with such a run may be a credential, or hold one in a URL. No part of it goes into a folder's name.
_OPAQUE = re.compile(r"(?=[a-z]{0,19}[0-9])[a-z0-9]{20}|[a-z]{32}|:[^/@\s]{1,200}@")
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

    def clone(self, has_commit: Callable[[str], bool], created_at: float = 0) -> Clone:
        """What it takes to tell this repository from another that once stood in its folder."""
        return Clone(digest(self._address()), digest(str(self.main_root)), has_commit, created_at)

    def new_project_id(self, *, apart: str = "") -> str:
        """The project of a place that has never saved. `apart` gives another, for when that one is taken."""
        address = self._address()
        return _derived_id(re.split(r"[/\\]", address)[-1], address + apart)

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
    canonical = _canonical(key)
    if _OPAQUE.search(canonical):
        return _derived_id("", f"key:{canonical}")
    return canonical if _is_safe_folder_name(canonical) else _derived_id(key.strip(), f"key:{canonical}")


def project_of_key(store: Store, key: str) -> str:
    """Like `project_id_for_key`, but a project that the key already has keeps its id.

    Release 0.1 spelled the id of a key that held a credential in other ways.
    """
    canonical = _canonical(key)
    suffix = f"-{digest(f'key:{canonical}')[:12]}"
    existing = [each for each in store.project_ids() if each == canonical or each.endswith(suffix)]
    newest = [entry for each in existing for entry in islice(store.entries(each), 1)]
    return max(newest).project_id if newest else project_id_for_key(key)


def last_save(store: Store, place: Place, has_commit: Callable[[str], bool]) -> Entry | None:
    """The newest checkpoint that this repository saved, to any project, from any clone."""
    return max(last_saves(store, place, place.clone(has_commit)), default=None)


def last_saves(store: Store, place: Place, clone: Clone) -> list[Entry]:
    """This repository's newest checkpoint in each project that it has saved to."""
    tags = checkpoint_id_tags(place.workspace())
    # Adding, changing or removing a remote changes the repository's tag. Saves from before that are
    # found by the tags that depend only on the folder.
    without_remote = checkpoint_id_tags(place._replace(remote=None).workspace()).repository
    main_worktree = checkpoint_id_tags(place._replace(root=place.main_root).workspace()).worktree
    all_tags = {tags.repository, tags.worktree, main_worktree, without_remote}
    copies = conflicted_copies(store)
    found: list[Entry] = []
    for project_id in store.project_ids():
        newest = {entry for tag in all_tags for entry in islice(store.entries(project_id, tag=tag), 1)}
        ours = (
            each for each in sorted(newest, reverse=True) if _is_ours(store, each, tags.repository, clone)
        )
        found += islice(ours, 0 if project_id in copies else 1)
    return found


def conflicted_copies(store: Store) -> dict[str, str]:
    """Each folder such as `shop (conflicted copy)` that a file sync tool made, with its project."""
    copies: dict[str, str] = {}
    project_ids = set(store.project_ids())
    for folder in project_ids:
        # A copy's name is the project's, then a space or a sign, then anything.
        if originals := {folder[: sign.start()] for sign in re.finditer(r"[\W_]", folder)} & project_ids:
            # A checkpoint names the project that it was saved to, wherever it is copied.
            files = (store.entry_of_file(folder, name) for name in store.file_names(folder))
            oldest = next(filter(None, files), None)
            with suppress(InvalidCheckpoint):
                saved_to = parse_checkpoint(store.read(oldest) or b"").project_id if oldest else None
                copies |= {folder: saved_to} if saved_to in originals else {}
    return copies


def _is_ours(store: Store, entry: Entry, repository_tag: str, clone: Clone) -> bool:
    has_our_tag = repository_tag in entry.id
    if has_our_tag and clone.repository != clone.folder:
        return True  # The remote settles it, without reading the file.
    saved = store.load(entry)
    # Another machine's commits need not be here, so only its tag can tell.
    if saved is None or saved.workspace.machine != machine_digest():
        return has_our_tag
    if is_same_repository(_sighting(saved), clone):
        return True
    # Git drops a commit some time after it was rebased away. The first save's is likelier to last.
    oldest = store.load(min(store.entries(entry.project_id, tag=repository_tag))) if has_our_tag else None
    return bool(oldest and oldest.workspace.commit and is_same_repository(_sighting(oldest), clone))


def _sighting(saved: Checkpoint) -> Sighting:
    return Sighting(saved.workspace.repository, saved.workspace.commit, saved.created_at.timestamp())


def _canonical(key: str) -> str:
    # Case folding can undo the normal form, so the key is normalised again after it.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", key).casefold()).strip()


def _is_safe_folder_name(name: str) -> bool:
    return bool(_PLAIN_KEY.fullmatch(name)) and not _RESERVED_ON_WINDOWS.fullmatch(name)


def _derived_id(label: str, identity: str) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", fold(label))[:40].strip("-")
    return f"{slug or 'project'}-{digest(identity)[:12]}"
