"""Which files a worktree has given up. A file that it merely cannot see is not one of them."""

from collections.abc import Collection

from .checkout import Checkout, Status
from .disk import Disk, batches


def dropped_among(checkout: Checkout, status: Status, disk: Disk, paths: Collection[str]) -> set[str]:
    """Those of the paths that match HEAD or are gone, and are in no stash. Raises GitError or OSError."""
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
