"""Brings a parcel into a worktree. Nothing else in Session Handoff writes to the user's code repository.

The steps are ordered so that a kill loses nothing, and a second run finishes the job.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ._incoming_plan import Past, Plan, Refusal, make_plan
from ._runner import GitError, run, start_directly
from .cargo import GONE, Cargo, folders_of
from .checkout import Checkout

__all__ = ["Past", "Plan", "Refusal", "carry_out", "make_plan"]

_SECONDS = 300
# A hook may be a script in the worktree, which the parcel could have changed.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "lfs.skipdownloaderrors=true",  # An unpushed commit's large files are on no server yet.
)


def carry_out(checkout: Checkout, cargo: Cargo, plan: Plan, *, backup: Path) -> None:
    """The replaced files are first copied into `backup`. Raises GitError or OSError."""
    worktree = _Worktree(checkout)
    if plan.replaced:
        worktree.copy_out(plan.replaced, backup)
    if cargo.code.commits:
        worktree.staging.write_bytes(cargo.bundle)
        worktree.git("bundle", "unbundle", str(worktree.staging))
    if plan.replaced:
        worktree.revert(plan)
    worktree.switch(cargo.code.branch, plan.tip)
    # Deletions go first, since a new folder may take a deleted file's name.
    for path, fingerprint in cargo.code.files.items():
        if fingerprint == GONE and path in plan.target:
            worktree.delete(path)
    for path, content in cargo.contents.items():
        worktree.write(path, content, is_executable=cargo.code.files[path].startswith("100755"))
    worktree.staging.unlink(missing_ok=True)


class _Worktree:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._root = checkout, checkout.root
        self._settings = (*_SETTINGS, *checkout.config().hooks_off())
        self.staging = checkout.git_dir / "session-handoff-staging"
        """A file is written here first, so that a kill leaves no half of one in the worktree."""

    def git(self, *arguments: str) -> None:
        run(
            self._root,
            arguments,
            start=start_directly,
            timeout=_SECONDS,
            settings=self._settings,
            is_private=False,
        ).checked()

    def copy_out(self, paths: list[str], backup: Path) -> None:
        for path in paths:
            if os.path.isfile(self._root / path):
                (backup / "files" / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._root / path, backup / "files" / path, follow_symlinks=False)
        # The index may hold a version of a file that is neither committed nor on the disk.
        if self._checkout.commit:
            backup.mkdir(parents=True, exist_ok=True)
            self.git(
                "diff-index", "--cached", "--binary", f"--output={backup / 'staged.patch'}", "HEAD", "--"
            )

    def revert(self, plan: Plan) -> None:
        self._git_on(plan.replaced, "reset", "--quiet")
        for path in plan.replaced:
            if path not in plan.current:
                self.delete(path)
        self._git_on([path for path in plan.replaced if path in plan.current], "checkout", "--quiet")

    def switch(self, branch: str | None, tip: str | None) -> None:
        if tip is None:
            self.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        elif (branch, tip) != (self._checkout.branch, self._checkout.commit):
            is_new = not self._checkout.has_branch(branch or "")
            onto = ("--no-track", "-B", branch) if branch else ("--detach",)
            self.git("checkout", "--quiet", "--no-overwrite-ignore", *onto, tip, "--")
            if branch and is_new:
                with suppress(GitError):  # The branch may never have been pushed.
                    self.git("branch", "--quiet", f"--set-upstream-to=refs/remotes/origin/{branch}")

    def delete(self, path: str) -> None:
        file = self._inside(path)
        if os.path.islink(file) or os.path.isfile(file):
            file.unlink()
        with suppress(OSError):  # Like Git, it takes a folder away with its last file.
            for folder in folders_of(path):
                if (self._root / folder).samefile(os.curdir):
                    break  # The user's shell would be left in a folder that is gone.
                (self._root / folder).rmdir()

    def write(self, path: str, content: bytes, *, is_executable: bool) -> None:
        file = self._inside(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        if os.path.islink(file):
            file.unlink()
        elif os.path.isdir(file):
            file.rmdir()
        self.staging.unlink(missing_ok=True)
        self.staging.touch(mode=0o777 if is_executable else 0o666)  # The user's umask applies.
        self.staging.write_bytes(content)
        shutil.move(self.staging, file)

    def _inside(self, path: str) -> Path:
        file = self._root / path
        if any(os.path.islink(self._root / folder) for folder in folders_of(path)):
            raise GitError(f"{path} lies behind a symlink")
        return file

    def _git_on(self, paths: list[str], *command: str) -> None:
        if paths:
            self.staging.write_bytes(os.fsencode("\0".join(paths)))
            self.git(*command, f"--pathspec-from-file={self.staging}", "--pathspec-file-nul")
