"""Quill, a client that does not exist. It keeps its sessions in SQLite, and has its own hook JSON."""

import sqlite3
from contextlib import closing
from pathlib import Path

from session_handoff_clients.client import Client, Dialect, HookEvent
from session_handoff_clients.search import Source
from session_handoff_clients.session import Edit, Request, Session
from session_handoff_clients.settings import HookGroup, Hooks, Server, SettingsFile, Setup


def home():
    return Path.home() / ".quill"


class Reader:
    """Each session is a database with one table: `events (kind, at, cwd, text)`."""

    def find(self, search):
        return [self.locate(str(path)) for path in home().glob("*.db")]

    def locate(self, transcript):
        path = Path(transcript)
        return Source(transcript, path.stem, path.stat().st_mtime)

    def read(self, source):
        with closing(sqlite3.connect(source.path)) as database:
            rows = database.execute("SELECT * FROM events").fetchall()
        events = [
            Edit(at, text, cwd) if kind == "edit" else Request(at, text) for kind, at, cwd, text in rows
        ]
        return Session(tuple(events), folders=tuple(cwd for _, _, cwd, _ in rows))

    def glance(self, transcript):
        return Session()


def read_hook(payload):
    return HookEvent("started", folder=Path(payload["folder"])) if payload["on"] == "wake" else None


def write_reply(kind, reply):
    return {"tell": reply.for_model}


def describe_setup():
    server = Server("servers", defaults={})
    hooks = Hooks((HookGroup("wake", timeout=30),), client="quill")
    file = SettingsFile(home() / "quill.json", "json", (server, hooks))
    return Setup(files=(file,), start_event={"on": "wake", "folder": "."})


CLIENT = Client(
    name="quill",
    title="Quill",
    program="quill",
    home=home,
    reader=Reader(),
    dialect=Dialect(read_hook, write_reply),
    setup=describe_setup,
)
