"""A machine on which the parcel and the state that release 0.2.0 froze have a meaning.

`tests-e2e/released/data/README.md` describes both. They age, so they need the clock stopped at `NOW`.
"""

import json
import re
import shutil
import uuid
import zlib
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import clock
from machines import PARCELS
from product import ROOT
from repos import commit, git, make_bare, make_repo, write
from session_handoff_server.apply import apply
from session_handoff_server.caller import Caller
from session_handoff_server.connect import connect
from session_handoff_store.config import load_config
from session_handoff_store.identity import digest

FROZEN = ROOT / "tests-e2e" / "released" / "data" / "0.2.0"
NOW = datetime(2026, 12, 26, 13, tzinfo=UTC)  # An hour after the state was written.
PARCEL_NAME = "4e222a4a33b8-f8db2ad9864e-e48e7069d4e7-f84b82020777-3683f4e3ae57"
_FROZEN_HOME = "/tmp/handoff-0.2.0"


class FrozenMachine:
    """It is connected, has the release's checkpoints, and carries the work in `~/sender`."""

    def __init__(self, home):
        self.home, self.remote = home, make_bare(home / "handoff.git")
        self.sender = self.clone("sender")
        connect(load_config(), str(self.remote), Caller("cli", self.sender), carry_work=True)
        shutil.copytree(FROZEN / "data", load_config().data_repo_path, dirs_exist_ok=True)

    def clone(self, name):
        """The repository that the parcel is of, as it was pushed."""
        git(self.home, "clone", "--branch=main", FROZEN / "shop.bundle", name)
        git(self.home / name, "remote", "set-url", "origin", "git@git.example:acme/shop.git")
        clock.touch(self.home / name / ".git" / "description")
        return self.home / name

    def put_parcel(self, file=FROZEN / "parcel.zip", name=PARCEL_NAME):
        """Put a frozen parcel on the data remote, with plain Git."""
        folder = make_repo(self.home / "parcel", empty=True)
        commit(folder, "Parcel", **{"parcel.zip": file.read_bytes()})
        git(folder, "push", self.remote, f"HEAD:{PARCELS}/{name}")
        shutil.rmtree(folder)

    def apply(self, folder):
        return "\n".join(apply(load_config(), Caller("cli", folder)).lines)

    def session(self, writer, name, folder, *, minutes_ago=120, home=None):
        """A transcript whose id follows from the name. By default it is older than the frozen state."""
        with patch("uuid.uuid4", return_value=uuid.uuid5(uuid.NAMESPACE_OID, name)):
            return writer(home or self.home, folder, ago=timedelta(minutes=minutes_ago))

    def restore_state(self, *, without=None):
        """Write the frozen state, but for one kind, with this home's path in place of the release's."""
        app = self.home / ".session-handoff"
        for file, key in json.loads((FROZEN / "state-keys.json").read_text("utf-8")).items():
            kind, key = file.partition("/")[0], key.replace(_FROZEN_HOME, str(self.home))
            name = f"{re.sub('[^A-Za-z0-9-]', '_', key)[-60:]}-{zlib.crc32(key.encode()):08x}"
            body = (FROZEN / "state" / file).read_bytes().partition(b"\n")[2]
            body = body.replace(_FROZEN_HOME.encode(), json.dumps(str(self.home))[1:-1].encode())
            if kind != without:
                write(app / kind / name, b"%d\n%b" % (zlib.crc32(body), body))
        if without != "machine":
            machine = (FROZEN / "state" / "machine").read_text("utf-8")
            write(app / "machine", machine.replace(digest(_FROZEN_HOME), digest(str(self.home))))
