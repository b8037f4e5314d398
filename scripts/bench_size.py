"""Measures the data repository after many saves, and after many parcels. See docs/performance.md."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from bench_servers import STATE, Server, expect
from sandbox import SCRIPT, Sandbox, sandbox

ALLOWANCE_MB = 20
REPORTS = 10
SENDS = 200


def megabytes(folder: Path) -> float:
    """The space taken on disk. A file that packing removes meanwhile counts for nothing."""
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                blocks += getattr(Path(parent, name).lstat(), "st_blocks")  # noqa: B009 - Windows has none.
            except FileNotFoundError:
                continue
    return blocks * 512 / 1e6


def save_many(box: Sandbox, git_dir: Path, saves: int) -> None:
    server = Server(box, [SCRIPT, "mcp"])
    for number in range(1, saves + 1):
        saved = server.call("memory_checkpoint", **STATE | {"next_step": f"Make test {number} pass."})
        if saved["git_status"] != "committed":
            sys.exit(f"Save {number} was not committed: {saved}")
        if number % max(saves // REPORTS, 1) == 0:
            print(f"{number:>6} saves: {megabytes(git_dir):.1f} MB", flush=True)
    server.close()


def fully_packed(box: Sandbox, git_dir: Path) -> float:
    copy = shutil.copytree(git_dir, box.home / "packed" / ".git")
    box.git("gc", "--aggressive", "--prune=now", folder=copy)
    return megabytes(copy)


def send_many() -> None:
    """Each parcel holds 100 kB of new noise, so keeping them all would take 20 MB."""
    with sandbox() as box:
        remote, local = box.home / "handoff.git", box.home / ".session-handoff" / "data" / ".git"
        box.git("init", "--bare", str(remote))
        box.run("connect", str(remote), "--carry-work")
        before = megabytes(local)
        for _ in range(SENDS):
            (box.project / "noise.bin").write_bytes(os.urandom(100_000))
            expect("Sent the work", box.run("sync"))
        parcels = len(box.git("for-each-ref", "refs/session-handoff", folder=remote).splitlines())
        sizes = f"the local repository went from {before:.1f} to {megabytes(local):.1f} MB"
        packed = fully_packed(box, remote)
    print(f"After {SENDS} sends, the remote holds {parcels} parcel, and {sizes}.")
    print(f"Once its host has collected the garbage, the remote takes {packed:.1f} MB.")
    if parcels != 1:
        sys.exit("The remote should hold one parcel.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("saves", type=int, nargs="?", default=10_000)
    saves = parser.parse_args().saves
    send_many()
    with sandbox() as box:
        git_dir = box.home / ".session-handoff" / "data" / ".git"
        box.run("init", "--non-interactive")
        box.git("init", folder=git_dir.parent)
        save_many(box, git_dir, saves)
        with FileLock(git_dir / "session-handoff-pack.lock"):  # Packing that is under way ends first.
            size, packed = megabytes(git_dir), fully_packed(box, git_dir)
    limit = 2 * packed + ALLOWANCE_MB
    print(f"After {saves} saves, .git takes {size:.1f} MB. Fully packed, it takes {packed:.1f} MB.")
    print(f"The limit is twice that plus {ALLOWANCE_MB} MB: {limit:.1f} MB.")
    if size > limit:
        sys.exit("The repository is over the limit.")


if __name__ == "__main__":
    main()
