"""Real Git repositories and stand-in programs for tests."""

import os
import subprocess
import time
from pathlib import Path

import pytest

import clock

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes or file modes")
# Without the last, each commit would start a second process.
_SETTINGS = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "maintenance.auto=false"]


def git(folder, *arguments, check=True):
    clock.tick()
    done = subprocess.run(
        ["git", *_SETTINGS, "-C", str(folder), *map(str, arguments)], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def commit(folder, message, **files):
    for name, content in files.items():
        write(folder / name, content)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder, *, remote=None, branch="main", empty=False):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", branch)
    clock.touch(folder / ".git" / "description")  # It tells when the repository was made.
    if remote:
        git(folder, "remote", "add", "origin", remote)
    if not empty:
        # Each repository gets a first commit of its own, whose id is the same in any temporary folder.
        commit(folder, "Start", README=f"{os.path.relpath(folder, Path.home())}\n")
    return folder


def make_bare(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "--bare", "-b", "main")
    return folder


def stand_in(folder, name, script):
    """A shell script, and a PATH on which it comes first."""
    write(folder / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not (stat.exists() and stat.read_text().rpartition(")")[2].split()[0] == "Z")
    except (ProcessLookupError, FileNotFoundError):
        return False
