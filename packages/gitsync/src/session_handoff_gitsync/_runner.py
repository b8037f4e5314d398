"""Runs one Git command so that it cannot prompt, hang, or outlive this process."""

import functools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from git import Git

# Inherited from a Git hook or alias, these would aim our commands at another repository.
_REDIRECTING = (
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
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}
# The shell's stdin is a pipe that only we hold open. However we die, even by SIGKILL, the read returns
# and ends the command's whole process group.
_TETHER = """
exec 3<&0 </dev/null
{ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
"$@" 3<&-
status=$?
kill -9 $!; wait $! 2>/dev/null
exit $status
"""
_GRACE_SECONDS = 0.25
_importing = threading.Lock()


class GitError(Exception):
    """Git did not do what was asked. The message is the cause, and may quote Git."""


class GitMissing(GitError):
    """There is no Git to run."""


class GitTimeout(GitError):
    """Git was stopped at its deadline."""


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


def run(
    folder: Path,
    arguments: Sequence[str],
    *,
    timeout: float,
    settings: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
) -> Output:
    """Run Git in the folder, with `-c` for each setting.

    Raises:
        GitMissing: Git is not on PATH.
        GitTimeout: It ran out of time, and it and its children are gone.
    """
    executable = shutil.which("git")
    if executable is None:
        raise GitMissing("Git is not installed")
    for name in _REDIRECTING:
        os.environ.pop(name, None)  # GitPython can add to the environment but not take from it.
    command = [executable, "-C", str(folder), *(f for s in settings for f in ("-c", s)), *arguments]
    options: dict[str, Any] = {"as_process": True, "env": {**_ENVIRONMENT, **(environment or {})}}
    lifeline, held = os.pipe()
    try:
        if sys.platform != "win32":
            command = ["/bin/sh", "-c", _TETHER, "git", *command]
            options.update(istream=lifeline, start_new_session=True, umask=0o077)
        with _importing:
            gitpython = _gitpython()
        wrapper = gitpython.execute(command, **options)  # Its finaliser closes the pipes.
        stdout, stderr = _wait(wrapper.proc, timeout)
        return Output(wrapper.proc.returncode, os.fsdecode(stdout), stderr.decode(errors="replace"))
    finally:
        os.close(lifeline)
        os.close(held)


@functools.cache
def _gitpython() -> "Git":
    # The import is slow, so it waits until here. It also runs `git version` with no deadline, unless
    # it is told to look for Git where there is none.
    quiet = {"GIT_PYTHON_REFRESH": "quiet", "GIT_PYTHON_GIT_EXECUTABLE": f"{__file__}.none"}
    os.environ.update(quiet)
    try:
        from git import Git
    finally:
        for name in quiet:
            del os.environ[name]
    return Git()


def _wait(process: "subprocess.Popen[bytes]", timeout: float) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + timeout
    # In short waits, because Git may be done while a child of it still holds the pipes.
    while process.poll() is None:
        left = deadline - time.monotonic()
        if left <= 0:
            _end_group(process)
            raise GitTimeout("Git did not answer in time")
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=min(left, 0.05))
    return _end_group(process)


def _end_group(process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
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
