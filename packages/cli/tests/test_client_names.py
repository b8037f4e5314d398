"""What is particular to a client lives in its own folder."""

import re
from pathlib import Path

from session_handoff_clients.registry import CLIENTS

PACKAGES = Path(__file__).resolve().parents[2]
CLIENTS_FOLDER = PACKAGES / "clients"
STORE_CONFIG = PACKAGES / "store" / "src" / "session_handoff_store" / "config.py"
# The released `client_home` looks a client's folder up in this table.
RELEASED_TABLE = re.compile(r"^_CLIENT_HOMES = \{.*?\}", re.MULTILINE | re.DOTALL)


def test_no_source_file_outside_the_clients_folder_names_a_client():
    names = {name.lower() for each in CLIENTS.values() for name in (each.name, each.title, each.program)}
    sources = [path for path in PACKAGES.glob("*/src/**/*.py") if not path.is_relative_to(CLIENTS_FOLDER)]
    assert STORE_CONFIG in sources
    mentions = []
    for path in [*sources, PACKAGES.parent / "scripts" / "generate.py"]:
        text = path.read_text("utf-8")
        if path == STORE_CONFIG:
            text = RELEASED_TABLE.sub("", text)
        lines = [line for line in text.splitlines() if any(name in line.lower() for name in names)]
        mentions += [f"{path.name}: {line.strip()}" for line in lines]
    assert mentions == []
