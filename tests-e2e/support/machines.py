"""Machines with a home and a clone each, which share a code remote and a data remote."""

import os
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from repos import commit, git, make_bare, make_repo, write
from session_handoff_server.apply import apply, undo
from session_handoff_server.caller import Caller
from session_handoff_server.carry.send import send
from session_handoff_server.connect import connect
from session_handoff_server.context import open_context
from session_handoff_server.sync import exchange_parcels, sync
from session_handoff_store.config import load_config
from snapshots import record
from use_cases import resume, save

PARCELS = "refs/session-handoff/parcels"


class Remotes:
    def __init__(self, folder):
        self.folder = folder
        self.code, self.data = make_bare(folder / "shop.git"), make_bare(folder / "handoff.git")
        seed = make_repo(folder / "seed", remote=self.code)
        commit(
            seed, "Add the shop", **{"cart.py": "cart = 1\n", "tax.py": "tax = 1\n", ".gitignore": "*.log\n"}
        )
        git(seed, "push", "origin", "main")

    def machine(self, name, *, carry_work=True):
        machine = Machine(self.folder / name, self.code)
        with machine.active():
            connect(load_config(), str(self.data), Caller("cli"), carry_work=carry_work)
        return machine

    def parcels(self):
        return git(self.data, "for-each-ref", "--format=%(refname)", PARCELS).split()


class Machine:
    """Its methods call the use cases in this process, under its home."""

    def __init__(self, home, code_remote):
        self.home, self.code = home, home / "shop"
        self.env = {"HOME": str(home), "USERPROFILE": str(home)}
        self.data = home / ".session-handoff" / "data"
        home.mkdir(exist_ok=True)
        git(home, "clone", code_remote, "shop")

    @contextmanager
    def active(self):
        before = Path.cwd()
        os.chdir(self.code)
        try:
            with patch.dict(os.environ, self.env):
                yield
        finally:
            os.chdir(before)

    def configure(self, line):
        with (self.home / ".session-handoff" / "config.yaml").open("a") as file:
            file.write(f"{line}\n")

    def write(self, name, content="changed\n"):
        return write(self.code / name, content)

    def git(self, *arguments):
        return git(self.code, *arguments)

    def sync(self):
        with self.active():
            delivery = exchange_parcels(load_config(), sync(load_config()))
        record(f"sync on {self.home.name}", "\n".join(delivery.news), warnings=delivery.warnings)
        return delivery

    def save(self, **fields):
        with self.active():
            return save(self.code, **fields)

    def resume(self, **arguments):
        with self.active():
            return resume(self.code, **arguments)

    def apply(self, **options):
        with self.active():
            report = apply(load_config(), Caller("cli"), **options)
        text = "\n".join(report.lines)
        record(f"apply on {self.home.name}", text, warnings=report.warnings)
        return text

    def send(self):
        """Only the parcel, which is quicker than `sync`."""
        with self.active():
            sending = send(open_context(load_config(), Caller("cli")))
        assert not sending.failure, sending.failure
        return sending

    def undo(self, **options):
        with self.active():
            return "\n".join(undo(load_config(), Caller("cli"), **options).lines)

    def work(self):
        """The branch, the commit, and each file's bytes and executable bit."""
        files = (each for each in self.code.rglob("*") if each.is_file() and ".git" not in each.parts)
        contents = {
            each.relative_to(self.code).as_posix(): (each.read_bytes(), each.stat().st_mode & 0o100)
            for each in files
        }
        return self.git("branch", "--show-current"), self.git("rev-parse", "HEAD"), contents
