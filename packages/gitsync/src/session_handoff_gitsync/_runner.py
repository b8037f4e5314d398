"""Runs one Git command so that it cannot prompt, hang, or write after this process has died.

It also holds what both repositories are asked: their settings, HEAD, operation under way and lock files.
"""

import functools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .background import NO_CONSOLE

if TYPE_CHECKING:
    from git import Git

# Inherited from a Git hook or alias, these would aim our commands at another repository.
_REDIRECTING_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
_ENVIRONMENT = {
    # Nobody is there to answer a prompt.
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    # Without this, `git status` rewrites the index.
    "GIT_OPTIONAL_LOCKS": "0",
    # A file name is never a pattern.
    "GIT_LITERAL_PATHSPECS": "1",
    # We recognise failures by Git's English messages.
    "LC_ALL": "C",
    "LANGUAGE": "C",
}
# This script runs the command beside a watcher, which reads from a pipe that only we hold open.
# However we die, even by SIGKILL, the pipe closes and the watcher ends the whole process group.
_WITH_WATCHER = """
exec 3<&0 <"$1"
shift
{ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
"$@" 3<&-
status=$?
kill -9 $!; wait $! 2>/dev/null
exit $status
"""
_GRACE_SECONDS = 0.25
_POLL_SECONDS = 0.05
# While an operation is unfinished, Git keeps a file or a folder of this name.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
    "sequencer": "cherry-pick or revert",  # It lasts between the steps of a series.
}
# A repository that keeps its refs in a reftable has no file for these.
_MARKERS_THAT_ARE_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_SETTLE_SECONDS = 0.5
# A lock in another worktree or in a submodule does not stop us, and our own locks end with their holder.
_NOT_OUR_CONCERN = ("worktrees", "modules", "session-handoff")

_importing = threading.Lock()

Process: TypeAlias = "subprocess.Popen[bytes]"


class GitError(Exception):
    """Git did not do what was asked. The message is the cause, and may quote Git."""


class GitMissing(GitError):
    """There is no Git to run."""


class GitTimeout(GitError):
    """Git was stopped at its deadline."""


class TooMuchOutput(GitError):
    """Git was stopped, since it wrote more than the caller would read."""


class Output(NamedTuple):
    """How a command ended."""

    status: int
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.status == 0

    def checked(self) -> str:
        """The output without its last newline. Raises GitError if the command failed."""
        if not self.ok:
            raise GitError(self.stderr.strip() or self.stdout.strip() or f"Git exited with {self.status}")
        return self.stdout.removesuffix("\n")


class Launch(NamedTuple):
    """A process that is ready to start."""

    command: list[str]
    variables: dict[str, str]
    """What to add to the inherited environment."""
    stdin: int
    options: dict[str, Any]
    """Further keywords for `subprocess.Popen`."""


def start_directly(launch: Launch) -> Process:
    """Start the process with `subprocess`, leaving our own environment as it is."""
    return subprocess.Popen(
        launch.command,
        env=_inherited_variables() | launch.variables,
        stdin=launch.stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=NO_CONSOLE,
        **launch.options,
    )


@contextmanager
def start_with_gitpython(launch: Launch) -> Iterator[Process]:
    """Start a command of the data repository. This removes the redirecting variables from `os.environ`."""
    for name in _REDIRECTING_VARIABLES:
        os.environ.pop(name, None)  # GitPython can add to the environment but not take from it.
    with _importing:
        gitpython = _load_gitpython()
    options: dict[str, Any] = {"as_process": True, "env": launch.variables, "istream": launch.stdin}
    # The wrapper has to outlive the wait, because its finaliser ends the process and closes the pipes.
    wrapper = gitpython.execute(launch.command, **options, **launch.options)
    yield wrapper.proc


@functools.cache
def _load_gitpython() -> "Git":
    # The import is slow, so it waits until a command needs it.
    # It would also run `git version` with no deadline, so we point it at a Git that does not exist.
    quiet = {"GIT_PYTHON_REFRESH": "quiet", "GIT_PYTHON_GIT_EXECUTABLE": f"{__file__}.none"}
    os.environ.update(quiet)
    try:
        from git import Git
    finally:
        for name in quiet:
            del os.environ[name]
    return Git()


def run(
    folder: Path,
    arguments: Sequence[str],
    *,
    start: Callable[[Launch], AbstractContextManager[Process]],
    timeout: float,
    settings: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
    is_private: bool = True,
    only_reads: bool = False,
    stdin: Path | None = None,
    max_bytes: int | None = None,
    encoding: str | None = None,
) -> Output:
    """Run Git in the folder, with `-c` for each setting. With `is_private`, only the user can read its files.

    `stdin` is a file for Git to read. Its output is decoded like a file name, unless `encoding` is given.
    A command that `only_reads` holds no lock and ends by itself, so it is spared the cost of a watcher.

    Raises:
        TooMuchOutput: Its output passed `max_bytes`. On Windows that shows only when Git has ended.
        GitMissing: Git is not on PATH.
        GitTimeout: It ran out of time, and it and its children are gone.
    """
    executable = find_git()
    if executable is None:
        raise GitMissing("Git is not installed")
    command = [executable, "-C", str(folder)]
    for setting in settings:
        command += ["-c", setting]
    command += arguments
    variables = {**_ENVIRONMENT, **(environment or {})}
    with _launch(command, variables, stdin, is_private, only_reads) as launch, start(launch) as process:
        try:
            stdout, stderr = _wait(process, timeout, max_bytes)
        finally:
            if process.poll() is None:  # We were interrupted while Git was running.
                _end_group(process)
    _check_length(stdout, max_bytes)
    text = stdout.decode(encoding) if encoding else os.fsdecode(stdout)
    return Output(process.returncode, text, stderr.decode(errors="replace"))


def find_git() -> str | None:
    """Git, from the absolute entries of PATH only, so that a program in the project's folder never runs.

    Given a bare name, `shutil.which` would look in the working folder first on Windows.
    """
    name = "git.exe" if sys.platform == "win32" else "git"
    candidates = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next(filter(None, map(shutil.which, candidates)), None)


def _inherited_variables() -> dict[str, str]:
    names = [name for name in os.environ if name not in _REDIRECTING_VARIABLES]
    # A sync in another thread may remove a variable between the listing and the look-up.
    return {name: value for name in names if (value := os.environ.get(name)) is not None}


@contextmanager
def _launch(
    command: list[str], variables: dict[str, str], stdin: Path | None, is_private: bool, only_reads: bool
) -> Iterator[Launch]:
    """On POSIX the command has its own process group, and one that may write dies with us."""
    is_posix = sys.platform != "win32"
    options = {"start_new_session": True, "umask": 0o077 if is_private else -1} if is_posix else {}
    if only_reads or not is_posix:
        with open(stdin or os.devnull, "rb") as file:
            yield Launch(command, variables, file.fileno(), options)
        return
    watched = ["/bin/sh", "-c", _WITH_WATCHER, "git", str(stdin or os.devnull), *command]
    watched_end, our_end = os.pipe()
    try:
        yield Launch(watched, variables, watched_end, options)
    finally:
        os.close(watched_end)
        os.close(our_end)


def _wait(process: Process, timeout: float, max_bytes: int | None) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + timeout
    # The waits are short, because Git may be done while a child of it still holds the pipes.
    while process.poll() is None:
        left = deadline - time.monotonic()
        if left <= 0:
            _end_group(process)
            raise GitTimeout("Git did not answer in time")
        try:
            return process.communicate(timeout=min(left, _POLL_SECONDS))
        except subprocess.TimeoutExpired as unfinished:
            _check_length(unfinished.stdout or b"", max_bytes)
    return _end_group(process)


def _check_length(stdout: bytes, max_bytes: int | None) -> None:
    if max_bytes is not None and len(stdout) > max_bytes:
        raise TooMuchOutput("Git's answer is too long")


def _end_group(process: Process) -> tuple[bytes, bytes]:
    """End the command and its children, and return what they wrote."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)  # Unlike SIGKILL, this lets Git remove its lock files.
    try:
        return process.communicate(timeout=_GRACE_SECONDS)
    except subprocess.TimeoutExpired as unfinished:
        return unfinished.stdout or b"", unfinished.stderr or b""
    finally:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Config(dict[str, str]):
    """The settings that we look at in a repository. A key is in lower case, but for its middle part."""

    # The others may hold text that is not UTF-8, which cannot be read on Windows.
    _KEYS = (
        r"branch\..+\.(remote|merge)",
        r"core\.(autocrlf|eol|filemode|ignorecase|sparsecheckout)",
        r"filter\..*\.(clean|process|required)",
        r"hook\..+\.event",
        r"remote\..+",
    )

    @classmethod
    def read(cls, git: Callable[..., Output]) -> "Config":
        """One command lists them all. Of several values the last counts. Raises GitError."""
        listing = git("config", "-z", "--get-regexp", f"^({'|'.join(cls._KEYS)})$")
        has_none = listing.status == 1
        config = cls()
        for entry in [] if has_none else listing.checked().split("\0")[:-1]:
            key, has_value, value = entry.partition("\n")
            config[key] = value if has_value else "true"
        return config

    def names_in(self, section: str) -> list[str]:
        """The middle parts of a section's keys, sorted: `origin` for `remote.origin.url`."""
        rests = (key.removeprefix(f"{section}.") for key in self if key.startswith(f"{section}."))
        return sorted({rest.rpartition(".")[0] for rest in rests if "." in rest})

    def is_false(self, key: str) -> bool:
        return self.get(key, "true").lower() in ("false", "no", "off", "0", "")

    def is_true(self, key: str) -> bool:
        return key in self and not self.is_false(key)

    def hooks_off(self) -> tuple[str, ...]:
        """From Git 2.54 the configuration can define hooks, and that version turns them off only by name."""
        return tuple(f"hook.{name}.enabled=false" for name in self.names_in("hook"))


def ref_of_head(git_dir: Path, git: Callable[..., Output]) -> str:
    """The ref that HEAD points to, or nothing if it is detached."""
    # Reading the file saves a command. With the reftable format, the file holds only a placeholder.
    if (git_dir / "reftable").exists() or (git_dir / "HEAD").is_symlink():
        return git("symbolic-ref", "--quiet", "HEAD").stdout.removesuffix("\n")
    return os.fsdecode((git_dir / "HEAD").read_bytes()).partition("ref:")[2].strip(" \t\r\n")


def operation_under_way(git_dir: Path, git: Callable[..., Output]) -> str | None:
    """What Git is in the middle of in this worktree, such as a rebase."""

    def is_there(marker: str) -> bool:
        if marker in _MARKERS_THAT_ARE_REFS and (git_dir / "reftable").exists():
            return git("rev-parse", "--verify", "--quiet", marker).ok
        return (git_dir / marker).exists()

    return next((name for marker, name in _OPERATIONS.items() if is_there(marker)), None)


def stale_lock_files(*git_dirs: Path) -> list[Path]:
    """Git's lock files that stay for longer than a running command would hold them."""
    found = []
    for git_dir in set(git_dirs):
        for folder, subfolders, names in os.walk(git_dir):
            if Path(folder) == git_dir:
                subfolders[:] = [name for name in subfolders if not name.startswith(_NOT_OUR_CONCERN)]
                names[:] = [name for name in names if not name.startswith(_NOT_OUR_CONCERN)]
            found += [Path(folder, name) for name in names if name.endswith(".lock")]
    if found:
        time.sleep(_SETTLE_SECONDS)
    return sorted(file for file in found if file.exists())
