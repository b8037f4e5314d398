"""Gathers a worktree's unpushed commits and uncommitted files. It writes nothing in that repository."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from session_handoff_schema.parcel import DOTFILE

from ._credentials import CREDENTIAL, CredentialCheck, CredentialsIn, HoldsCredential, Rules
from ._outgoing_commits import OVERSIZED, Commits, bundle_of, choose_commits, unpushed
from ._scratch import scratch_for
from .cargo import MAX_BYTES, NOTHING_RECEIVED, Cargo, Code, Received, is_safe_path
from .checkout import Checkout, Status, read_status, size_of, storable, unfinished_operation
from .disk import CRLF, GONE, Disk, batches, checkout_endings, is_plain_file
from .limits import LONG_PATH, MAX_FILES, MAX_NAMED, is_too_long
from .roots import other_worktrees

__all__ = ["count_unpushed", "gather"]


_CONFLICT = re.compile(rb"(?ms)\A(?>.*?^<{7} )(?>.*?^={7}\r?$).*?^>{7} ")
# These describe the project. Any other dotfile may be one machine's own, or hold a secret.
_PROJECT_DOTFILE = re.compile(
    r"\.(github|gitlab|circleci|devcontainer|changeset|storybook|gitignore|gitattributes|gitkeep|keep"
    r"|editorconfig|(docker|eslint|prettier|npm)ignore|(eslint|prettier|stylelint|babel)rc(\.\w+)?"
    r"|(gitlab-ci|pre-commit-config|readthedocs|golangci|rubocop)\.ya?ml|clang-(format|tidy)|flake8"
    r"|nvmrc|(node|python|ruby)-version|tool-versions)"
)


def count_unpushed(checkout: Checkout) -> int:
    """How many of HEAD's commits are on no remote, as far as this clone knows. Raises GitError."""
    return len(unpushed(checkout, checkout.commit))


def gather(
    checkout: Checkout,
    holds_credential: HoldsCredential,
    *,
    is_excluded: Callable[[Path], bool],
    credentials_in: CredentialsIn | None = None,
    earlier: Collection[str] = (),
    received: Received = NOTHING_RECEIVED,
) -> Cargo:
    """What travels, and what stays behind. An excluded file is not even named. Raises GitError, OSError.

    Given `credentials_in`, a credential that a file's pushed version has too holds nothing back.
    `earlier` are the paths that this worktree has sent or applied before.
    """
    rules = Rules(holds_credential, credentials_in)
    status = read_status(checkout)
    # Another machine could not finish it, and would take its half-merged files for the work.
    unfinished = unfinished_operation(checkout, status)
    head = _tip_of_branch(checkout) if unfinished else checkout.commit
    disk = Disk(checkout, names=status.paths, modes=received.modes)
    dropped: set[str] = set()
    with scratch_for(checkout, like=head) as scratch:
        commits = choose_commits(checkout, scratch, head, rules, is_excluded)
        count, bases = commits.number, commits.bases
        bundle = bundle_of(scratch, commits.tip, bases) if count and commits.tip else b""
        files = _Files(checkout, disk, room=MAX_BYTES - commits.size)
        stays = [commits.left_behind] if commits.left_behind else []
        if unfinished:
            stays.append(f"an unfinished {unfinished}, with all uncommitted files")
        else:
            tracked, untracked = _uncommitted(checkout, status, disk, commits)
            for paths, is_tracked in ((tracked, True), (untracked, False)):
                wanted = [path for path in paths if not is_excluded(checkout.root / path)]
                check = CredentialCheck(scratch, rules, commits.checked, wanted)
                files.add(wanted, check, is_tracked=is_tracked)
            absent = [path for path in set(earlier) - tracked if not is_excluded(checkout.root / path)]
            dropped = _dropped_among(checkout, status, disk, absent)
    code = Code(
        checkout.branch, commits.tip, bases, count, files.fingerprints, files.left_behind, "; ".join(stays)
    )
    return Cargo(code, bundle, files.contents, frozenset(dropped), _normalised(checkout, files, received))


def _normalised(checkout: Checkout, files: "_Files", received: Received) -> frozenset[str]:
    """A file that came in a parcel goes on as it came, unless it was given other line endings here."""
    with_crlf = {
        path
        for path, content in files.contents.items()
        if CRLF in content and files.fingerprints[path] != received.files.get(path)
    }
    passed_on = (files.contents.keys() & received.normalised) - with_crlf
    return frozenset(passed_on | checkout_endings(checkout, sorted(with_crlf)).keys())


def _tip_of_branch(checkout: Checkout) -> str | None:
    """A rebase moves the branch only when it is finished."""
    return checkout.branches().get(checkout.branch or "", checkout.commit)


def _uncommitted(
    checkout: Checkout, status: Status, disk: Disk, commits: Commits
) -> tuple[set[str], set[str]]:
    """The tracked paths and the untracked ones."""
    # What the commits that stay behind changed may still travel, as uncommitted files.
    tracked = status.tracked | set(checkout.changed_paths(commits.tip) if commits.left_behind else ())
    # After `git rm --cached`, Git shows a change to a file that it no longer tracks, and may now ignore.
    tracked -= {path for path in tracked - status.staged.paths() if not disk.is_gone(path)}
    return tracked, status.untracked - tracked - _worktrees_inside(checkout)


def _worktrees_inside(checkout: Checkout) -> set[str]:
    """Git's status shows each as an untracked folder. It sends its own parcel, so it does not stay behind."""
    roots = other_worktrees(checkout.root)
    inside = (root.relative_to(checkout.root) for root in roots if root.is_relative_to(checkout.root))
    return {f"{path.as_posix()}/" for path in inside}


def _dropped_among(checkout: Checkout, status: Status, disk: Disk, paths: Collection[str]) -> set[str]:
    """Those of the paths that match HEAD or are gone, and are in no stash.

    A file that the worktree merely cannot see is not one of them.
    """
    overlooked = {path for _, path in status.staged.overlooked()}  # A sparse checkout marks them so too.
    unchanged = set(paths) - status.paths - overlooked
    if not unchanged:
        return set()
    staged = status.staged.fingerprints()
    # Git's status hides a changed mode where the disk keeps none.
    clean = {path for path in unchanged & staged.keys() if not disk.has_other_mode(path, staged[path])}
    gone = {path for path in unchanged - staged.keys() if disk.is_gone(path)}
    dropped = clean | (gone - _ignored(checkout, sorted(gone)))
    return dropped - _stashed(checkout) if dropped else dropped


def _ignored(checkout: Checkout, paths: list[str]) -> set[str]:
    """If Git cannot say, they all count as ignored, so that nothing is removed by mistake."""
    ignored = set(paths)
    for batch in batches(paths):
        options = ("--no-index", "--verbose", "--non-matching")
        arguments = (f"./{path}" for path in batch)  # A leading colon would have a meaning.
        listing = checkout.git("--no-literal-pathspecs", "check-ignore", *options, "--", *arguments).stdout
        # Each path has a line that starts with its rule's file, number and pattern. `!` negates a pattern.
        rules = [line.partition("\t")[0] for line in listing.split("\n")]
        ignored -= {path for path, rule in zip(batch, rules, strict=False) if rule == "::" or ":!" in rule}
    return ignored


def _stashed(checkout: Checkout) -> set[str]:
    # A stash's first parent is the commit that it lies on. The others hold its index and its untracked files.
    stashes = checkout.git("rev-list", "--walk-reflogs", "--parents", "refs/stash", "--").stdout
    commits = [each for stash, _, *rest in map(str.split, stashes.splitlines()) for each in (stash, *rest)]
    options = ("--no-walk", "--root", "-m", "--first-parent", "--no-renames", "--no-show-signature")
    return {
        path
        for batch in batches(commits)
        for path in checkout.git("log", *options, "--name-only", "-z", "--format=", *batch, "--")
        .checked()
        .split("\0")
    }


def _is_private_dotfile(path: str) -> bool:
    """A file in a dot folder counts too."""
    return any(name.startswith(".") and not _PROJECT_DOTFILE.fullmatch(name) for name in path.split("/"))


class _Files:
    """Sorts the uncommitted files into those that travel and those that stay behind."""

    def __init__(self, checkout: Checkout, disk: Disk, *, room: int) -> None:
        self._checkout, self._disk = checkout, disk
        self._room = room
        self.fingerprints: dict[str, str] = {}
        self.contents: dict[str, bytes] = {}
        self.left_behind: dict[str, str] = {}

    def add(self, paths: list[str], check: CredentialCheck, *, is_tracked: bool) -> None:
        """The smallest go first, so that one large file does not crowd out many."""
        filtered = self._behind_a_filter if paths else set()
        sizes = {path: size_of(self._checkout.root / path) for path in paths}
        for path in sorted(paths, key=lambda path: (sizes[path], path)):
            reason = self._ruled_out(path, sizes[path], filtered, is_tracked=is_tracked) or self._take(
                path, check
            )
            if reason and len(self.left_behind) < MAX_NAMED:
                self.left_behind[storable(path)] = reason

    def _ruled_out(self, path: str, size: int, filtered: set[str], *, is_tracked: bool) -> str | None:
        rules = (
            (path.endswith("/"), "another repository"),
            (not is_safe_path(path), "its name is not portable"),
            (not is_tracked and _is_private_dotfile(path), DOTFILE),
            (is_too_long(path), LONG_PATH),
            (path in filtered, "a Git filter may be meant to encrypt it"),
            (size > self._room, OVERSIZED),
            (len(self.fingerprints) >= MAX_FILES, f"over {MAX_FILES} files"),
        )
        return next((reason for applies, reason in rules if applies), None)

    def _take(self, path: str, check: CredentialCheck) -> str | None:
        """Take the file, or say what in it keeps it behind."""
        try:
            fingerprint, content = self._disk.read(path)
        except OSError:
            return "unreadable"
        if fingerprint != GONE and not is_plain_file(fingerprint):
            return "a symlink, or no plain file"
        if len(content) > self._room:  # It grew after it was measured.
            return OVERSIZED
        if fingerprint != GONE and check.holds_back(path, content):
            return CREDENTIAL
        # A project's tests or manual may hold markers on purpose.
        if _CONFLICT.match(content) and not _CONFLICT.match(self._checkout.blob(f"HEAD:{path}", MAX_BYTES)):
            return "holds conflict markers"
        self.fingerprints[path] = fingerprint
        if fingerprint != GONE:
            self.contents[path] = content
            self._room -= len(content)
        return None

    @cached_property
    def _behind_a_filter(self) -> set[str]:
        """Git LFS only moves a file's bytes. Any other filter may be there to hide them, as git-crypt is."""
        pathspecs = (".", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)")
        options = ("--cached", "--others", "--exclude-standard", "-z")
        return set(
            self._checkout.git("--no-literal-pathspecs", "ls-files", *options, "--", *pathspecs)
            .checked()
            .split("\0")
        )
